#include "runner/scan/suspicion/added_text.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace bulkhead::runner::suspicion {
namespace {

std::string without_spaces(std::string_view line) {
  std::string rest(line);
  std::erase_if(rest, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
  return rest;
}

}  // namespace

AddedText::AddedText(std::string_view before, std::string_view after) {
  std::map<std::string, std::ptrdiff_t> unmatched;
  for (const std::string_view line : base::lines(before)) ++unmatched[without_spaces(line)];
  for (const std::string_view line : base::lines(after)) {
    const std::string bare = without_spaces(line);
    const bool is_added = !bare.empty() && --unmatched[bare] < 0;
    if (is_added) {
      span_.last = added_up_to_.size();
      if (span_.first == 0) span_.first = span_.last;
      text_ += bare + '\n';
    }
    added_up_to_.push_back(added_up_to_.back() + (is_added ? 1 : 0));
  }
}

bool AddedText::touches(LineRange lines) const {
  const std::size_t last = std::min(lines.last, added_up_to_.size() - 1);
  return lines.first >= 1 && lines.first <= last && added_up_to_[last] > added_up_to_[lines.first - 1];
}

}  // namespace bulkhead::runner::suspicion
