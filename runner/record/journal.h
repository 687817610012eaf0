#pragma once

#include <mutex>

#include "base/chained_log.h"
#include "runner/record/mask.h"
#include "runner/record/run_state.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

// Shows each record to `visit`, and throws if the journal is damaged. Safe while the run is writing.
void read_journal(const base::Path& path, const EventVisitor& visit, const base::ChainPosition& from = {});

// For a log that may be anyone's: shows each line up to the first fault. Anything but a regular file has
// none.
void read_foreign_log(const base::Path& path, const base::LineVisitor& visit);
void read_foreign_journal(const base::Path& path, const EventVisitor& visit);

// Appends to a run's record, and keeps its state up to date. The caller holds the run's lock. Any thread may
// append; `state` and `mask` are for the one that drives the run.
class Journal {
 public:
  // `observer` sees each new record.
  explicit Journal(RunDir run, EventVisitor observer = {});

  // Gives the event its time. What is stored, folded and observed is masked; `event` is not.
  void append(Event& event);
  void log(records::Record record);

  const RunDir& run() const { return run_; }
  const RunState& state() const { return state_; }
  base::Strings unread_notes() const;
  std::uint64_t bytes() const;
  // For all that the run stores.
  Mask& mask() { return mask_; }
  // Adds to the mask while other threads may be appending.
  void hide(const Mask::Value& value);
  void sync();

 private:
  mutable std::mutex mutex_;
  RunDir run_;
  Mask mask_;
  RunState state_;
  std::uint64_t bookmarked_ = 0;
  EventVisitor observer_;
  base::ChainedLog log_;
};

// Throws for a line that is no JSON.
Event parse_event(std::string_view line);

}  // namespace bulkhead::runner
