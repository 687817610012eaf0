#include "runner/cli/progress_display.h"

#include <cstdio>

#include <fmt/format.h>

#include "runner/cli/gate_prompt.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/run_text.h"
#include "runner/cli/terminal.h"
#include "runner/record/actions.h"

namespace bulkhead::runner {

ProgressDisplay::ProgressDisplay(const policy::RunSettings& settings) : settings_(settings) {
  if (is_terminal(STDERR_FILENO)) animation_ = std::thread([this] { animate(); });
}

ProgressDisplay::~ProgressDisplay() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    clear_live_line();
  }
  closing_.notify_one();
  if (animation_.joinable()) animation_.join();
}

SessionHooks ProgressDisplay::hooks() {
  return {.event = [this](const Event& event) { take(event); },
          .gateway =
              [this](const Gateway* gateway) {
                const std::lock_guard lock(gateway_mutex_);
                gateway_ = gateway;
              },
          .ask =
              [this](const std::string& question) {
                // Held throughout, so that the live line is not drawn over the question.
                const std::lock_guard lock(mutex_);
                clear_live_line();
                return ask_at_terminal(question);
              }};
}

void ProgressDisplay::take(const Event& event) {
  const std::lock_guard lock(mutex_);
  if (const auto* step = event.as<records::StepStarted>()) {
    iteration_ = step->iteration;
    phase_ = step->role;
    phase_started_ = std::chrono::steady_clock::now();
  }
  // The agent shows its own actions, on a screen that is its alone.
  if (agent_has_terminal()) clear_live_line();
  if (agent_has_terminal() && action_in(event)) return;
  if (const std::string line = describe_event(event, Palette(STDERR_FILENO)); !line.empty()) {
    clear_live_line();
    std::fputs((line + "\n").c_str(), stderr);
  }
}

void ProgressDisplay::animate() {
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, std::chrono::milliseconds(250), [this] { return closed_; })) {
    // A detached run has let go of its terminal.
    if (!is_terminal(STDERR_FILENO)) return;
    lock.unlock();
    const std::string traffic = traffic_text();
    lock.lock();
    // Live lines that piled up behind a stopped terminal would crowd out the others.
    if (!closed_ && !agent_has_terminal() && !output_is_behind()) draw_live_line(traffic);
  }
}

std::string ProgressDisplay::traffic_text() {
  const std::lock_guard lock(gateway_mutex_);
  if (gateway_ == nullptr) return "";
  const Traffic traffic = gateway_->traffic();
  std::string text;
  if (!settings_.model.provider.empty())
    text += fmt::format(" | {} of {}", policy::format_usd(traffic.spend.usd),
                        policy::format_usd(settings_.budget.usd));
  for (const auto& refused : traffic.refused)
    text += (&refused == traffic.refused.data() ? " | refused: " : ", ") + refused.host;
  return text;
}

void ProgressDisplay::draw_live_line(const std::string& traffic) {
  const auto elapsed =
      std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - phase_started_);
  std::string line = iteration_ == 0
                         ? "starting"
                         : fmt::format("iteration {}/{}", iteration_, settings_.loop.max_iterations);
  line += " | " + phase_ + (elapsed.count() == 0 ? "" : " " + policy::format_duration(elapsed));
  line += traffic;
  // A line that wrapped could not be drawn over.
  line = base::printable(line.substr(0, terminal_columns(STDERR_FILENO) - 1));
  std::fputs(("\r" + Palette(STDERR_FILENO).dim(line) + "\x1b[K").c_str(), stderr);
  drawn_ = true;
}

void ProgressDisplay::clear_live_line() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace bulkhead::runner
