#pragma once

#include <deque>

#include "runner/checks/verdict.h"

namespace bulkhead::runner {

// What the latest iterations tried and how the check answered, for an agent that remembers none of them.
class History {
 public:
  // `outcome` is a few words on the check's verdict, or on why the work was undone.
  void add(int iteration, const base::Strings& changed, std::string_view reply, std::string_view outcome);
  std::string text() const;

 private:
  std::deque<std::string> lines_;
};

// As in "2 tests fail: a, b".
std::string answer_of(const Verdict& verdict);

}  // namespace bulkhead::runner
