#include "runner/cli/command_table.h"

#include <algorithm>

#include "runner/cli/commands.h"

namespace bulkhead::runner {

const std::vector<CommandGroup>& command_groups() {
  static const std::vector<CommandGroup> groups{
      {"Running",
       {
           {"demo", demo_command, "Watch a whole run on a sample; needs no key or network"},
           {"run", run_command, "Drive an agent until a check passes"},
           {"isolate", isolate_command, "Show how a run would be isolated, and start it on request"},
           {"resume", resume_command, "Go on with a run that stopped"},
           {"steer", steer_command, "Change a live run's hosts, budget or limits, or send a note"},
           {"stop", stop_command, "Interrupt a run"},
           {"approve", approve_command, "Say yes at the gate where a run waits"},
           {"reject", reject_command, "Say no there"},
           {"ack", ack_command, "Sign that you have read a run's changes or its escalation"},
           {"escalate", escalate_command, "Page a person about a halted run"},
           {"watch", watch_command, "Stop a run that shows no sign of life"},
       }},
      {"Loop files",
       {
           {"init", init_command, "Write a loop.yml for this repository"},
           {"validate", validate_command, "Check a loop file, and show how it is understood"},
           {"trust", trust_command, "Grant what a loop file requests, such as hosts and presets"},
           {"schema", schema_command, "Print the JSON Schema of loop.yml, for an editor"},
           {"compile", compile_command,
            "Write a launcher, skill, timer or workflow for a LoopSpec or LoopFlow file"},
       }},
      {"Looking at runs",
       {
           {"list", list_command, "Show this repository's runs"},
           {"status", status_command, "Show where a run stands"},
           {"logs", logs_command, "Show what a run's steps printed"},
           {"explain-halt", explain_halt_command, "Say whether a run that stopped is worth going on with"},
           {"diff", diff_command, "Show a run's result as a patch"},
           {"shell", shell_command, "Open a shell, or run a command, on a copy of a run's work"},
           {"inspect-cost", inspect_cost_command, "Show what each iteration cost"},
           {"promote", promote_command, "Fetch a run's result as a new branch"},
           {"gc", gc_command, "Free the space of old runs"},
       }},
      {"Reviewing",
       {
           {"verify", verify_command, "Check a run's receipt and logs, offline"},
           {"report", report_command,
            "Show one run to a reviewer: in the terminal, as Markdown or as a page"},
           {"audit", audit_command, "Verify many runs, and list what deserves a look"},
           {"replay", replay_command,
            "Check a run's verdict again on a clean checkout; needs no agent or key"},
           {"reexecute", reexecute_command, "Run a whole loop again several times, and compare how they end"},
           {"attest", attest_command, "Countersign a receipt that you have reviewed"},
           {"export", export_command, "Write a run's receipt, logs and patch to a portable folder"},
           {"key", key_command, "Print the public key that checks your receipts"},
       }},
      {"Preparing",
       {
           {"probe-check", probe_check_command, "Measure how far a check can be relied on"},
           {"build-context", build_context_command, "Show what an agent would be told of a failure"},
       }},
      {"Kubernetes",
       {
           {"fleet", fleet_command, "Write a Job that runs one loop on many repositories"},
           {"fleet-pod", fleet_pod_command, "Run one of them; the command of that Job's pods"},
           {"fleet-seccomp", fleet_seccomp_command, "Print a seccomp profile for those pods"},
       }},
      {"This host",
       {
           {"exec", exec_command, "Run one command in one zone"},
           {"doctor", doctor_command, "Test this host's isolation in real zones"},
       }},
  };
  return groups;
}

const Command* find_command(std::string_view name) {
  for (const auto& group : command_groups()) {
    const auto found = std::ranges::find(group.commands, name, &Command::name);
    if (found != group.commands.end()) return &*found;
  }
  return nullptr;
}

}  // namespace bulkhead::runner
