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

// The settings and the runtime that a session's engine is given. A runtime has its limits from the start, so
// new ones take another.
class Steerable final : public zones::Runtime {
 public:
  Steerable(policy::RunSettings first, std::unique_ptr<zones::Runtime> runtime)
      : settings_(std::move(first)), runtime_(std::move(runtime)) {}

  const policy::RunSettings& settings() const { return settings_; }
  zones::StepResult run(const zones::Step& step) override { return runtime_->run(step); }
  std::vector<zones::Layer> layers() const override { return runtime_->layers(); }
  std::optional<base::Owner> owner() const override { return runtime_->owner(); }

 private:
  friend class Steering;

  policy::RunSettings settings_;
  std::unique_ptr<zones::Runtime> runtime_;
};

// Takes changes while a session runs. The proxy has them at once. The engine needs no lock, since what it was
// given changes only when it calls `heed` itself.
class Steering {
 public:
  // `source` is as for runtime_options. The other arguments must outlast this.
  Steering(Steerable& steered, Journal& journal, Uplink& uplink, base::Path source);

  void heed();
  // Takes no more changes. Returns warnings of what came too late.
  base::Strings close();

 private:
  SteeringResult take(const SteeringRequest& request, bool from_here);
  policy::RunSettings amended_by(const GivenSettings& flags) const;
  std::unique_ptr<zones::Runtime> runtime_for(const policy::RunSettings& settings) const;

  Steerable& steered_;
  Journal& journal_;
  Uplink& uplink_;
  base::Path source_;
  const std::vector<zones::Layer> layers_;  // that the session's record names
  policy::RunSettings latest_;              // of the socket's thread

  std::mutex mutex_;  // for the next two
  std::optional<policy::RunSettings> unheeded_;
  std::unique_ptr<zones::Runtime> next_runtime_;

  std::optional<SteeringSocket> socket_;  // last, since its thread uses all of the above
};

}  // namespace bulkhead::runner
