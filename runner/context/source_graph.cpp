#include "runner/context/source_graph.h"

#include <algorithm>
#include <set>

#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

// A name that fits more files than this says nothing of which is meant.
constexpr std::size_t kMostMatches = 12;

std::string without_source_extension(const std::string& path) {
  return is_source_file(path) ? path.substr(0, path.rfind('.')) : path;
}

// The path by which a file is imported.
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

// The last names under which a file can be imported: its own, and for index.js and the like its folder's.
base::Strings keys_of(const std::string& path) {
  if (!is_source_file(path)) return {};
  base::Strings keys{last_name(without_source_extension(path))};
  if (std::string module = last_name(module_of(path)); module != keys[0]) keys.push_back(std::move(module));
  return keys;
}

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
  if (const auto call = line.find("require("); call != std::string_view::npos) line.remove_prefix(call);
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

base::Strings import_names(std::string_view path, std::string_view text) {
  base::Strings names;
  for (const auto line : base::lines(base::without_bom(text)))
    add_imports(names, base::trim(line), path.ends_with(".go"));
  return names;
}

void SourceGraph::move_to(const std::string& commit) {
  if (files_ || !names_.empty()) {
    for (const auto& [kind, path] : repository_.changes(commit_, commit)) {
      names_.erase(path);
      if (!files_ || kind == clone::Change::Kind::modified) continue;
      for (const auto& key : keys_of(path)) {
        if (kind == clone::Change::Kind::added) {
          files_->emplace(key, path);
        } else if (const auto [first, end] = files_->equal_range(key); first != end) {
          const auto entry =
              std::find_if(first, end, [&gone = path](const auto& file) { return file.second == gone; });
          if (entry != end) files_->erase(entry);
        }
      }
    }
  }
  commit_ = commit;
}

const std::multimap<std::string, std::string>& SourceGraph::files() {
  if (files_) return *files_;
  files_.emplace();
  for (const auto& path : repository_.files(commit_)) {
    for (auto& key : keys_of(path)) files_->emplace(std::move(key), path);
  }
  return *files_;
}

base::Strings SourceGraph::ending_with(const std::string& tail) {
  base::Strings found;
  for (auto [at, end] = files().equal_range(last_name(without_source_extension(tail))); at != end; ++at) {
    if (ends_with_names(at->second, tail)) found.push_back(at->second);
  }
  return found.size() > kMostMatches ? base::Strings() : found;
}

base::Strings SourceGraph::resolve(const std::string& importer, const std::string& name) {
  std::string beside = (base::Path(importer).parent_path() / name).lexically_normal();
  if (beside.ends_with('/')) beside.pop_back();
  const std::string tail = name.starts_with("./") ? name.substr(2) : name;
  base::Strings near;
  base::Strings elsewhere;
  for (auto [at, end] = files().equal_range(last_name(beside)); at != end; ++at) {
    const std::string& path = at->second;
    const std::string module = module_of(path);
    if (module == beside || without_source_extension(path) == beside) {
      near.push_back(path);
    } else if (ends_with_names(module, tail) || (path.ends_with(".go") && ends_with_names(tail, module))) {
      elsewhere.push_back(path);
    }
  }
  return !near.empty() || elsewhere.size() > kMostMatches ? near : elsewhere;
}

const base::Strings& SourceGraph::names_in(const std::string& path) {
  const auto [known, is_new] = names_.try_emplace(path);
  if (is_new && is_source_file(path)) {
    known->second = import_names(path, repository_.read(commit_, path, kSourceLimit).value_or(""));
  }
  return known->second;
}

base::Strings SourceGraph::imports(const std::string& path) {
  base::Strings found;
  for (const auto& name : names_in(path)) std::ranges::move(resolve(path, name), std::back_inserter(found));
  return found;
}

base::Strings SourceGraph::importers(const base::Strings& paths) {
  std::set<std::string> extensions;
  std::set<std::string> keys{"", ".", ".."};
  for (const auto& path : paths) {
    if (is_source_file(path)) extensions.insert(path.substr(path.rfind('.')));
    for (auto& key : keys_of(path)) keys.insert(std::move(key));
  }
  if (extensions.empty()) return {};
  const std::set<std::string> wanted(paths.begin(), paths.end());
  const auto is_wanted = [&](const std::string& path) { return wanted.contains(path); };
  std::set<std::string> found;
  for (const auto& [key, path] : files()) {
    if (!extensions.contains(path.substr(path.rfind('.')))) continue;
    for (const auto& name : names_in(path)) {
      // Resolving every import of a large tree would cost more than the rest of an iteration.
      if (keys.contains(last_name(name)) && std::ranges::any_of(resolve(path, name), is_wanted))
        found.insert(path);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace bulkhead::runner
