#include "runner/record/tool_use.h"

#include <algorithm>
#include <array>

#include "runner/record/field.h"

namespace bulkhead::runner {
namespace {

// Each name is in lower case and between spaces.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kToolsByKind{{
    {"shell", " bash shell local_shell shell_command exec_command run_shell_command write_stdin "},
    {"read", " read read_file read_many_files view_image notebookread "},
    {"edit",
     " edit multiedit write notebookedit write_file replace patch apply_patch str_replace_based_edit_tool "},
    {"search", " grep glob ls list find list_dir list_directory grep_files grep_search search_file_content "},
    {"fetch", " webfetch websearch web_fetch web_search google_web_search "},
}};

std::string kind_of_tool(const std::string& tool) {
  const std::string name = base::to_lower(tool);
  if (name.starts_with("mcp")) return "mcp";
  // Codex puts its tools in a namespace.
  const std::string word = " " + name.substr(name.rfind('.') + 1) + " ";
  for (const auto& [kind, names] : kToolsByKind) {
    if (names.find(word) != std::string_view::npos) return std::string(kind);
  }
  return "other";
}

std::string subject_in(Field arguments) {
  for (const char* name : {"command", "cmd", "url", "pattern", "query", "chars"}) {
    if (const base::Strings argv = arguments[name].texts(); !argv.empty()) return base::shell_command(argv);
    if (std::string text = arguments[name].text(); !text.empty()) return text;
  }
  return base::join(arguments["commands"].texts(), "; ");
}

// Codex may put its patch in a string within a script, where each line ends with an escape.
void add_patched_paths(std::string_view text, base::Strings& paths) {
  constexpr std::size_t kLongestPath = 4096;
  constexpr std::size_t kMostPaths = 1000;
  for (const std::string_view mark :
       {"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "}) {
    for (std::size_t at = 0;
         paths.size() < kMostPaths && (at = text.find(mark, at)) != std::string_view::npos;) {
      at += mark.size();
      const std::string_view rest = text.substr(at, kLongestPath);
      paths.emplace_back(base::trim(rest.substr(0, std::min(rest.find('\n'), rest.find("\\n")))));
    }
  }
}

base::Strings paths_in(Field arguments) {
  base::Strings paths = arguments["paths"].texts();
  for (const char* name : {"file_path", "filePath", "path", "absolute_path", "notebook_path", "dir_path"})
    paths.push_back(arguments[name].text());
  for (const char* name : {"input", "patch", "patchText"}) add_patched_paths(arguments[name].text(), paths);
  std::erase(paths, "");
  const std::string top = std::string(zones::kWorkDir) + "/";
  for (std::string& path : paths) {
    if (path.starts_with(top)) path.erase(0, top.size());
  }
  return paths;
}

}  // namespace

void describe_tool_use(records::ToolCalled& call) {
  const Field arguments(call.arguments);
  call.kind = kind_of_tool(call.tool);
  call.paths = paths_in(arguments);
  call.subject = subject_in(arguments);
  if (call.subject.empty() && call.kind != "edit") call.subject = arguments["input"].text();
}

}  // namespace bulkhead::runner
