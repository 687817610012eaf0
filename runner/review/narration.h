#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/review/activity.h"

// A run's moments in words, for every form of report. What these return is plain text, and may be untrusted.
namespace bulkhead::runner::review {

// Nothing for a record that is a step, a verdict or mere bookkeeping.
std::optional<Note> note_on(const Event& event);
// For the start of any session but the first.
Note note_on_resuming(const Event& event);

// "red, 2 of 40 tests failing"
std::string in_words(const records::Verdict& verdict);
// Whether it is one of the experiments that show a green check can still turn red.
bool meant_to_fail(const StepEntry& step);
// How it ended, and what it changed.
std::string in_words(const StepEntry& step, bool live);

// The moments of one iteration.
struct Chapter {
  int iteration = 0;
  std::span<const Moment> moments;

  std::string title() const;
  // "3 files changed, 12 actions"
  std::string work() const;
  // Its last verdict, if it has one.
  const records::Verdict* verdict() const;
  // Each label once.
  std::vector<const Note*> turning_points() const;
  // The three above in one line.
  std::string summary() const;
};

std::vector<Chapter> chapters_of(const Activity& activity);
// A line for each of the first and the last chapters, and one for whatever is left out or in doubt.
base::Strings outline_of(const Record& record, const Activity& activity);

}  // namespace bulkhead::runner::review
