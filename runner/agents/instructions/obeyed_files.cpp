#include "runner/agents/instructions/obeyed_files.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "credentials/dialects/strict_json.h"
#include "credentials/dialects/vetting.h"
#include "runner/agents/instructions/definitions.h"
#include "runner/agents/instructions/source.h"

namespace bulkhead::runner::instructions {
namespace {

using credentials::is_one_of;

bool has_only(const base::Json& object, credentials::Names keys) {
  return object.is_object() &&
         std::ranges::all_of(object.items(), [&](const auto& item) { return is_one_of(item.key(), keys); });
}

bool are_harmless(const std::string& text) {
  const base::Json settings = read_loose_json(text);
  return has_only(settings, {"$schema", "context", "ui"}) &&
         (!settings.contains("context") || has_only(settings["context"], {"fileName", "fileFiltering"}));
}

// A project's sub-agents wait for a person's consent, which nobody gives. config.yaml is for code review.
bool is_harmless(int folder, const std::string& name) {
  if (name == "settings.json") return are_harmless(base::read_beneath(folder, name, kFileLimit).value_or(""));
  return name.ends_with(".md") ||
         is_one_of(name, {"skills", "commands", "agents", "config.yaml", ".gitignore"});
}

// What can't be looked into, such as a link, is objected to as a whole.
std::string first_in(int top, const std::string& path, bool (*passes)(int folder, const std::string& name)) {
  const base::Fd folder = base::open_beneath(top, path.empty() ? "." : path, O_RDONLY | O_DIRECTORY);
  if (!folder) return errno == ENOENT ? "" : path;
  for (const auto& entry : std::filesystem::directory_iterator(base::name_of(folder.get()))) {
    const std::string name = entry.path().filename();
    if (!passes(folder.get(), name)) return path_in(path, name);
  }
  return "";
}

// opencode fills in {env:NAME} and {file:PATH} before it parses. Each, up to its closing brace.
base::Strings placeholders_in(std::string_view text) {
  base::Strings found;
  for (auto at = text.find('{'); at != std::string_view::npos; at = text.find('{', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("{env:") || rest.starts_with("{file:"))
      found.emplace_back(rest.substr(0, rest.substr(0, PATH_MAX).find_first_of("}\"\\\r\n") + 1));
  }
  return found;
}

// In a key or a comment, or across quotes, a placeholder could make any setting.
bool fills_in_only_values(std::string_view text, const base::Json& settings) {
  const base::Strings placeholders = placeholders_in(text);
  const auto is_whole = [](const std::string& placeholder) { return placeholder.ends_with('}'); };
  const auto is_filled_in = [](const auto& setting) { return setting.first.find('{') != std::string::npos; };
  return std::ranges::all_of(placeholders, is_whole) &&
         placeholders == placeholders_in(base::to_text(settings)) &&
         std::ranges::none_of(settings.get_ref<const base::Json::object_t&>(), is_filled_in);
}

bool names_no_plugin(int folder, const std::string& name) {
  if (name != "opencode.json" && name != "opencode.jsonc") return true;
  const auto text = base::read_beneath(folder, name, kFileLimit);
  if (!text) return false;
  const base::Json settings = read_loose_json(*text);
  if (!settings.is_object()) return base::trim(*text).empty();
  return fills_in_only_values(*text, settings) && credentials::member(settings, "plugin").empty() &&
         credentials::member(settings, "plugins").empty();
}

bool is_no_script(int /*folder*/, const std::string& name) {
  return !name.ends_with(".js") && !name.ends_with(".ts");
}

struct Search {
  const char* path;
  bool (*passes)(int folder, const std::string& name);
};

std::string search_upwards(const base::Path& work, const std::string& cwd,
                           std::initializer_list<Search> searches) {
  const base::Fd top = base::open_file(work, O_PATH | O_DIRECTORY);
  for (base::Path folder = cwd;; folder = folder.parent_path()) {
    for (const auto& [path, passes] : searches) {
      std::string found = first_in(top.get(), path_in(folder.native(), path), passes);
      if (!found.empty()) return found;
    }
    if (folder.empty()) return "";
  }
}

}  // namespace

std::string gemini_settings_in(const base::Path& work, const std::string& cwd) {
  return search_upwards(work, cwd, {{".gemini", is_harmless}});
}

std::string opencode_plugins_in(const base::Path& work, const std::string& cwd) {
  return search_upwards(work, cwd,
                        {{"", names_no_plugin},
                         {".opencode", names_no_plugin},
                         {".opencode/plugin", is_no_script},
                         {".opencode/plugins", is_no_script}});
}

}  // namespace bulkhead::runner::instructions
