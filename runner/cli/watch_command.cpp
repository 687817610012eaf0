#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/session/session.h"
#include "runner/session/watchdog.h"

namespace bulkhead::runner {

int watch_command(Invocation& call) {
  std::string id;
  std::optional<policy::Duration> timeout;
  bool once = false;
  bool leave_crashed = false;
  const auto set_timeout = [&](const std::string& text) {
    timeout = duration_value(base::parse_number<unsigned>(text) ? text + "s" : text);
  };
  add_run_argument(call, id);
  call.option("--stall-timeout", "10m", set_timeout,
              "How long the run may be silent (the run's own limit, or 10m)");
  call.flag("--once", once, "Look once, as from cron, rather than until the run halts");
  call.flag("--leave-crashed", leave_crashed, "Record no halt for a run whose controller has died");
  call.examples("  bulkhead watch --stall-timeout 20m\n  bulkhead watch fix-parser --once\n");
  call.parse();

  const RunDir run = choose_run(id);
  if (!timeout) timeout = stored_settings(run).oversight.stall_timeout.value_or(std::chrono::minutes(10));
  const bool stale = goes_stale(run, *timeout, once);
  if (stale || (!leave_crashed && status_of(run).phase == Phase::crashed)) stop_stale_run(run);

  const RunStatus status = show_status(call, run);
  if (status.halt_reason != policy::HaltReason::heartbeat_stale) return 0;
  call.note_error(status.message);
  return policy::exit_status(policy::HaltReason::heartbeat_stale);
}

}  // namespace bulkhead::runner
