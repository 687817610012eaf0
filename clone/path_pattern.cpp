#include "clone/path_pattern.h"

#include <cstddef>

#include "base/text.h"
#include "policy/glob.h"

namespace bulkhead::clone {
namespace {

std::string_view without_unescaped_trailing_spaces(std::string_view line) {
  std::size_t end = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

}  // namespace

PathPattern::PathPattern(std::string_view text) : folders_only_(text.ends_with('/')) {
  if (folders_only_) text.remove_suffix(1);
  anchored_ = text.find('/') != std::string_view::npos;
  if (text.starts_with('/')) text.remove_prefix(1);
  glob_ = text;
}

bool PathPattern::matches(std::string_view path, bool is_folder) const {
  if (folders_only_ && !is_folder) return false;
  return policy::glob_matches(glob_, anchored_ ? path : path.substr(path.rfind('/') + 1));
}

IgnoreRules::IgnoreRules(std::string_view text) {
  for (std::string_view line : base::lines(base::without_bom(text))) {
    line = without_unescaped_trailing_spaces(line);
    if (line.empty() || line.starts_with('#')) continue;
    const bool negated = line.starts_with('!');
    rules_.push_back(
        {PathPattern(line.substr(negated ? 1 : 0)), negated ? Verdict::wanted : Verdict::ignored});
  }
}

IgnoreRules::Verdict IgnoreRules::judge(std::string_view path, bool is_folder) const {
  for (auto rule = rules_.rbegin(); rule != rules_.rend(); ++rule) {
    if (rule->pattern.matches(path, is_folder)) return rule->verdict;
  }
  return Verdict::unmentioned;
}

}  // namespace bulkhead::clone
