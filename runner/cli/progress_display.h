#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "runner/cli/host_offers.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

// Follows a session on standard error: a line for each step and action and, at a terminal, a live one beneath
// them. There it also asks whether to allow a host that was refused.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(policy::RunSettings settings);
  ~ProgressDisplay();

  SessionHooks hooks();
  // Once the run is on record, and so can be steered.
  void follow(const RunDir& run);

 private:
  void take(const Event& event);
  bool agent_has_terminal() const { return settings_.loop.interactive && phase_ == "agent"; }
  void animate();
  std::optional<GateAnswer> ask(const std::string& question);
  std::optional<Traffic> traffic();
  std::optional<HostOffers::Offer> offer_hosts(const Traffic& traffic);
  void grant(const HostOffers::Offer& offer);
  void say(const std::string& line);
  std::string traffic_text(const Traffic& traffic) const;
  void draw_live_line(const std::string& traffic);
  void clear_live_line();

  policy::RunSettings settings_;  // follows the journal's amendments
  std::optional<RunDir> run_;
  HostOffers offers_;
  bool at_gate_ = false;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
  bool drawn_ = false;
  // Never held with the other: the proxy may be waiting for a tool call's line to be printed.
  std::mutex gateway_mutex_;
  const Gateway* gateway_ = nullptr;
  int iteration_ = 0;
  std::string phase_ = "cloning";
  std::chrono::steady_clock::time_point phase_started_ = std::chrono::steady_clock::now();
  std::thread animation_;
};

}  // namespace bulkhead::runner
