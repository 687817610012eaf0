#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "runner/scan/test_report.h"

// What the readers of test output share.
namespace bulkhead::runner::readers {

// Consecutive views into one text, without escape sequences or line ends.
using Lines = std::span<const std::string_view>;

// One start of a runner. Whatever lies within its lines is only quoted by it.
struct TestRun {
  std::size_t first_line = 0;
  std::size_t last_line = 0;
  TestReport report;
};
using TestRuns = std::vector<TestRun>;

// Gathers a reader's runs, one after another.
class RunCollector {
 public:
  // Of the run being read.
  TestReport& report() { return current_.report; }
  // The same or, between runs, that of the last one: for details that a runner prints after its totals.
  TestReport& latest() { return covered_ || runs_.empty() ? current_.report : runs_.back().report; }
  void record(std::string identity, bool passed);

  // The line is the run's, should there turn out to be one.
  void cover(std::size_t line);
  // The line proves that there is one, which is kept even if it never finishes.
  void announce(std::size_t line);
  void finish(std::size_t line);
  // Ends a run that gave no totals, if one was announced.
  void break_off();
  TestRuns take();

 private:
  TestRuns runs_;
  TestRun current_;
  bool covered_ = false;
  bool announced_ = false;
};

// The headings above a line, in output that nests by indentation.
class Outline {
 public:
  explicit Outline(std::string_view separator) : separator_(separator) {}

  // Both forget the headings that were indented as far or further.
  void enter(std::size_t indent, std::string_view heading);
  std::string path_to(std::size_t indent, std::string_view name);

 private:
  std::string_view separator_;
  std::vector<std::pair<std::size_t, std::string>> paths_;
};

// Matches a whole line, in linear time. Each {} of the pattern takes the least text that it can.
using Fields = std::array<std::string_view, 5>;
std::optional<Fields> match(std::string_view line, std::string_view pattern);

bool is_number(std::string_view text);
// 3 for "passed" in "1 failed, 3 passed", and for "pass=" in "pass=3"; 0 where there is no such figure.
std::uint64_t figure_before(std::string_view text, std::string_view word);
std::uint64_t figure_after(std::string_view text, std::string_view label);
// Never below zero.
std::uint64_t minus(std::uint64_t total, std::uint64_t part);

std::size_t indent_of(std::string_view line);
std::string_view before(std::string_view text, std::string_view mark);
// Drops a closing "(12 ms)", "(0.5s)" or "3ms".
std::string_view without_duration(std::string_view name);
// Of bounded length, as one long scope may be repeated for many names.
std::string qualified(std::string_view scope, std::string_view separator, std::string_view name);

}  // namespace bulkhead::runner::readers
