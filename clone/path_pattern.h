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

}  // namespace bulkhead::clone
