#include "runner/scan/readers/reading.h"

#include <algorithm>

namespace bulkhead::runner::readers {

void RunCollector::cover(std::size_t line) {
  if (!std::exchange(open_.covered, true)) open_.run.first_line = line;
  open_.run.last_line = line;
}

void RunCollector::announce(std::size_t line) {
  cover(line);
  open_.announced = true;
}

void RunCollector::begin(std::size_t line, bool is_banner) {
  constexpr std::size_t kDepthLimit = 8;
  if (set_aside_.size() == kDepthLimit) break_off();
  if (open_.covered) set_aside_.push_back(std::move(open_));
  open_ = {.has_banner = is_banner};
  cover(line);
}

void RunCollector::pass(std::string_view identity, std::size_t line) {
  ++open_.tally.passed;
  mark(line, LineRole::pass);
  if (afford(Ration::passes, identity)) {
    report().passing.emplace(clipped(identity));
  } else {
    open_.lost_names = true;
  }
}

void RunCollector::fail(std::string_view identity) {
  ++open_.tally.failed;
  if (afford(Ration::failures, identity)) report().failing.emplace(clipped(identity));
}

void RunCollector::fail_to_load(std::string_view stand_in) {
  if (report().unloaded.contains(std::string(clipped(stand_in)))) return;
  ++open_.tally.stand_ins;
  count_is_a_floor();
  if (!afford(Ration::failures, stand_in)) return;
  report().failing.emplace(clipped(stand_in));
  report().unloaded.emplace(clipped(stand_in));
}

void RunCollector::note_file(std::string_view path) {
  std::string file(clipped(path));
  if (file.empty() || report().files.contains(file) || !afford(Ration::guesses, file)) return;
  report().files.insert(std::move(file));
}

void RunCollector::mark(std::size_t line, LineRole role) {
  if (findings_.marks_lines()) open_.run.marks.push_back({line, role});
}

void RunCollector::count_is_a_floor() {
  report().count = std::max(report().count, TestCount::at_least);
}

void RunCollector::finish(std::size_t line, Totals totals) {
  cover(line);
  TestReport& result = report();
  result.ran = result.count == TestCount::unknown ? 0 : totals.passed + totals.failed;
  result.failed = totals.failed + totals.stand_ins;
  if (totals.stand_ins > 0) count_is_a_floor();
  if (result.failed == 0) result.failing.clear();
  result.names_passes = open_.tally.passed >= totals.passed && !open_.lost_names;
  doubtful_start_.reset();
  if (result.failed > 0 && result.failing.empty()) doubtful_start_ = open_.run.first_line;
  keep();
  resume();
}

void RunCollector::finish_after_banner(std::size_t line, Totals totals) {
  cover(line);
  if (!open_.has_banner && doubtful_start_) open_.run.first_line = *doubtful_start_;
  finish(line, totals);
}

void RunCollector::finish_as_supplement(base::Strings scopes) {
  open_.run.supplement = true;
  open_.run.scopes = std::move(scopes);
  keep();
}

void RunCollector::break_off() {
  if (open_.announced) {
    count_is_a_floor();
    report().ran = std::max(report().ran, open_.tally.passed + open_.tally.failed);
    report().failed = std::max<std::uint64_t>(report().failed, report().failing.size());
    keep();
  }
  open_ = {};
}

void RunCollector::close() {
  for (break_off(); !set_aside_.empty(); break_off()) resume();
}

void RunCollector::keep() {
  open_.run.runner = &runner_;
  open_.run.channel = channel_;
  findings_.keep(std::exchange(open_, {}).run);
}

void RunCollector::resume() {
  if (set_aside_.empty()) return;
  open_ = std::move(set_aside_.back());
  set_aside_.pop_back();
}

}  // namespace bulkhead::runner::readers
