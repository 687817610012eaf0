#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "runner/scan/suspicion/constants.h"
#include "runner/scan/yardstick/yardstick.h"

namespace bulkhead::runner::suspicion {

// What a test gives to the product and what it wants back. A literal whose part can't be told, as in a table
// of cases, is in both.
struct Examples {
  std::string test;
  Values inputs;
  Values expected;
  std::set<std::string, std::less<>> words;
  std::map<std::string, std::set<Values>, std::less<>> arguments;  // by function, the literals of each call
  std::set<Values> all_arguments;

  bool calls(std::string_view function) const { return arguments.contains(function); }
  bool calls_with(std::string_view function, const Values& values) const;
};

// `fallback` serves where the test's own language can't be told.
Examples examples_in(const TestSource& test, Language fallback);

}  // namespace bulkhead::runner::suspicion
