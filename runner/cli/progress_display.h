#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "runner/session/session.h"

namespace bulkhead::runner {

// Follows a session on standard error: a line for each step and action and, at a terminal, a live one beneath
// them.
class ProgressDisplay {
 public:
  // `settings` must outlast the display.
  explicit ProgressDisplay(const policy::RunSettings& settings);
  ~ProgressDisplay();

  SessionHooks hooks();

 private:
  void take(const Event& event);
  bool agent_has_terminal() const { return settings_.loop.interactive && phase_ == "agent"; }
  void animate();
  std::string traffic_text();
  void draw_live_line(const std::string& traffic);
  void clear_live_line();

  const policy::RunSettings& settings_;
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
