#include "zones/native/zone.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include <fmt/format.h>

#include "policy/halt.h"

namespace bulkhead::zones {
namespace {

using Clock = Watchdog::Clock;

// Init ends a step itself, so that it can still report. This is how long it has before it is killed.
constexpr std::chrono::seconds kInitGrace(2);
constexpr std::chrono::milliseconds kAnswerInterval(100);

int milliseconds_until(Clock::time_point time) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace

NativeZone::NativeZone(const base::Channel& launcher, const ZoneLimits& limits) {
  auto [ours, theirs] = base::Channel::pair();
  std::vector<int> fds = limits.cgroup_fds();
  fds.insert(fds.begin(), theirs.fd());
  try {
    launcher.send(encode(limits.request()), fds);
  } catch (const std::system_error& error) {
    // A launcher that has gone shows in fault(), as a closed channel.
    if (error.code() != std::errc::broken_pipe) throw;
  }
  channel_ = std::move(ours);
}

NativeZone::~NativeZone() {
  kill();
}

std::optional<std::string> NativeZone::fault() {
  // A ready init sends nothing more until it has a step, so a readable channel is a closed one.
  if (init_) return base::readable(channel_.fd()) ? std::optional("a zone's init was killed") : std::nullopt;
  auto message = channel_.receive(kReportLimit);
  if (!message) return "bulkhead-launcher, or the zone that it was making, was killed";
  const auto report = decode<Report>(message->bytes);
  if (report.kind != Report::Kind::ready) return report.text;
  init_ = std::move(message->fds.at(0));
  // The bridge to another kernel has no file systems to show.
  if (message->fds.size() == 1) return std::nullopt;
  proc_ = std::move(message->fds.at(1));
  std::move(message->fds.begin() + 2, message->fds.end(), std::back_inserter(scratch_));
  return std::nullopt;
}

void NativeZone::start(const StepPlan& plan, Relay& relay, std::optional<base::Owner> owner) {
  running_ = true;
  channel_.send(encode(plan), loans_of(plan.terminal ? std::vector<base::Fd>() : relay.open_pipes(owner)));
}

void NativeZone::start_apart(const Step& step, PlansApart plans, NativeZone& second, Relay& relay,
                             std::optional<base::Owner> owner) {
  second_ = &second;
  running_ = second.running_ = true;
  plans.agent.offered = commands_.emplace(second.channel_, plans.commands, step).offered();
  std::vector<base::Fd> fds = plans.agent.terminal ? std::vector<base::Fd>() : relay.open_pipes(owner);
  std::ranges::move(commands_->take_shared(), std::back_inserter(fds));
  channel_.send(encode(plans.agent), loans_of(fds));
}

// Ends the zone of the commands, and makes one report of the two.
std::optional<Report> NativeZone::with_commands(std::optional<Report> own) {
  const bool ended_first = commands_->ended();
  commands_->close(kInitGrace);
  const std::optional<Report>& theirs = commands_->last_report();
  if (theirs && theirs->kind != Report::Kind::failed) second_->running_ = false;
  second_->kill();
  if (ended_first && (!theirs || !own)) return theirs;
  if (!own || !theirs) return own;
  own->network_attempts += theirs->network_attempts;
  own->leftovers += theirs->leftovers;
  if (ended_first) std::tie(own->kind, own->text) = std::tie(theirs->kind, theirs->text);
  return own;
}

StepResult NativeZone::finish(const Step& step, policy::Duration timeout, Relay& relay, Watchdog& watchdog) {
  auto reported = supervise(step, Clock::now() + timeout + kInitGrace, relay, watchdog);
  // After a report only init is left, and nobody need wait while it takes the namespaces down.
  if (reported && reported->kind != Report::Kind::failed) running_ = false;
  kill();
  if (commands_) reported = with_commands(std::move(reported));
  relay.drain();

  const Report report = reported.value_or(Report{.kind = Report::Kind::ended, .status = 128 + SIGKILL});
  auto ending = stopped_for_;
  if (!ending && report.kind == Report::Kind::timed_out) ending = Ending::timed_out;
  if (!ending && report.kind == Report::Kind::out_of_memory) ending = Ending::out_of_memory;
  if (!ending) ending = watchdog.limit_met(report);
  if (!ending && report.kind == Report::Kind::service_failed) ending = Ending::service_failed;
  // Without a report the command has no status, and a made-up one would pass for a red check.
  if (!ending && !reported) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       "the zone was killed from outside before its step ended");
  }
  if (!ending && report.kind == Report::Kind::failed) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable, "can't start a zone: " + report.text);
  }

  StepResult result{ending.value_or(Ending::exited), report.status, "", report.network_attempts};
  if (ending == Ending::timed_out) {
    result.explanation =
        fmt::format("timed out after {}; --step-timeout allows more", policy::format_duration(timeout));
  } else if (ending == Ending::cancelled) {
    result.explanation = "was cancelled";
  } else if (ending == Ending::service_failed) {
    result.explanation = "did not start, as " + report.text;
  } else if (ending) {
    result.explanation = watchdog.explain(*ending);
  }
  // Whoever looks only at the status must not take a step that was cut short for a success.
  if (ending && result.status == 0) result.status = 128 + SIGKILL;
  return result;
}

