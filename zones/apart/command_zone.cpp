#include "zones/apart/command_zone.h"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "policy/halt.h"

namespace bulkhead::zones {

CommandZone::CommandZone(const base::Channel& init, const StepPlan& plan, const Step& step)
    : init_(init), step_(step) {
  init_.send(encode(plan));
  auto message = init_.receive(kReportLimit);
  Report report = message ? decode<Report>(message->bytes) : Report{.text = "its init was killed"};
  if (report.kind != Report::Kind::confined) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       "can't start a zone for the agent's commands: " + report.text);
  }
  offered_ = std::move(report.argv);
  sockets_ = std::move(message->fds);
  shared_ = take_last(sockets_, plan.shared.size());
}

void CommandZone::open(const base::Fd& listener) {
  if (step_.apart->egress) step_.apart->egress->serve(std::move(sockets_));
  init_.send("", std::array{listener.get()});
}

bool CommandZone::hear() {
  const auto message = init_.receive(kReportLimit);
  ended_ = !message;
  if (ended_) return false;
  Report report = decode<Report>(message->bytes);
  if (report.kind == Report::Kind::serving) return true;
  if (report.kind == Report::Kind::command_started) {
    const CommandEvent& command = running_[report.number] = {.number = report.number,
                                                             .argv = std::move(report.argv),
                                                             .cwd = std::move(report.text),
                                                             .started = std::chrono::system_clock::now()};
    if (step_.on_command) step_.on_command(command);
  } else if (report.kind == Report::Kind::command_ended) {
    if (auto command = running_.extract(report.number))
      tell_of_end(command.mapped(), report.status, report.took);
  } else {
    ended_ = true;
    last_report_ = std::move(report);
  }
  return false;
}

void CommandZone::close(std::chrono::milliseconds grace) {
  ::shutdown(init_.fd(), SHUT_WR);
  while (!ended_ && base::readable(init_.fd(), static_cast<int>(grace.count()))) hear();
  for (auto& [number, command] : std::exchange(running_, {})) {
    tell_of_end(command, 128 + SIGKILL,
                std::chrono::round<policy::Duration>(std::chrono::system_clock::now() - command.started));
  }
}

void CommandZone::tell_of_end(CommandEvent& command, int status, policy::Duration took) const {
  command.status = status;
  command.took = took;
  if (step_.on_command) step_.on_command(command);
}

}  // namespace bulkhead::zones
