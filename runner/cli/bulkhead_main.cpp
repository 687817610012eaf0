#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "base/interrupts.h"
#include "base/json.h"
#include "base/system.h"
#include "policy/halt.h"
#include "runner/cli/command_table.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/race_command.h"
#include "runner/cli/surroundings.h"

namespace bulkhead::runner {
namespace {

// In the order in which a newcomer needs them.
constexpr std::array kUsualCommands{"demo", "init",   "run",     "status",  "logs",   "resume",
                                    "diff", "report", "approve", "promote", "verify", "doctor"};

std::string overview(bool whole) {
  std::string text =
      "bulkhead runs an untrusted coding agent in a bounded, audited loop.\n\n"
      "Usage: bulkhead COMMAND [OPTIONS]\n";
  const auto list = [&](const Command& command) {
    text += fmt::format("  {:<14} {}\n", command.name, command.summary);
  };
  if (whole) {
    for (const auto& [heading, commands] : command_groups()) {
      text += fmt::format("\n{}:\n", heading);
      std::ranges::for_each(commands, list);
    }
  } else {
    text += "\nCommands:\n";
    for (const char* name : kUsualCommands) list(*find_command(name));
    text += "\n`bulkhead --help-all` lists the rest.\n";
  }
  return text +
         "\nExamples:\n"
         "  bulkhead demo\n"
         "  bulkhead run --agent claude-code --prompt \"Fix the failing test\" --check \"npm test\"\n"
         "  bulkhead run --help\n";
}

int dispatch(Invocation& call, const std::string& name, const Command* command) {
  if (command != nullptr) return command->run(call);
  if (name == kCrewCommand) return crew_member_command(call);
  if (name == "--help" || name == "-h" || name == "help" || name == "--help-all") {
    call.print(overview(name == "--help-all"));
  } else if (name == "--version") {
    call.print(fmt::format("bulkhead {}\n", base::version()));
  } else if (name.empty()) {
    throw policy::UsageError("name a command\n\n" + overview(false));
  } else {
    throw policy::UsageError("there is no command `" + name + "`; `bulkhead --help-all` lists them");
  }
  return 0;
}

int halted(Invocation& call, policy::HaltReason reason, const std::string& message) {
  call.error(message);
  call.result()["halt_reason"] = policy::name(reason);
  return policy::exit_status(reason);
}

int failed(Invocation& call, const std::exception& error) {
  std::error_code removed;
  if (std::filesystem::current_path(removed).empty()) {
    return halted(
        call, policy::HaltReason::workspace_invalid,
        std::string("the current folder is gone (") + error.what() + "); change to one that exists");
  }
  return halted(call, policy::HaltReason::internal_error, error.what());
}

int run_command_line(base::Strings words) {
  // --json may come before the command, as it may after it.
  if (words.size() > 1 && words[0] == "--json") std::swap(words[0], words[1]);
  if (words.size() == 2 && words[0] == "help" && find_command(words[1]) != nullptr)
    words = {words[1], "--help"};
  const std::string name = words.empty() ? "" : words[0];
  if (!words.empty() && name != "--json") words.erase(words.begin());
  const Command* command = find_command(name);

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
    stop_waiting_for_readers();
    halted(call, policy::HaltReason::interrupted, signal.what());
    status = signal.exit_status();
  } catch (const std::exception& error) {
    status = failed(call, error);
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
    bulkhead::runner::normalise_surroundings();
    return bulkhead::runner::run_command_line({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    bulkhead::runner::tell(std::string("bulkhead: ") + error.what());
    bulkhead::runner::flush_queued_output();
    return bulkhead::policy::exit_status(bulkhead::policy::HaltReason::internal_error);
  }
}
