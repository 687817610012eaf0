#include "runner/cli/progress_display.h"

#include <cstdio>

#include <fmt/format.h>

#include "runner/cli/gate_prompt.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/run_text.h"
#include "runner/cli/terminal.h"
#include "runner/record/actions.h"
#include "runner/session/steering_socket.h"

namespace bulkhead::runner {

ProgressDisplay::ProgressDisplay(policy::RunSettings settings) : settings_(std::move(settings)) {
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
          .ask = [this](const std::string& question) { return ask(question); }};
}

void ProgressDisplay::follow(const RunDir& run) {
  const std::lock_guard lock(mutex_);
  run_ = run;
}

std::optional<GateAnswer> ProgressDisplay::ask(const std::string& question) {
  std::unique_lock lock(mutex_);
  clear_live_line();
  offers_.withdraw();
  at_gate_ = true;
  // Let go, since `steer` may add to the journal meanwhile.
  lock.unlock();
  auto answer = ask_at_terminal(question);
  lock.lock();
  at_gate_ = false;
  return answer;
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
  // What `resume` changes comes before `follow`, and is in the settings that this began with.
  if (const auto* amended = event.as<records::PolicyAmended>(); amended != nullptr && run_)
    settings_ = policy::settings_from_json(policy::public_settings(settings_).patch(amended->patch));
  if (const std::string line = describe_event(event, Palette(STDERR_FILENO)); !line.empty()) say(line);
}

void ProgressDisplay::say(const std::string& line) {
  clear_live_line();
  std::fputs((line + "\n").c_str(), stderr);
}

void ProgressDisplay::animate() {
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, std::chrono::milliseconds(250), [this] { return closed_; })) {
    // A detached run has let go of its terminal.
    if (!is_terminal(STDERR_FILENO)) return;
    lock.unlock();
    const std::optional<Traffic> now = traffic();
    lock.lock();
    // Live lines that piled up behind a stopped terminal would crowd out the others, and a question that has
    // not been shown can't be answered.
    if (closed_ || at_gate_ || agent_has_terminal() || output_is_behind()) continue;
    if (const auto offer = now ? offer_hosts(*now) : std::nullopt) {
      lock.unlock();
      grant(*offer);
      lock.lock();
    } else if (offers_.question().empty()) {
      draw_live_line(now ? traffic_text(*now) : "");
    }
  }
}

std::optional<Traffic> ProgressDisplay::traffic() {
  const std::lock_guard lock(gateway_mutex_);
  return gateway_ == nullptr ? std::nullopt : std::optional(gateway_->traffic());
}

// An open question takes the live line's place, and is drawn again only after another line, so that what is
// being typed stays in sight.
std::optional<HostOffers::Offer> ProgressDisplay::offer_hosts(const Traffic& traffic) {
  if (!run_ || !terminal_gives_lines()) {
    offers_.withdraw();
    return std::nullopt;
  }
  const auto now = HostOffers::Clock::now();
  const Palette palette(STDERR_FILENO);
  if (offers_.question().empty()) {
    for (const std::string& hint : offers_.consider(traffic.refused, settings_.egress, run_->id(), now))
      say(palette.notable(hint));
    if (offers_.question().empty()) return std::nullopt;
    clear_live_line();
    discard_typed_input();
  } else if (const auto line = typed_line()) {
    // The terminal has moved on to the next line.
    drawn_ = false;
    return offers_.answer(*line, now);
  }
  if (!std::exchange(drawn_, true)) std::fputs(palette.notable(offers_.question()).c_str(), stderr);
  return std::nullopt;
}

void ProgressDisplay::grant(const HostOffers::Offer& offer) {
  base::Strings remarks;
  try {
    const auto flags = base::Json::array({base::Json::array({offer.flag, offer.endpoint})});
    remarks = send_steering(*run_, {.flags = GivenSettings::from_json(flags)}).remarks;
  } catch (const std::exception& error) {
    remarks = {std::string("not allowed: ") + error.what()};
  }
  const std::lock_guard lock(mutex_);
  for (const std::string& remark : remarks) say(Palette(STDERR_FILENO).notable(remark));
}

std::string ProgressDisplay::traffic_text(const Traffic& traffic) const {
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
