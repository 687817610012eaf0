#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/scan/readers/findings.h"
#include "runner/scan/readers/line_text.h"

// What the readers of test output share.
namespace bulkhead::runner::readers {

// A line without its prefix, escape sequences and line end. The views last only for one call. Readers never
// see blank lines, as some tools that add prefixes drop them.
struct Line {
  std::string_view whole;
  std::string_view text;  // without the space around it
  std::size_t indent = 0;
  std::size_t number = 0;     // in its stream, from 0
  std::string_view previous;  // the start of the one before
  bool after_blank = false;
  // It begins with what may be a package's prefix, and that package's readers get it too. A reader that looks
  // for its marks in the middle of lines must leave it to them.
  bool prefixed = false;
};

struct Totals {
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  std::uint64_t stand_ins = 0;  // failures that are no test
};

// Gathers a reader's runs, one after another.
class RunCollector {
 public:
  RunCollector(Findings& findings, const Channel& channel, const RunnerTraits& runner)
      : findings_(findings), channel_(channel), runner_(runner) {}

  // The line is the run's, should there turn out to be one.
  void cover(std::size_t line);
  // The line proves that there is one, which is kept even if it never finishes.
  void announce(std::size_t line);
  // A run starts here. One that is still open may have crashed, or one of its tests may be starting this one,
  // so it is set aside until this one finishes.
  void begin(std::size_t line, bool is_banner = true);
  bool has_banner() const { return open_.has_banner; }
  bool covered() const { return open_.covered; }
  bool announced() const { return open_.announced; }
  std::size_t first_line() const { return open_.run.first_line; }

  void pass(std::string_view identity, std::size_t line);
  void fail(std::string_view identity);
  void fail_to_load(std::string_view stand_in);
  void note_file(std::string_view path);
  void mark(std::size_t line, LineRole role);
  void count_is_a_floor();
  // Some tests passed that the output does not name, or names in a way that can't be relied on.
  void passes_are_unnamed() { open_.lost_names = true; }
  // Of the run being read.
  TestReport& report() { return open_.run.report; }
  // What pass(), fail() and fail_to_load() were told, for runners that state no totals.
  Totals tally() const { return open_.tally; }
  // For names that a reader holds back until it knows what they are.
  bool afford(Ration ration, std::string_view name) { return findings_.afford(ration, name); }

  // The totals decide: if they have no failure, those that were named were quoted, or passed on a second try.
  void finish(std::size_t line, Totals totals);
  // For a runner that always starts with a banner. If these totals had none, the ones that closed the run
  // before were only printed by a test, and are replaced.
  void finish_after_banner(std::size_t line, Totals totals);
  // Keeps what was recorded as a supplement, whose meaning TestRun explains.
  void finish_as_supplement(base::Strings scopes);
  // Ends a run that gave no totals, keeping it if it was announced.
  void break_off();
  // The same for all that are open, at the end of the output.
  void close();

 private:
  struct OpenRun {
    TestRun run;
    Totals tally;
    bool covered = false;
    bool announced = false;
    bool has_banner = false;
    bool lost_names = false;
  };

  void keep();
  void resume();

  Findings& findings_;
  const Channel& channel_;
  const RunnerTraits& runner_;
  OpenRun open_;
  std::vector<OpenRun> set_aside_;
  std::optional<std::size_t> doubtful_start_;  // of the last run, if it counted failures and named none
};

// Finds one runner's runs in one channel. It sees every line, whichever program printed it.
class Reader {
 public:
  explicit Reader(RunCollector runs) : runs_(std::move(runs)) {}
  virtual ~Reader() = default;

  virtual void read(const Line& line) = 0;
  // The next part of a line that was too long for one call.
  virtual void read_more(std::string_view /*part*/) {}
  void close() {
    end();
    runs_.close();
  }

 protected:
  // For a reader that was waiting for another line.
  virtual void end() {}

  RunCollector runs_;
};

}  // namespace bulkhead::runner::readers
