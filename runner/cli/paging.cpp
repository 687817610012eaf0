#include "runner/cli/paging.h"

#include "base/json.h"
#include "runner/engine/summary.h"
#include "runner/oversight/escalation.h"

namespace bulkhead::runner {

void page_someone(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings) {
  const base::Json sent = escalate(run, settings);
  call.result()["escalation"] = load_json(run.summary())["escalation"];
  call.result()["packet"] = sent["packet"];
  if (settings.channel == "stdout") call.print(base::printable(base::to_text(sent["packet"], 2)) + "\n");
  tell("Escalated to " + sent["ref"].get<std::string>() + ". To acknowledge: bulkhead ack " + run.id());
}

void escalate_failure(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings) {
  const base::Json& summary = call.result();
  const bool wanted = succeeded(summary) || halt_reason(summary) == policy::HaltReason::interrupted;
  if (settings.channel.empty() || wanted || is_paged(summary)) return;
  try {
    page_someone(call, run, settings);
  } catch (const std::exception& error) {
    call.error(std::string(error.what()) + "; `bulkhead escalate " + run.id() + "` tries again");
  }
}

void require_acknowledged(Invocation& call, const base::Json& summary) {
  if (!is_paged(summary) || summary["escalation"]["blocks_resume"] == false) return;
  call.result() = summary;
  throw policy::Halt(
      policy::HaltReason::escalation_pending,
      "the run was escalated, and waits for `bulkhead ack " + summary["run_id"].get<std::string>() + "`");
}

}  // namespace bulkhead::runner
