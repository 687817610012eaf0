// `approve`, `reject`, `ack` and `escalate`: what passes between a halted run and a person.

#include "base/user.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/paging.h"
#include "runner/cli/run_choice.h"
#include "runner/session/halting.h"
#include "runner/session/session.h"

namespace bulkhead::runner {
namespace {

struct Reviewer {
  std::string run_id;
  std::string name = base::user_name();
  std::string note;

  void declare(Invocation& call) {
    add_run_argument(call, run_id);
    call.option("--reviewer", "NAME", set_text(name), "Who you are (your user name)");
    call.option("--note", "TEXT", note, "Goes into the receipt");
  }

  void answer(Journal& journal, bool approved) const {
    const RunState& run = journal.state();
    journal.log(records::GateAnswered{run.gate->gate, approved, name, ::getuid(), note, run.commit});
  }
};

int report_answer(Invocation& call, const RunDir& run) {
  const RunStatus status = status_of(run);
  call.result() = status.to_json();
  const std::string next = status.is_paged() ? "ack " : "resume ";
  call.print("Recorded and signed." + (status.can_resume() ? " To go on: bulkhead " + next + run.id() : "") +
             "\n");
  return 0;
}

int answer_gate(Invocation& call, bool approved) {
  Reviewer reviewer;
  std::string number;
  reviewer.declare(call);
  call.option("--gate", "N", set_text(number),
              "Refuse unless this gate waits: `gate.gate` in `status --json`");
  call.parse();
  const RunDir run = choose_run(reviewer.run_id);
  amend_halted_run(run, [&](Journal& journal) {
    if (!journal.state().gate) throw policy::UsageError("run " + run.id() + " is not waiting at a gate");
    if (!number.empty() && number != std::to_string(journal.state().gate->gate)) {
      throw policy::UsageError("run " + run.id() + " waits at another gate now; `bulkhead status " +
                               run.id() + "` shows its question");
    }
    reviewer.answer(journal, approved);
  });
  return report_answer(call, run);
}

}  // namespace

int approve_command(Invocation& call) {
  call.examples("  bulkhead diff && bulkhead approve --note \"Read the migration\"\n");
  return answer_gate(call, true);
}

int reject_command(Invocation& call) {
  call.examples("  bulkhead reject --note \"It drops a column\"\n");
  return answer_gate(call, false);
}

int ack_command(Invocation& call) {
  Reviewer reviewer;
  std::string through;
  reviewer.declare(call);
  call.option("--through", "COMMIT", through,
              "The commit that you read; refused unless it is the run's latest");
  call.examples("  bulkhead diff && bulkhead ack --reviewer ana\n");
  call.parse();

  const RunDir run = choose_run(reviewer.run_id);
  amend_halted_run(run, [&](Journal& journal) {
    const std::string latest = journal.state().commit;
    if (!latest.starts_with(through)) {
      throw policy::UsageError("the run's latest commit is " + latest + "; read up to it, then acknowledge");
    }
    const auto& gate = journal.state().gate;
    if (gate && gate->waiting == policy::HaltReason::comprehension_debt_exceeded)
      reviewer.answer(journal, true);
    journal.log(records::Acknowledged{reviewer.name, ::getuid(), reviewer.note, latest});
  });
  return report_answer(call, run);
}

int escalate_command(Invocation& call) {
  std::string id;
  std::string channel;
  add_run_argument(call, id);
  call.option("--channel", "CHANNEL", channel,
              "file, stdout, github_issue or slack (the run's own, or file)");
  call.examples("  bulkhead escalate\n  bulkhead escalate fix-parser --channel slack\n");
  call.parse();

  const RunDir run = choose_run(id);
  policy::EscalationSettings settings = stored_settings(run).oversight.escalation;
  if (!channel.empty() || settings.channel.empty()) settings.channel = channel.empty() ? "file" : channel;
  call.result()["run_id"] = run.id();
  page_someone(call, run, settings);
  return 0;
}

}  // namespace bulkhead::runner
