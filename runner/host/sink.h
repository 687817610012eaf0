#pragma once

#include <optional>
#include <string_view>

#include "runner/record/store.h"

// The host's receipt sink: SINK/UID/RUN holds a copy of each run's logs and receipts. Where the policy names
// none, nothing here does anything. A sink that can't be written throws policy::Halt.
namespace bulkhead::runner::host {

// In each user's folder: the public keys that their runs were signed with.
inline constexpr std::string_view kSignersFolder = ".signers";

void require_writable_sink();

// Records that a session has started, by the journal so far. While this lasts, an audit knows that the run
// is alive.
class SinkSession {
 public:
  explicit SinkSession(const RunDir& run);

 private:
  std::optional<RunLock> alive_;
};

// Records the run's receipt and logs as they are now, unless the sink has that receipt. The caller holds the
// run's lock.
void deposit_receipt(const RunDir& run);

}  // namespace bulkhead::runner::host
