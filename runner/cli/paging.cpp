#include "runner/cli/paging.h"

#include "base/json.h"
#include "runner/outlets/escalation.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {

void page_someone(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings) {
  Escalation sent;
  amend_halted_run(run, [&](Journal& journal) { sent = escalate(journal, settings); });
  call.result()["escalation"] = status_of(run).to_json()["escalation"];
  call.result()["packet"] = sent.packet;
  if (settings.channel == "stdout") call.print(base::printable(base::to_text(sent.packet, 2)) + "\n");
  tell("Escalated to " + sent.ref + ". To acknowledge: bulkhead ack " + run.id());
}

void escalate_failure(Invocation& call, const RunDir& run, const policy::EscalationSettings& settings) {
  if (settings.channel.empty()) return;
  const RunStatus status = status_of(run);
  if (status.succeeded() || status.halt_reason == policy::HaltReason::interrupted ||
      status.halt_reason == policy::HaltReason::ended_unchecked || status.is_paged())
    return;
  try {
    page_someone(call, run, settings);
  } catch (const std::exception& error) {
    call.error(std::string(error.what()) + "; `bulkhead escalate " + run.id() + "` tries again");
  }
}

void require_acknowledged(Invocation& call, const RunStatus& status) {
  if (!status.is_paged() || !status.escalation->blocks_resume) return;
  call.result() = status.to_json();
  throw policy::Halt(policy::HaltReason::escalation_pending,
                     "the run was escalated, and waits for `bulkhead ack " + status.run_id + "`");
}

}  // namespace bulkhead::runner
