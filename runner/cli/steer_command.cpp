#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_flags.h"
#include "runner/host/admission.h"
#include "runner/session/setting_layers.h"
#include "runner/session/steering.h"

namespace bulkhead::runner {

int steer_command(Invocation& call) {
  std::string id;
  SteeringRequest request;
  add_run_argument(call, id);
  call.option("--note", "TEXT", request.note, "Add this to the agent's next prompt");
  // All of `resume`'s, so that one which a live run can't take is refused with the remedy.
  add_setting_flags(call, request.flags,
                    [](const policy::Setting& setting) { return setting.is(policy::kResumable); });
  call.examples(
      "  bulkhead steer --egress-allow docs.example.com\n"
      "  bulkhead steer --budget-usd 25 --note \"Leave the parser alone\"\n");
  call.parse();
  if (request.flags.empty() && base::trim(request.note).empty())
    throw policy::UsageError("say what to change, as in --egress-allow HOST, --budget-usd N or --note TEXT");
  policy::require_utf8(request.note);
  require_live_flags(request.flags);

  const RunDir run = choose_run(id);
  // The run checks this too, but against the host's policy as it was when it started.
  policy::RunSettings settings = stored_settings(run);
  amend_settings(settings, request.flags);
  host::check_settings(settings);

  const SteeringResult result = send_steering(run, request);
  call.result() = {{"run_id", run.id()}, {"changed", result.changed}, {"remarks", result.remarks}};
  call.print("Run " + run.id() +
             (result.changed ? " has taken the change.\n" : " had those settings already.\n"));
  for (const std::string& remark : result.remarks) tell("note: " + remark);
  return 0;
}

}  // namespace bulkhead::runner
