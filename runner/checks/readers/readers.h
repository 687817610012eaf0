#pragma once

#include "runner/checks/readers/reading.h"

// Each finds one test runner's runs in a check's output, in a single pass. The table in test_report.cpp
// gives them their names.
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

}  // namespace bulkhead::runner::readers
