#include "runner/context/source_graph.h"

#include <algorithm>
#include <set>

#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

// A name that fits more files than this says nothing of which is meant.
constexpr std::size_t kMostMatches = 12;

}  // namespace

void SourceGraph::move_to(const std::string& commit) {
  if (files_ || !names_.empty()) {
    for (const auto& [kind, path] : repository_.changes(commit_, commit)) {
      names_.erase(path);
      if (!files_ || kind == clone::Change::Kind::modified) continue;
      for (const auto& key : import_keys(path)) {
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
    for (auto& key : import_keys(path)) files_->emplace(std::move(key), path);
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
    for (auto& key : import_keys(path)) keys.insert(std::move(key));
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
