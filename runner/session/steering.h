#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "runner/engine/uplink.h"
#include "runner/record/journal.h"
#include "runner/session/steering_socket.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// The record of a change to a run's settings by this user.
records::PolicyAmended amendment(const policy::RunSettings& before, const policy::RunSettings& after,
                                 std::string through);

// Throws policy::UsageError, naming the flag, for one that only `resume` can change.
void require_live_flags(const GivenSettings& flags);

// Takes changes while a session runs. The proxy has them at once. The engine keeps reading `settings()` and
// running steps in `runtime()` with no lock, since those two change only when its own thread calls `heed`.
class Steering {
 public:
  // `source` is as for runtime_options. The other arguments but `settings` must outlast this.
  Steering(const policy::RunSettings& settings, zones::Runtime& runtime, Journal& journal, Uplink& uplink,
           base::Path source);

  const policy::RunSettings& settings() const { return heeded_; }
  zones::Runtime& runtime() { return runtime_; }
  void heed();
  // Takes no more changes. Returns warnings of what came too late.
  base::Strings close();

 private:
  // A runtime has its limits from the start, so new ones take another.
  struct ReplaceableRuntime final : zones::Runtime {
    explicit ReplaceableRuntime(zones::Runtime& first) : current(&first) {}
    zones::StepResult run(const zones::Step& step) override { return current->run(step); }
    std::vector<zones::Layer> layers() const override { return current->layers(); }
    std::optional<base::Owner> owner() const override { return current->owner(); }

    zones::Runtime* current;
    std::unique_ptr<zones::Runtime> replacement;
  };

  SteeringResult take(const SteeringRequest& request, bool from_here);
  policy::RunSettings amended_by(const GivenSettings& flags) const;
  std::unique_ptr<zones::Runtime> runtime_for(const policy::RunSettings& settings) const;

  Journal& journal_;
  Uplink& uplink_;
  base::Path source_;
  policy::RunSettings heeded_;
  ReplaceableRuntime runtime_;
  const std::vector<zones::Layer> layers_;  // that the session's record names
  policy::RunSettings latest_;              // of the socket's thread

  std::mutex mutex_;  // for the next two
  std::optional<policy::RunSettings> unheeded_;
  std::unique_ptr<zones::Runtime> next_runtime_;

  std::optional<SteeringSocket> socket_;  // last, since its thread uses all of the above
};

}  // namespace bulkhead::runner
