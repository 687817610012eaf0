#include "runner/scan/test_report.h"

#include "base/json.h"
#include "runner/scan/readers/readers.h"
#include "runner/scan/readers/stream.h"

namespace bulkhead::runner {

// The first is also what an unknown word is read as.
NLOHMANN_JSON_SERIALIZE_ENUM(TestCount, {{TestCount::unknown, "unknown"},
                                         {TestCount::exact, "exact"},
                                         {TestCount::at_least, "at_least"}})

base::Json to_json(const TestReport& report) {
  return {{"runner", report.runner},
          {"ran", report.ran},
          {"count", report.count},
          {"failed", report.failed},
          {"failing", report.failing},
          {"passing", report.passing},
          {"names_passes", report.names_passes},
          {"files", report.files},
          {"unloaded", report.unloaded}};
}

TestReport test_report_from(const base::Json& stored) {
  TestReport report;
  const auto load = [&](const char* key, auto& member) {
    if (const auto found = stored.find(key); found != stored.end()) found->get_to(member);
  };
  load("runner", report.runner);
  load("ran", report.ran);
  load("count", report.count);
  load("failed", report.failed);
  load("failing", report.failing);
  load("passing", report.passing);
  load("names_passes", report.names_passes);
  load("files", report.files);
  load("unloaded", report.unloaded);
  return report;
}

class TestOutput::State {
 public:
  readers::Findings findings{false};
  readers::Stream out{findings, false};
  readers::Stream err{findings, true};
};

TestOutput::TestOutput() : state_(std::make_unique<State>()) {}
TestOutput::~TestOutput() = default;

void TestOutput::feed(bool standard_error, std::string_view piece) {
  (standard_error ? state_->err : state_->out).feed(piece);
}

std::optional<TestReport> TestOutput::finish() {
  state_->out.close();
  state_->err.close();
  return state_->findings.report(true);
}

std::optional<TestReport> read_test_report(std::string_view output, bool whole) {
  readers::Findings findings(false);
  readers::Stream stream(findings, false);
  stream.feed(output);
  stream.close();
  return findings.report(whole);
}

bool compiles_its_tests(const TestReport& report) {
  return std::ranges::any_of(readers::kReaderKinds, [&](const readers::ReaderKind& kind) {
    return kind.runner.compiles && report.runner.find(kind.runner.name) != std::string::npos;
  });
}

bool too_few_tests(const std::optional<TestReport>& baseline, const std::optional<TestReport>& green) {
  const std::uint64_t expected = baseline ? baseline->ran : 0;
  if (!green) return baseline && (expected > 0 || baseline->count != TestCount::unknown);
  if (green->count == TestCount::unknown) return green->ran == 0 && expected > 0;
  return green->ran == 0 || green->ran < expected;
}

}  // namespace bulkhead::runner
