#include "runner/scan/yardstick/tree.h"

#include <algorithm>

#include "runner/scan/imports.h"
#include "runner/scan/source_text.h"
#include "runner/scan/yardstick/spans.h"

namespace bulkhead::runner::yardstick {

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return std::string(path.substr(0, slash == kNowhere ? 0 : slash));
}

std::string_view extension_of(std::string_view path) {
  const auto dot = path.find_last_of("./");
  return dot == kNowhere || path[dot] == '/' ? std::string_view() : path.substr(dot);
}

std::string joined(std::string_view folder, std::string_view relative) {
  base::Strings names;
  for (const auto part : {folder, relative}) {
    for (const auto name : base::split(part, '/')) {
      if (name == "..") {
        if (!names.empty()) names.pop_back();
      } else if (!name.empty() && name != ".") {
        names.emplace_back(name);
      }
    }
  }
  return base::join(names, "/");
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() || (path.starts_with(folder) && path.substr(folder.size()).starts_with('/'));
}

Tree::Tree(Snapshot snapshot) : snapshot_(std::move(snapshot)) {
  if (!std::ranges::is_sorted(snapshot_.files)) std::ranges::sort(snapshot_.files);
}

bool Tree::has(const std::string& path) const {
  return std::ranges::binary_search(files(), path);
}

std::span<const std::string> Tree::within(const std::string& folder) const {
  if (folder.empty()) return files();
  // '0' is the character after '/'.
  return {std::ranges::lower_bound(files(), folder + "/"), std::ranges::lower_bound(files(), folder + "0")};
}

std::optional<std::string> Tree::read(const std::string& path) const {
  return has(path) ? snapshot_.read(path) : std::nullopt;
}

base::Strings Tree::ending_with(const std::string& tail, const std::string& folder) const {
  if (by_stem_.empty()) {
    for (const auto& path : files()) by_stem_.emplace(last_name(without_source_extension(path)), &path);
  }
  base::Strings found;
  for (auto [at, end] = by_stem_.equal_range(last_name(without_source_extension(tail))); at != end; ++at) {
    const std::string& path = *at->second;
    const bool fits = ends_with_names(path, tail) || ends_with_names(without_source_extension(path), tail);
    if (fits && is_within(path, folder)) found.push_back(path);
  }
  return found;
}

base::Strings Tree::meant_by(std::string_view written, const std::string& folder) const {
  constexpr std::size_t kLongestName = 512;
  if (written.empty() || written.size() > kLongestName) return {};
  for (const auto& path : {joined(folder, written), joined("", written)}) {
    if (has(path)) return {path};
  }
  std::string name = joined("", written);
  if (written.starts_with('/') || written.starts_with("file:")) {
    // The checkout's own place is unknown, so leading folders are dropped until the rest is a file.
    for (auto slash = name.find('/'); slash != kNowhere; slash = name.find('/', slash + 1)) {
      if (has(name.substr(slash + 1))) return {name.substr(slash + 1)};
    }
    return {};
  }
  if (is_source_file(name) || contains(name, "/")) return ending_with(name, folder);

  // In a dotted name, the names of a class and a method may follow the file's.
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '\\' || c == '$'; }, '/');
  for (std::string module = name; !module.empty(); module = folder_of(module)) {
    if (auto found = ending_with(module, folder); !found.empty()) return found;
  }
  // PHP's namespaces need not be spelled as their folders are.
  return contains(written, "\\") ? ending_with(last_name(name), folder) : base::Strings();
}

}  // namespace bulkhead::runner::yardstick
