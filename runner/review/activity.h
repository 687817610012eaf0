#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/receipt/ends.h"
#include "runner/record/event.h"
#include "runner/review/overview.h"

// What a run did, in more detail than its receipt has and in bounded memory.
namespace bulkhead::runner::review {

struct ActionEntry {
  std::string label;  // "$" for a command, or the tool's name
  std::string text;
  std::string outcome;
  bool failed = false;
};

struct StepEntry {
  std::uint64_t number = 0;  // from 1, in the journal's order
  records::Step record;
  bool finished = true;  // or else the record has only its iteration, role and zone
  std::optional<records::Verdict> verdict;
  std::vector<ActionEntry> actions;
  std::uint64_t actions_left_out = 0;  // from the middle, though the journal has them
  std::uint64_t actions_unrecorded = 0;
};

// What happened between steps: a revert, a wait, a crash and so on.
struct Note {
  std::string label;
  std::string text;
  Tone tone = Tone::neutral;
  bool turning_point = false;  // it is named in its iteration's summary
};

// One step or one note.
struct Moment {
  int iteration = 0;
  std::optional<StepEntry> step;
  Note note;
};

struct IterationFigures {
  std::optional<std::uint64_t> failing;  // tests, or else 1 for a red check
  bool counted = false;                  // whether those are tests
  double usd = 0;
};

struct Activity {
  std::vector<Moment> moments;  // the first and the last
  std::uint64_t moments_left_out = 0;
  std::string account;            // the agent's last reply
  std::set<std::string> blocked;  // paths whose change stopped the run
  // The proxy's records, unparsed as most are dropped, and apart so that many of one kind can't hide the
  // other.
  Ends<std::string> allowed{1000};
  Ends<std::string> refused{1000};
  std::map<std::uint64_t, IterationFigures> iterations;  // 0 is the baseline
};

Activity read_activity(const Record& record);

// The two ends of a step's stream, or a remark in their place if it is not the one that the journal names.
std::string read_excerpt(const Record& record, const records::StoredText& reference);

// Why what that log holds may not be all that happened. Empty when it is as signed, or still being written.
std::string doubt_about(const Record& record, std::string_view log);

}  // namespace bulkhead::runner::review