// Nothing if init died, or has to be killed, without a last report.
std::optional<Report> NativeZone::supervise(const Step& step, Clock::time_point deadline, Relay& relay,
                                            Watchdog& watchdog) {
  for (;;) {
    std::vector<pollfd> all = relay.watched();
    all.insert(all.end(), {{commands_ ? commands_->fd() : -1, POLLIN},
                           {channel_.fd(), POLLIN},
                           {stopped_for_ ? -1 : step.cancel_fd, POLLIN}});
    const pollfd& init = all[all.size() - 2];
    const pollfd& cancel = all.back();
    auto wake = stopped_for_ ? deadline : std::min(deadline, watchdog.next_check());
    if (step.terminal && step.terminal->answer) wake = std::min(wake, Clock::now() + kAnswerInterval);
    const int wait_ms = milliseconds_until(wake);
    base::checked("poll", [&] { return ::poll(all.data(), all.size(), wait_ms); });

    if (all[all.size() - 3].revents != 0) hear_commands();
    if (init.revents != 0) {
      auto message = channel_.receive(kReportLimit);
      if (!message) return std::nullopt;
      if (auto report = decode<Report>(message->bytes); report.kind != Report::Kind::confined) return report;
      if (!stopped_for_) take_over(step, relay, std::move(message->fds));
    } else if (Clock::now() >= deadline) {
      stop(Ending::timed_out);
      return std::nullopt;
    }
    if (!stopped_for_) {
      if (const auto why = cancel.revents != 0 ? Ending::cancelled : watchdog.check()) {
        stop(*why);
        deadline = Clock::now() + kInitGrace;
      }
    }
    relay.service(all);
  }
}

void NativeZone::take_over(const Step& step, Relay& relay, std::vector<base::Fd> fds) {
  const std::vector<base::Fd> listener = take_last(fds, commands_ ? 1 : 0);
  if (step.terminal) {
    relay.adopt_terminal(std::move(fds.at(fds.size() - 1)));
    fds.pop_back();
  }
  if (step.egress) step.egress->serve(std::move(fds));
  if (!commands_) return channel_.send("");
  if (!commands_->ended()) commands_->open(listener.front());
}

void NativeZone::hear_commands() {
  const bool agent_may_start = commands_->hear();
  if (agent_may_start && !stopped_for_) channel_.send("");
  // The agent can do nothing without its commands. Their last report says why they ended.
  if (commands_->ended()) ::shutdown(channel_.fd(), SHUT_WR);
}

void NativeZone::stop(Ending why) {
  if (!stopped_for_) stopped_for_ = why;
  ::shutdown(channel_.fd(), SHUT_WR);
}

// Waiting for init is waiting for the whole zone: the kernel lets it die only after all the zone's processes.
void NativeZone::kill() noexcept {
  if (!std::exchange(running_, false)) return;
  ::syscall(SYS_pidfd_send_signal, init_.get(), SIGKILL, nullptr, 0);
  for (pollfd dead{init_.get(), POLLIN}; ::poll(&dead, 1, -1) == -1 && errno == EINTR;) {
  }
}

}  // namespace bulkhead::zones
