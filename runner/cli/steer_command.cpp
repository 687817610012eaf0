#include <algorithm>

#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_flags.h"
#include "runner/session/steering.h"
#include "runner/session/steering_crew.h"

namespace bulkhead::runner {

int steer_command(Invocation& call) {
  std::string id;
  SteeringRequest request;
  add_run_argument(call, id);
  call.option("--note", "TEXT", request.note, "Add this to the agent's next prompt");
  // But for the help, all of `resume`'s, so that one which a live run can't take is refused with the remedy.
  const bool lists_flags = std::ranges::count(call.arguments(), "--help-all") > 0;
  add_setting_flags(call, request.flags, [&](const policy::Setting& setting) {
    return setting.is(lists_flags ? policy::kLive : policy::kResumable);
  });
  call.examples(
      "  bulkhead steer --egress-allow docs.example.com\n"
      "  bulkhead steer --budget-usd 25 --note \"Leave the parser alone\"\n");
  call.usual_flags({"--note", "--egress-allow", "--setup-allow", "--budget-usd", "--max-iterations",
                    "--max-duration", "--step-timeout", "--memory"});
  call.parse();
  if (request.flags.empty() && base::trim(request.note).empty())
    throw policy::UsageError("say what to change, as in --egress-allow HOST, --budget-usd N or --note TEXT");
  policy::require_utf8(request.note);
  require_live_flags(request.flags);

  const auto [steered, result] = steer_all_of(id, request);
  call.result() = {{"run_id", steered}, {"changed", result.changed}, {"remarks", result.remarks}};
  call.print("Run " + steered +
             (result.changed ? " has taken the change.\n" : " had those settings already.\n"));
  for (const std::string& remark : result.remarks) tell("note: " + remark);
  return 0;
}

}  // namespace bulkhead::runner
