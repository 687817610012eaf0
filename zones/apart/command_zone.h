#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "base/channel.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// The controller's talk with the init of the zone where a step's commands run.
class CommandZone {
 public:
  // Sends the plan and waits until the zone is confined. Throws policy::Halt if it can't be.
  CommandZone(const base::Channel& init, const StepPlan& plan, const Step& step);

  const base::Strings& offered() const { return offered_; }
  // The mounts of StepPlan::shared.
  std::vector<base::Fd> take_shared() { return std::move(shared_); }
  // Has its sockets served, and lets it start its services and accept at the agent's listener.
  void open(const base::Fd& listener);

  // Readable when hear() has something to do; -1 once the zone has ended.
  int fd() const { return ended_ ? -1 : init_.fd(); }
  // Takes one report. True if it says that the agent may start.
  bool hear();
  bool ended() const { return ended_; }
  // Nothing if init died without one.
  const std::optional<Report>& last_report() const { return last_report_; }
  // Ends the zone, and waits so long for its last report.
  void close(std::chrono::milliseconds grace);

 private:
  void tell_of_end(CommandEvent& command, int status, policy::Duration took) const;

  const base::Channel& init_;
  const Step& step_;
  base::Strings offered_;
  std::vector<base::Fd> sockets_;
  std::vector<base::Fd> shared_;
  std::map<std::uint64_t, CommandEvent> running_;
  bool ended_ = false;
  std::optional<Report> last_report_;
};

}  // namespace bulkhead::zones
