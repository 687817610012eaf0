#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "runner/scan/test_report.h"

// The runs that the readers find in one check's output, and how they add up to one report.
namespace bulkhead::runner::readers {

// What adding runs up has to know about a runner.
struct RunnerTraits {
  std::string_view name;
  bool states_total = false;  // rather than a line for each test, some of which may be in a lost middle
  // A name holds its file, class or package, so the same name in a later run is the same test, tried again.
  bool unique_names = false;
  bool report_file = false;  // printed by the check, not by a runner
  bool compiles = false;
};

enum class LineRole {
  pass,     // says that a test passed
  aside,    // belongs to such a line, as "=== RUN" does
  heading,  // of the lines that are indented below it
};

struct MarkedLine {
  std::size_t number;
  LineRole role;
};

// The lines of one stream that share a prefix, or all of its lines.
struct Channel {
  std::string label;  // what the prefix names; empty for the whole stream
  bool standard_error = false;
  std::size_t section = 0;  // a hash of the latest heading that says which package's script is running
};

// One start of a runner. Whatever lies within its lines is only quoted by it.
struct TestRun {
  const RunnerTraits* runner = nullptr;
  Channel channel;
  std::size_t first_line = 0;
  std::size_t last_line = 0;
  TestReport report;
  std::vector<MarkedLine> marks;

  // Set where this is no run, but what a runner says about its runs on another stream. The two streams can
  // arrive in any order, so they are joined only at the end.
  bool supplement = false;
  base::Strings scopes;  // of a supplement: what goes before the names in the first run, the second, ...
};

// Memory is rationed by purpose, so that a flood of one kind of line can't crowd out the names of failures.
enum class Ration { failures, passes, guesses };

class Findings {
 public:
  explicit Findings(bool marks_lines) : marks_lines_(marks_lines) {}

  bool marks_lines() const { return marks_lines_; }
  // Whether there is still room for the name. If so, that room is now taken.
  bool afford(Ration ration, std::string_view name);
  void keep(TestRun run);

  // Call one of these, once. `whole` is false when the output has lost its middle.
  std::optional<TestReport> report(bool whole);
  std::vector<MarkedLine> marked_lines();

 private:
  bool marks_lines_;
  // 500,000 names of 100 bytes fit in the first two, even where a reader holds each name twice.
  std::array<std::size_t, 3> room_{192U << 20, 192U << 20, 64U << 20};
  std::vector<TestRun> runs_;
};

}  // namespace bulkhead::runner::readers
