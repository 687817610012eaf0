#include "runner/scan/readers/findings.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "runner/scan/readers/line_text.h"

namespace bulkhead::runner::readers {
namespace {

using TestRuns = std::vector<TestRun>;
using RunnerInPackage = std::pair<std::string_view, std::string>;

constexpr std::size_t kRunLimit = 50'000;
constexpr std::size_t kSetNodeSize = 96;

void add_report(TestReport& total, TestReport& part) {
  total.ran += part.ran;
  total.failed += part.failed;
  total.count = std::max(total.count, part.count);
  total.names_passes = total.names_passes && part.names_passes;
  total.failing.merge(part.failing);
  total.passing.merge(part.passing);
  total.unloaded.merge(part.unloaded);
  total.files.merge(part.files);
}

void qualify_names(TestReport& report, std::string_view scope, std::string_view separator) {
  if (scope.empty()) return;
  for (auto* names : {&report.failing, &report.passing, &report.unloaded}) {
    std::set<std::string> renamed;
    while (!names->empty()) {
      renamed.insert(renamed.end(), qualified(scope, separator, names->extract(names->begin()).value()));
    }
    *names = std::move(renamed);
  }
}

TestRuns take_supplements(TestRuns& runs) {
  const auto tail = std::ranges::stable_partition(runs, [](const TestRun& run) { return !run.supplement; });
  TestRuns supplements(std::make_move_iterator(tail.begin()), std::make_move_iterator(tail.end()));
  runs.erase(tail.begin(), tail.end());
  return supplements;
}

// A test may print another runner's output, or start its own runner again. Those results are not the check's.
void drop_quoted_runs(TestRuns& runs) {
  std::ranges::stable_sort(runs, [](const TestRun& a, const TestRun& b) {
    return std::tie(a.channel.standard_error, a.first_line, b.last_line) <
           std::tie(b.channel.standard_error, b.first_line, a.last_line);
  });
  TestRuns kept;
  std::map<std::pair<bool, std::string>, std::size_t> latest;  // for each channel, a place in `kept`
  const auto lies_within = [&](const TestRun& run, const std::string& label) {
    const auto found = latest.find({run.channel.standard_error, label});
    if (found == latest.end()) return false;
    const TestRun& outer = kept[found->second];
    // Report files that lack a final newline share a line when they are printed one after another.
    return run.last_line <= outer.last_line && !(run.runner->report_file && outer.runner->report_file);
  };
  for (auto& run : runs) {
    // Packages that run side by side overlap, but one does not quote the other.
    if (lies_within(run, run.channel.label) || lies_within(run, "")) continue;
    latest[{run.channel.standard_error, run.channel.label}] = kept.size();
    kept.push_back(std::move(run));
  }
  // A report file that is printed beside a runner's own output tells of the same tests.
  const auto is_file = [](const TestRun& run) { return run.runner->report_file; };
  if (!std::ranges::all_of(kept, is_file)) std::erase_if(kept, is_file);
  runs = std::move(kept);
}

void apply_supplements(TestRuns& runs, TestRuns supplements) {
  struct Extra {
    TestReport report{.names_passes = true};
    base::Strings scopes;
    std::size_t scopes_used = 0;
  };
  std::map<RunnerInPackage, Extra> extras;
  for (auto& supplement : supplements) {
    Extra& extra = extras[{supplement.runner->name, supplement.channel.label}];
    supplement.report.names_passes = true;
    add_report(extra.report, supplement.report);
    if (extra.scopes.empty() || (supplement.channel.standard_error && !supplement.scopes.empty())) {
      extra.scopes = std::move(supplement.scopes);
    }
  }
  for (auto& run : runs) {
    const auto found = extras.find({run.runner->name, run.channel.label});
    if (found == extras.end()) continue;
    Extra& extra = found->second;
    if (extra.scopes_used < extra.scopes.size())
      qualify_names(run.report, extra.scopes[extra.scopes_used++], "::");
    run.report.files.merge(extra.report.files);
    extra.report.files.clear();
    if (run.report.failed == 0) continue;
    add_report(run.report, extra.report);
    extra.report = {.names_passes = true};
  }
}

// As after `pytest || pytest --last-failed`. The test counts once, as a pass.
void forgive_retried_tests(TestRuns& runs) {
  using Place = std::tuple<std::string_view, std::string, bool, std::size_t>;
  std::map<Place, std::map<std::string, std::vector<TestReport*>>> failed_in;
  for (auto& run : runs) {
    if (!run.runner->unique_names) continue;
    auto& earlier =
        failed_in[{run.runner->name, run.channel.label, run.channel.standard_error, run.channel.section}];
    for (const auto& name : run.report.passing) {
      const auto found = earlier.find(name);
      if (found == earlier.end() || run.report.failing.contains(name)) continue;
      for (TestReport* attempt : found->second) {
        attempt->failing.erase(name);
        attempt->failed = minus(attempt->failed, 1);
        attempt->ran = minus(attempt->ran, 1);
      }
      earlier.erase(found);
    }
    for (const auto& name : run.report.failing) earlier[name].push_back(&run.report);
  }
}

TestReport sum_of(TestRuns& runs) {
  TestReport total{.names_passes = true};
  base::Strings runners;
  for (auto& run : runs) {
    if (std::ranges::count(runners, run.runner->name) == 0) runners.emplace_back(run.runner->name);
    qualify_names(run.report, run.channel.label, ": ");
    add_report(total, run.report);
  }
  total.runner = base::join(runners, ", ");
  std::erase_if(total.passing, [&](const std::string& name) { return total.failing.contains(name); });
  std::erase_if(total.unloaded, [&](const std::string& name) { return !total.failing.contains(name); });
  return total;
}

}  // namespace

bool Findings::afford(Ration ration, std::string_view name) {
  std::size_t& room = room_.at(static_cast<std::size_t>(ration));
  const std::size_t cost = std::min(name.size(), kNameLimit) + kSetNodeSize;
  if (cost > room) return false;
  room -= cost;
  return true;
}

void Findings::keep(TestRun run) {
  if (runs_.size() < kRunLimit) {
    runs_.push_back(std::move(run));
  } else {
    // Further runs lose their place in the output, but not their failures.
    runs_.back().supplement = false;
    add_report(runs_.back().report, run.report);
  }
}

std::optional<TestReport> Findings::report(bool whole) {
  TestRuns supplements = take_supplements(runs_);
  drop_quoted_runs(runs_);
  if (runs_.empty()) return std::nullopt;
  apply_supplements(runs_, std::move(supplements));
  forgive_retried_tests(runs_);
  TestReport total = sum_of(runs_);
  if (!whole) {
    // Of several runs, whole ones may be missing.
    if (runs_.size() > 1 || !runs_.front().runner->states_total) total.count = TestCount::unknown;
    total.names_passes = false;
  }
  return total;
}

std::vector<MarkedLine> Findings::marked_lines() {
  take_supplements(runs_);
  drop_quoted_runs(runs_);
  std::vector<MarkedLine> marks;
  for (const auto& run : runs_) {
    // One line of a report file may hold passes and failures alike.
    if (run.runner->report_file) continue;
    // A reader can't tell a heading from any other indented line before it knows where its run began.
    std::ranges::copy_if(run.marks, std::back_inserter(marks), [&](const MarkedLine& mark) {
      return mark.role != LineRole::heading || mark.number >= run.first_line;
    });
  }
  return marks;
}

}  // namespace bulkhead::runner::readers
