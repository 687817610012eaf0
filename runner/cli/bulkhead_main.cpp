#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "base/interrupts.h"
#include "base/json.h"
#include "base/system.h"
#include "policy/halt.h"
#include "runner/cli/commands.h"

namespace bulkhead::runner {
namespace {

struct Command {
  std::string_view name;
  int (*run)(Invocation&);
  std::string_view summary;
};

const std::vector<Command> kCommands{
    // Running
    {"demo", demo_command, "Watch a whole run on a sample; needs no key or network"},
    {"run", run_command, "Drive an agent until a check passes"},
    {"isolate", isolate_command, "Show how a run would be isolated, and start it on request"},
    {"resume", resume_command, "Go on with a run that stopped"},
    {"stop", stop_command, "Interrupt a run"},
    {"approve", approve_command, "Say yes at the gate where a run waits"},
    {"reject", reject_command, "Say no there"},
    {"ack", ack_command, "Sign that you have read a run's changes or its escalation"},
    {"escalate", escalate_command, "Page a person about a halted run"},
    {"watch", watch_command, "Stop a run that shows no sign of life"},

    // Loop files
    {"init", init_command, "Write a loop.yml for this repository"},
    {"validate", validate_command, "Check a loop file, and show how it is understood"},
    {"trust", trust_command, "Grant the hosts, images and budget that a loop file requests"},
    {"schema", schema_command, "Print the JSON Schema of loop.yml, for an editor"},
    {"compile", compile_command, "Write a launcher, skill, guide or timer for a LoopSpec file"},

    // Looking at runs
    {"list", list_command, "Show this repository's runs"},
    {"status", status_command, "Show where a run stands"},
    {"logs", logs_command, "Show what a run's steps printed"},
    {"explain-halt", explain_halt_command, "Say whether a run that stopped is worth going on with"},
    {"diff", diff_command, "Show a run's result as a patch"},
    {"inspect-cost", inspect_cost_command, "Show what each iteration cost"},
    {"promote", promote_command, "Fetch a run's result as a new branch"},
    {"gc", gc_command, "Free the space of old runs"},

    // Reviewing
    {"verify", verify_command, "Check a run's receipt and logs, offline"},
    {"report", report_command, "Show one run to a reviewer: in the terminal, as Markdown or as a page"},
    {"audit", audit_command, "Verify many runs, and list what deserves a look"},
    {"replay", replay_command, "Check a run's verdict again on a clean checkout; needs no agent or key"},
    {"reexecute", reexecute_command, "Run a whole loop again several times, and compare how they end"},
    {"attest", attest_command, "Countersign a receipt that you have reviewed"},
    {"export", export_command, "Write a run's receipt, logs and patch to a portable folder"},
    {"key", key_command, "Print the public key that checks your receipts"},

    // Preparing
    {"probe-check", probe_check_command, "Measure how far a check can be relied on"},
    {"build-context", build_context_command, "Show what an agent would be told of a failure"},

    // This host
    {"exec", exec_command, "Run one command in one zone"},
    {"doctor", doctor_command, "Test this host's isolation in real zones"},
};

std::string overview() {
  std::string text =
      "bulkhead runs an untrusted coding agent in a bounded, audited loop.\n\n"
      "Usage: bulkhead COMMAND [OPTIONS]\n\n";
  for (const auto& command : kCommands) text += fmt::format("  {:<14} {}\n", command.name, command.summary);
  return text +
         "\nExamples:\n"
         "  bulkhead demo\n"
         "  bulkhead run --agent claude-code --prompt \"Fix the failing test\" --check \"npm test\"\n"
         "  bulkhead run --help\n";
}

int dispatch(Invocation& call, const std::string& name, const Command* command) {
  if (command != nullptr) return command->run(call);
  if (name == "--help" || name == "-h" || name == "help") {
    call.print(overview());
  } else if (name == "--version") {
    call.print(fmt::format("bulkhead {}\n", base::version()));
  } else if (name.empty()) {
    throw policy::UsageError("name a command\n\n" + overview());
  } else {
    throw policy::UsageError("there is no command `" + name + "`; `bulkhead --help` lists them");
  }
  return 0;
}

int halted(Invocation& call, policy::HaltReason reason, const std::string& message) {
  call.error(message);
  call.result()["halt_reason"] = policy::name(reason);
  return policy::exit_status(reason);
}

int run_command_line(base::Strings words) {
  // --json may come before the command, as it may after it.
  if (words.size() > 1 && words[0] == "--json") std::swap(words[0], words[1]);
  const std::string name = words.empty() ? "" : words[0];
  if (!words.empty() && name != "--json") words.erase(words.begin());
  const auto found = std::ranges::find(kCommands, name, &Command::name);
  const Command* command = found == kCommands.end() ? nullptr : &*found;

  Invocation call(name, command == nullptr ? "" : command->summary, std::move(words));
  int status = 0;
  try {
    status = dispatch(call, name, command);
  } catch (const Invocation::HelpShown&) {
    return 0;
  } catch (const policy::UsageError& error) {
    call.error(error.what());
    status = policy::UsageError::kExitStatus;
  } catch (const policy::Halt& halt) {
    status = halted(call, halt.reason(), halt.what());
  } catch (const base::Interrupted& signal) {
    halted(call, policy::HaltReason::interrupted, signal.what());
    status = signal.exit_status();
  } catch (const std::exception& error) {
    status = halted(call, policy::HaltReason::internal_error, error.what());
  }
  call.finish(status);
  return status;
}

}  // namespace
}  // namespace bulkhead::runner

int main(int argc, char** argv) {
  try {
    // The provider's key is in this process's environment.
    bulkhead::base::make_undumpable();
    std::signal(SIGPIPE, SIG_IGN);
    // A standard stream that was closed must not come to mean one of bulkhead's own descriptors.
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      if (::fcntl(fd, F_GETFD) == -1) bulkhead::base::open_file("/dev/null", O_RDWR).release();
    }
    return bulkhead::runner::run_command_line({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    bulkhead::runner::tell(std::string("bulkhead: ") + error.what());
    return bulkhead::policy::exit_status(bulkhead::policy::HaltReason::internal_error);
  }
}
