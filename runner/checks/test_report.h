#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace bulkhead::runner {

// What a test runner's output says. Several runners in one output add up.
struct TestReport {
  std::string runner;     // "pytest", "unittest", ...
  std::uint64_t ran = 0;  // passed and failed; skipped tests do not count
  std::uint64_t failed = 0;
  std::set<std::string> failing;  // identities, stable from one run to the next
};

// Nothing unless the output is a known runner's. It may have lost its middle.
std::optional<TestReport> read_test_report(std::string_view output);

}  // namespace bulkhead::runner
