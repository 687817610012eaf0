#pragma once

#include <array>
#include <string_view>

#include "runner/scan/readers/reading.h"

// Each finds one test runner's runs in a check's output, in a single pass.
namespace bulkhead::runner::readers {

TestRuns read_cargo(Lines lines);
TestRuns read_ctest(Lines lines);
TestRuns read_go(Lines lines);
TestRuns read_go_json(Lines lines);
TestRuns read_googletest(Lines lines);
TestRuns read_jest(Lines lines);
TestRuns read_junit_xml(Lines lines);
TestRuns read_mocha(Lines lines);
TestRuns read_node(Lines lines);
TestRuns read_pytest(Lines lines);
TestRuns read_surefire(Lines lines);
TestRuns read_tap(Lines lines);
TestRuns read_unittest(Lines lines);
TestRuns read_vitest(Lines lines);

struct OutputReader {
  std::string_view runner;
  TestRuns (*read)(Lines);
  bool states_total;  // rather than a line for each test, some of which may be in a lost middle
};

inline constexpr std::string_view kJUnitXml = "JUnit XML";

inline constexpr auto kOutputReaders = std::to_array<OutputReader>({
    {"pytest", read_pytest, true},
    {"unittest", read_unittest, true},
    {"jest", read_jest, true},
    {"vitest", read_vitest, true},
    {"mocha", read_mocha, true},
    {"node", read_node, true},
    {"TAP", read_tap, false},
    {"go test", read_go, false},
    {"go test", read_go_json, false},
    {"cargo test", read_cargo, false},
    {"ctest", read_ctest, false},
    {"GoogleTest", read_googletest, true},
    {"Surefire", read_surefire, true},
    {kJUnitXml, read_junit_xml, false},
});

}  // namespace bulkhead::runner::readers
