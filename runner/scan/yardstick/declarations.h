#pragma once

#include "runner/scan/yardstick/spans.h"

// Where a file declares its tests, in any of the usual frameworks.
namespace bulkhead::runner::yardstick {

struct DeclaredTest {
  std::string title;    // a function's name, or the string that names it
  std::string group;    // the class, module or suite that was opened last
  std::string keyword;  // what declares it: "def", "it", "TEST_F", ...
  std::size_t at = 0;   // of the keyword
};

std::vector<DeclaredTest> declared_tests(std::string_view path, std::string_view text);

// The whole lines of the declaration at `at`, with its decorators.
Span extent_of(std::string_view path, std::string_view text, std::size_t at);

}  // namespace bulkhead::runner::yardstick
