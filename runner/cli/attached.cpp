#include "runner/cli/attached.h"

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "base/json.h"
#include "policy/halt.h"
#include "runner/cli/raw_terminal.h"
#include "runner/cli/screen.h"
#include "runner/cli/terminal.h"

namespace bulkhead::runner {
namespace {

constexpr int kAttachedTimedOut = 124;
constexpr int kAttachedFailed = 125;

}  // namespace

// A pty merges the two output streams, so it is used only when both lead to the terminal anyway.
bool attaches_terminal(bool json) {
  return !json && RawTerminal::in_foreground() && ::isatty(STDOUT_FILENO) != 0 &&
         ::isatty(STDERR_FILENO) != 0;
}

void describe_terminal(const base::Strings& env, zones::Step& step) {
  for (const std::string name : {"TERM", "COLORTERM"}) {
    const auto sets_it = [&](const std::string& setting) { return setting.starts_with(name + "="); };
    const auto value = base::env(name);
    if (value && std::ranges::none_of(env, sets_it)) step.env.emplace(name, *value);
  }
}

zones::StepResult run_attached(zones::Runtime& runtime, zones::Step step, const Attachment& how) {
  if (::isatty(STDIN_FILENO) == 0 || RawTerminal::in_foreground()) step.input_fd = STDIN_FILENO;
  std::optional<RawTerminal> terminal;
  if (attaches_terminal(how.json)) {
    step.terminal = terminal.emplace().for_step();
    describe_terminal(how.env, step);
  }
  const std::array fds{how.json ? STDERR_FILENO : STDOUT_FILENO, STDERR_FILENO};
  std::array<std::optional<Screen>, 2> screens;
  for (std::size_t at = 0; at < fds.size(); ++at) {
    if (how.filtered && ::isatty(fds.at(at)) != 0) screens.at(at).emplace(fds.at(at), terminal.has_value());
  }
  step.output = [&](zones::Stream stream, std::string_view bytes) {
    const auto at = static_cast<std::size_t>(stream);
    if (screens.at(at)) return screens.at(at)->show(bytes);
    if (!write_to_caller(fds.at(at), bytes)) throw base::Interrupted(SIGPIPE);
  };
  return runtime.run(step);
}

int exit_status_of_attached(Invocation& call, const std::function<zones::StepResult()>& run) {
  base::catch_interrupts();
  try {
    const zones::StepResult result = run();
    base::throw_if_interrupted();
    call.result()["exit_status"] = result.status;
    call.result()["network_attempts"] = result.network_attempts;
    if (result.ending != zones::Ending::exited) call.error("the command " + result.explanation);
    if (result.ending == zones::Ending::timed_out) return kAttachedTimedOut;
    return result.ending == zones::Ending::service_failed ? kAttachedFailed : result.status;
  } catch (const base::Interrupted& signal) {
    return signal.exit_status();
  } catch (const policy::Halt& halt) {
    call.result()["halt_reason"] = policy::name(halt.reason());
    call.error(fmt::format("{}: {}", policy::name(halt.reason()), halt.what()));
  } catch (const std::exception& error) {
    call.error(error.what());
  }
  return kAttachedFailed;
}

}  // namespace bulkhead::runner
