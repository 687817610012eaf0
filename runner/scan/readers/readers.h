#pragma once

#include <array>
#include <memory>

#include "runner/scan/readers/reading.h"

// The test runners whose output is understood.
namespace bulkhead::runner::readers {

std::unique_ptr<Reader> make_cargo_reader(RunCollector runs);
std::unique_ptr<Reader> make_ctest_reader(RunCollector runs);
std::unique_ptr<Reader> make_go_reader(RunCollector runs);
std::unique_ptr<Reader> make_go_json_reader(RunCollector runs);
std::unique_ptr<Reader> make_googletest_reader(RunCollector runs);
std::unique_ptr<Reader> make_gradle_reader(RunCollector runs);
std::unique_ptr<Reader> make_jest_reader(RunCollector runs);
std::unique_ptr<Reader> make_junit_xml_reader(RunCollector runs);
std::unique_ptr<Reader> make_minitest_reader(RunCollector runs);
std::unique_ptr<Reader> make_mocha_reader(RunCollector runs);
std::unique_ptr<Reader> make_node_reader(RunCollector runs);
std::unique_ptr<Reader> make_phpunit_reader(RunCollector runs);
std::unique_ptr<Reader> make_pytest_reader(RunCollector runs);
std::unique_ptr<Reader> make_rspec_reader(RunCollector runs);
std::unique_ptr<Reader> make_surefire_reader(RunCollector runs);
std::unique_ptr<Reader> make_tap_reader(RunCollector runs);
std::unique_ptr<Reader> make_test_unit_reader(RunCollector runs);
std::unique_ptr<Reader> make_unittest_reader(RunCollector runs);
std::unique_ptr<Reader> make_vitest_reader(RunCollector runs);

struct ReaderKind {
  RunnerTraits runner;
  std::unique_ptr<Reader> (*make)(RunCollector);
};

inline constexpr auto kReaderKinds = std::to_array<ReaderKind>({
    {{.name = "pytest", .states_total = true, .unique_names = true}, make_pytest_reader},
    {{.name = "unittest", .states_total = true, .unique_names = true}, make_unittest_reader},
    {{.name = "jest", .states_total = true, .unique_names = true}, make_jest_reader},
    {{.name = "vitest", .states_total = true, .unique_names = true}, make_vitest_reader},
    {{.name = "mocha", .states_total = true}, make_mocha_reader},
    {{.name = "node", .states_total = true}, make_node_reader},
    {{.name = "TAP"}, make_tap_reader},
    {{.name = "go test", .unique_names = true, .compiles = true}, make_go_reader},
    {{.name = "go test", .unique_names = true, .compiles = true}, make_go_json_reader},
    {{.name = "cargo test", .compiles = true}, make_cargo_reader},
    {{.name = "ctest", .compiles = true}, make_ctest_reader},
    {{.name = "GoogleTest", .states_total = true, .unique_names = true, .compiles = true},
     make_googletest_reader},
    {{.name = "Surefire", .states_total = true, .compiles = true}, make_surefire_reader},
    {{.name = "Gradle", .unique_names = true, .compiles = true}, make_gradle_reader},
    {{.name = "RSpec", .states_total = true}, make_rspec_reader},
    {{.name = "minitest", .states_total = true, .unique_names = true}, make_minitest_reader},
    {{.name = "test-unit", .states_total = true}, make_test_unit_reader},
    {{.name = "PHPUnit", .states_total = true}, make_phpunit_reader},
    {{.name = "JUnit XML", .report_file = true}, make_junit_xml_reader},
});

}  // namespace bulkhead::runner::readers
