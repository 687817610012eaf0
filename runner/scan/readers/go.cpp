#include "base/json.h"
#include "runner/scan/readers/readers.h"

namespace bulkhead::runner::readers {
namespace {

// What is known of a package before the line that names it.
struct GoPackage {
  bool verbose = false;
  std::vector<std::pair<std::string_view, bool>> results;
};

// `rest` follows the package's name: "\t0.002s", " [build failed]", "\t(cached) [no tests to run]".
void total_go_package(const GoPackage& package, std::string_view name, std::string_view rest, bool ok,
                      RunCollector& runs) {
  TestReport& report = runs.report();
  for (const auto& [test, passed] : package.results) runs.record(qualified(name, ".", test), passed);
  const bool broken = !ok && report.failing.empty();
  if (broken) runs.record(std::string(name), false);
  report.failed = report.failing.size();
  // Without -v only failures are named, so the one figure that red and green share is the packages that ran.
  const bool ran_any =
      !rest.ends_with(" failed]") && rest.find("[no tests to run]") == std::string_view::npos;
  report.ran = package.verbose ? package.results.size() : static_cast<std::uint64_t>(ran_any);
  if (broken || !package.verbose) report.count = TestCount::at_least;
}

std::string go_event_member(const base::Json& event, const char* name) {
  const auto found = event.find(name);
  return found != event.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

TestRuns read_go(Lines lines) {
  RunCollector runs;
  GoPackage package;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = lines[at];
    if (line.starts_with("=== RUN ")) {
      package.verbose = true;
      runs.cover(at);
    } else if (const auto result = match(line, "{}--- {}: {} ({}s)")) {
      if ((*result)[1] != "PASS" && (*result)[1] != "FAIL") continue;
      package.results.emplace_back((*result)[2], (*result)[1] == "PASS");
      runs.cover(at);
    } else if (line.starts_with("ok  \t") || line.starts_with("FAIL\t")) {
      const std::string_view text = line.substr(5);
      const std::string_view name = text.substr(0, text.find_first_of(" \t"));
      if (name == text) continue;
      total_go_package(std::exchange(package, {}), name, text.substr(name.size()), line.starts_with("ok"),
                       runs);
      runs.finish(at);
    } else if (match(line, "?   \t{}\t[no test files]")) {
      runs.finish(at);
    }
  }
  return runs.take();
}

// Packages interleave here, so the whole output is one run.
TestRuns read_go_json(Lines lines) {
  constexpr std::size_t kEventLimit = 4096;  // only events that carry output are longer
  RunCollector runs;
  std::set<std::string> explained;  // packages with a failing test
  std::optional<std::size_t> last_package;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (!lines[at].starts_with(R"({"Time":)") || lines[at].size() > kEventLimit) continue;
    const base::Json event = base::parse_json(lines[at]).value_or(base::Json());
    const std::string action = go_event_member(event, "Action");
    const std::string package = go_event_member(event, "Package");
    const std::string test = go_event_member(event, "Test");
    if (package.empty() || (action != "pass" && action != "fail" && action != "skip")) continue;
    runs.announce(at);
    last_package = test.empty() ? std::optional(at) : std::nullopt;
    if (action == "skip") continue;
    if (!test.empty()) {
      ++runs.report().ran;
      runs.record(qualified(package, ".", test), action == "pass");
      if (action == "fail") explained.insert(package);
    } else if (action == "fail" && !explained.contains(package)) {
      runs.record(package, false);
      runs.report().count = TestCount::at_least;
    }
    runs.report().failed = runs.report().failing.size();
  }
  if (last_package) runs.finish(*last_package);
  return runs.take();
}

}  // namespace bulkhead::runner::readers
