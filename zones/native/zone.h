#pragma once

#include <optional>

#include "base/channel.h"
#include "zones/apart/command_zone.h"
#include "zones/apart/plans.h"
#include "zones/native/limits.h"
#include "zones/native/watchdog.h"
#include "zones/relay.h"

namespace bulkhead::zones {

// The controller's end of one zone, which runs at most one step. No process of the step outlives it.
class NativeZone {
 public:
  // Asks the launcher for the zone, and does not wait for it.
  NativeZone(const base::Channel& launcher, const ZoneLimits& limits);
  // A zone that a container engine has built around the same init.
  explicit NativeZone(base::Channel init) : channel_(std::move(init)) {}
  NativeZone(const NativeZone&) = delete;
  NativeZone& operator=(const NativeZone&) = delete;
  ~NativeZone();

  // Waits until the zone is built. Returns why it can't take a step, if it can't.
  std::optional<std::string> fault();
  // Sends the step on its way. `owner` is who the zone's user is on the host, if not the caller.
  void start(const StepPlan& plan, Relay& relay, std::optional<base::Owner> owner);
  // Likewise for a step whose commands run in `second`, which must outlive finish().
  void start_apart(const Step& step, PlansApart plans, NativeZone& second, Relay& relay,
                   std::optional<base::Owner> owner);
  // Throws policy::Halt if the zone could not be completed.
  StepResult finish(const Step& step, policy::Duration timeout, Relay& relay, Watchdog& watchdog);

  void show_to(Watchdog& watchdog) const {
    if (proc_) watchdog.watch(proc_.get(), loans_of(scratch_));
  }

 private:
  std::optional<Report> supervise(const Step& step, Watchdog::Clock::time_point deadline, Relay& relay,
                                  Watchdog& watchdog);
  void take_over(const Step& step, Relay& relay, std::vector<base::Fd> fds);
  void hear_commands();
  std::optional<Report> with_commands(std::optional<Report> own);
  void stop(Ending why);
  void kill() noexcept;

  base::Channel channel_;
  base::Fd init_;  // a pidfd
  base::Fd proc_;
  std::vector<base::Fd> scratch_;
  NativeZone* second_ = nullptr;
  std::optional<CommandZone> commands_;
  bool running_ = false;
  std::optional<Ending> stopped_for_;
};

}  // namespace bulkhead::zones
