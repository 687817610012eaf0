#include "runner/cli/agent_terminal.h"

#include <csignal>
#include <cstdio>

#include "policy/halt.h"
#include "runner/agents/interfaces.h"
#include "runner/cli/attached.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/raw_terminal.h"
#include "runner/cli/screen.h"
#include "runner/cli/terminal.h"

namespace bulkhead::runner {
namespace {

// The zone has no shell to say `fg` to, so an agent that suspended itself would never come back.
std::string without_suspend_key(std::string keys) {
  for (const std::string_view key : {"\x1a", "\x1b[122;5u", "\x1b[122;5:1u", "\x1b[27;5;122~"}) {
    for (std::size_t at = 0; (at = keys.find(key, at)) != std::string::npos;) keys.erase(at, key.size());
  }
  return keys;
}

// Presses Enter at a question that an agent has no setting for. An agent may throw away the keys that come
// just after it has asked, so this tries again until the screen is drawn anew.
class Doorman {
 public:
  explicit Doorman(std::string_view choice) : choice_(choice) {}

  void see(std::string_view piece) {
    if (presses_ > 0) drawn_since_ += piece.size();
    if (choice_.empty() || due_) return;
    seen_ += piece;
    if (seen_.find(choice_) != std::string::npos) due_ = Clock::now() + kPause;
    seen_.erase(0, seen_.size() - std::min(seen_.size(), choice_.size()));
  }

  std::string answer() {
    if (!due_ || Clock::now() < *due_ || presses_ == kMostPresses || drawn_since_ > kRedrawnBytes) return "";
    due_ = Clock::now() + (kPause * ++presses_);
    return "\r";
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPause{50};
  static constexpr int kMostPresses = 12;
  static constexpr std::size_t kRedrawnBytes = 500;

  std::string_view choice_;
  std::string seen_;
  std::optional<Clock::time_point> due_;
  int presses_ = 0;
  std::size_t drawn_since_ = 0;
};

zones::StepResult attend_agent(const policy::RunSettings& settings, zones::Runtime& runtime,
                               zones::Step step) {
  const HeldOutput held;
  const RawTerminal terminal;
  Screen screen(STDERR_FILENO, /*zone_reads_keys=*/true);
  Doorman doorman(find_interface(settings.loop.agent).first_choice);
  describe_terminal(settings.zones.env, step);
  step.input_fd = STDIN_FILENO;
  step.terminal = terminal.for_step();
  step.terminal->typed = [&](std::string_view keys) {
    // Only a shell's own jobs are sure to be sent this when the terminal closes.
    if (keys.empty()) ::kill(::getpid(), SIGHUP);
    return without_suspend_key(std::string(keys));
  };
  step.terminal->answer = [&] { return doorman.answer(); };
  step.output = [&](zones::Stream /*stream*/, std::string_view piece) {
    screen.show(piece);
    doorman.see(piece);
  };
  const zones::StepResult result = runtime.run(step);
  // An agent that was ended leaves the cursor anywhere in what it drew. This is written once the hold is
  // over.
  std::fputs("\r\n\x1b[J", stderr);
  return result;
}

}  // namespace

bool has_terminal_for_agent() {
  return RawTerminal::in_foreground() && is_terminal(STDERR_FILENO);
}

void require_terminal_for_agent(bool detach) {
  if (detach) throw policy::UsageError("--interactive needs this terminal, so it can't go with --detach");
  if (has_terminal_for_agent()) return;
  throw policy::UsageError(
      "--interactive needs a terminal on standard input and standard error; run it in the foreground of one, "
      "or "
      "leave the flag out");
}

Attendant lend_terminal_to_agent(const policy::RunSettings& settings) {
  RawTerminal::catch_resizes();
  // Even under nohup, nobody could leave the agent once its terminal has gone.
  std::signal(SIGHUP, SIG_DFL);
  return [&settings](zones::Runtime& runtime, zones::Step step) {
    return attend_agent(settings, runtime, std::move(step));
  };
}

}  // namespace bulkhead::runner
