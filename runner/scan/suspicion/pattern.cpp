#include "runner/scan/suspicion/pattern.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace bulkhead::runner::suspicion {

void Pattern::parse(std::string_view text) const {
  bool after_gap = false;
  for (const std::string_view word : base::split(text, ' ')) {
    if (word == "^") {
      at_start_ = true;
    } else if (word == "$") {
      at_end_ = true;
    } else if (word == "...") {
      after_gap = true;
    } else {
      Step& step = steps_.emplace_back(Step{.after_gap = std::exchange(after_gap, false)});
      for (std::string_view rest : base::split(word, '|')) {
        Choice choice;
        choice.in_string = rest.starts_with('"');
        if (choice.in_string) rest.remove_prefix(1);
        choice.open_start = rest.starts_with('*');
        if (choice.open_start) rest.remove_prefix(1);
        choice.open_end = rest.ends_with('*');
        if (choice.open_end) rest.remove_suffix(1);
        choice.text = rest;
        step.choices.push_back(choice);
      }
    }
  }
}

bool Pattern::Choice::admits(const Token& token) const {
  if (in_string != (token.kind == Token::Kind::string)) return false;
  if (open_start && open_end) return token.text.find(text) != std::string_view::npos;
  if (open_start) return token.text.ends_with(text);
  return open_end ? token.text.starts_with(text) : token.text == text;
}

bool Pattern::matches(Tokens tokens, std::size_t first_step) const {
  // A bounded gap keeps the search linear.
  constexpr std::size_t kLongestGap = 14;
  if (first_step == steps_.size()) return !at_end_ || tokens.empty();
  const Step& step = steps_[first_step];
  const std::size_t reach = std::min(tokens.size(), step.after_gap ? kLongestGap + 1 : 1);
  for (std::size_t at = 0; at < reach; ++at) {
    for (const Choice& choice : step.choices) {
      if (choice.admits(tokens[at]) && matches(tokens.subspan(at + 1), first_step + 1)) return true;
    }
  }
  return false;
}

bool Pattern::found_in(Tokens tokens) const {
  if (unparsed_ != nullptr) parse(std::exchange(unparsed_, nullptr));
  if (at_start_) return matches(tokens, 0);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (matches(tokens.subspan(at), 0)) return true;
  }
  return false;
}

bool any_found(const Patterns& patterns, Tokens tokens) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.found_in(tokens); });
}

}  // namespace bulkhead::runner::suspicion
