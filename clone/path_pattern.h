#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::clone {

// One pattern of a .gitignore or a .gitattributes.
class PathPattern {
 public:
  explicit PathPattern(std::string_view text);

  // `path` is relative to the folder that holds the pattern's file.
  bool matches(std::string_view path, bool is_folder) const;

 private:
  std::string glob_;
  bool folders_only_ = false;
  bool anchored_ = false;
};

// One folder's .gitignore.
class IgnoreRules {
 public:
  enum class Verdict { unmentioned, ignored, wanted };

  IgnoreRules() = default;
  explicit IgnoreRules(std::string_view text);

  Verdict judge(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    PathPattern pattern;
    Verdict verdict;
  };

  std::vector<Rule> rules_;
};

// Whether a path in `innermost` is ignored: with that folder as a whole, or by the nearest rules that mention
// it.
template <typename Folder>
bool is_ignored_in(const Folder& innermost, std::string_view path, bool is_folder) {
  if (innermost.ignored) return true;
  for (const Folder* folder = &innermost; folder != nullptr; folder = folder->parent) {
    const auto verdict = folder->rules.judge(path.substr(folder->prefix.size()), is_folder);
    if (verdict != IgnoreRules::Verdict::unmentioned) return verdict == IgnoreRules::Verdict::ignored;
  }
  return false;
}

}  // namespace bulkhead::clone
