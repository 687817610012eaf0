#pragma once

#include <string_view>

// Keeps a run going when nobody reads its output, as behind a full pipe or a stopped terminal.
namespace bulkhead::runner {

// While one exists, what this process prints on `stderr` never waits: a thread writes it, and what would make
// too long a backlog is dropped, with a note. From then on nothing is dropped, but printing still only
// queues. Make it after any fork.
class LossyOutput {
 public:
  LossyOutput();
  LossyOutput(const LossyOutput&) = delete;
  LossyOutput& operator=(const LossyOutput&) = delete;
  ~LossyOutput();
};

// While one exists, nothing that is printed on `stderr` is written, since another has the terminal. It needs
// a LossyOutput.
class HeldOutput {
 public:
  HeldOutput();
  HeldOutput(const HeldOutput&) = delete;
  HeldOutput& operator=(const HeldOutput&) = delete;
  ~HeldOutput();
};

// Whether some of what was printed has yet to be written.
bool output_is_behind();

// The two functions below wait for a reader for as long as it takes, but only for a moment while a signal is
// pending, or after this call.
void stop_waiting_for_readers();
// Waits until the backlog is written.
void flush_queued_output();
// Writes to standard output, after the backlog. False if its reader has gone, or was given up on.
bool write_result(std::string_view bytes);

}  // namespace bulkhead::runner
