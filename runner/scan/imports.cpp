#include "runner/scan/imports.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

base::Strings words_of(std::string_view line) {
  std::string text(line);
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("\t,;(){}").find(c) != std::string_view::npos; }, ' ');
  base::Strings words;
  for (const auto word : base::split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// a.b and a::b name a/b, or a thing within a. Python's leading dots climb from the file's own folder.
void add_dotted(base::Strings& names, std::string_view dotted) {
  const std::size_t dots = std::min(dotted.find_first_not_of('.'), dotted.size());
  std::string path = dots == 0 ? "" : ".";
  for (std::size_t up = 1; up < dots; ++up) path += "/..";
  std::string rest(dotted.substr(dots));
  std::ranges::replace(rest, ':', '.');
  std::string parent;
  for (const auto part : base::split(rest, '.')) {
    if (part.empty() || part == "crate" || part == "self" || part == "super") continue;
    parent = path;
    path += (path.empty() ? "" : "/") + std::string(part);
  }
  if (!parent.empty()) names.push_back(parent);
  if (!path.empty()) names.push_back(path);
}

std::optional<std::string> first_quoted(std::string_view line) {
  const auto open = line.find_first_of("\"'<");
  if (open == std::string_view::npos) return std::nullopt;
  const auto close = line.find(line[open] == '<' ? '>' : line[open], open + 1);
  if (close == std::string_view::npos) return std::nullopt;
  return std::string(line.substr(open + 1, close - open - 1));
}

void add_imports(base::Strings& names, std::string_view line, bool is_go) {
  if (const auto call = std::min(line.find("require("), line.find("import(")); call != std::string_view::npos)
    line.remove_prefix(call);
  if (line.starts_with("pub ")) line.remove_prefix(4);
  static const std::set<std::string_view> keywords{
      "import",           "from", "export", "}",      "#include", "require",
      "require_relative", "use",  "mod",    "source", "."};
  const std::string_view keyword = line.substr(0, line.find_first_of(" (\"'<"));
  // Go lists its imports alone on their lines.
  if (!keywords.contains(keyword) && !(is_go && keyword.empty())) return;
  if ((keyword == "export" || keyword == "}") && line.find(" from ") == std::string_view::npos) return;
  const base::Strings words = words_of(line);
  if (const auto quoted = first_quoted(line)) {
    names.push_back(without_source_extension(*quoted));
  } else if (words.size() > 1 && (keyword == "source" || keyword == ".")) {
    names.push_back(without_source_extension(words[1]));
  } else if (words.size() > 3 && keyword == "from") {
    for (std::size_t at = 3; at < words.size(); ++at)
      add_dotted(names, words[1] + (words[1].ends_with('.') ? "" : ".") + words[at]);
  } else {
    for (std::size_t at = 1; at < words.size(); ++at) add_dotted(names, words[at]);
  }
}

}  // namespace

std::string without_source_extension(const std::string& path) {
  return is_source_file(path) ? path.substr(0, path.rfind('.')) : path;
}

std::string module_of(const std::string& path) {
  const base::Path file(path);
  const std::string stem = file.stem();
  const bool by_folder = stem == "index" || stem == "__init__" || stem == "mod" || file.extension() == ".go";
  return by_folder ? file.parent_path().string() : without_source_extension(path);
}

bool ends_with_names(const std::string& path, const std::string& tail) {
  return path == tail || path.ends_with("/" + tail);
}

std::string last_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

base::Strings import_keys(const std::string& path) {
  if (!is_source_file(path)) return {};
  base::Strings keys{last_name(without_source_extension(path))};
  if (std::string module = last_name(module_of(path)); module != keys[0]) keys.push_back(std::move(module));
  return keys;
}

base::Strings import_names(std::string_view path, std::string_view text) {
  base::Strings names;
  for (const auto line : base::lines(base::without_bom(text)))
    add_imports(names, base::trim(line), path.ends_with(".go"));
  return names;
}

}  // namespace bulkhead::runner
