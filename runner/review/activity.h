#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "clone/repository.h"
#include "runner/receipt/ends.h"
#include "runner/record/event.h"
#include "runner/review/record.h"

// What a run did, in more detail than its receipt has and in bounded memory.
namespace bulkhead::runner::review {

struct StepEntry {
  std::uint64_t number = 0;  // from 1, in the journal's order
  records::Step record;
  std::optional<bool> green;  // when a verdict followed
  bool on_clean_checkout = false;
};

struct IterationFigures {
  std::optional<std::uint64_t> failing;  // tests, or else 1 for a red check
  bool counted = false;                  // whether those are tests
  double usd = 0;
};

struct Activity {
  Ends<StepEntry> steps{400};
  // The proxy's records, unparsed as most are dropped, and apart so that many of one kind can't hide the
  // other.
  Ends<std::string> allowed{1000};
  Ends<std::string> refused{1000};
  std::map<std::uint64_t, IterationFigures> iterations;  // 0 is the baseline
};

Activity read_activity(const Record& record);

// The two ends of a step's stream, or a remark in their place if it is not the one that the journal names.
std::string read_excerpt(const Record& record, const records::StoredText& reference);

// False, with no line given, when the record does not verify or the commits are not at hand.
bool read_patch(const Record& record, const clone::LineTaker& take);

}  // namespace bulkhead::runner::review
