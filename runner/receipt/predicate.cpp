#include "runner/receipt/predicate.h"

#include "base/json.h"
#include "clone/repository.h"
#include "policy/path_guard.h"
#include "runner/engine/changes.h"
#include "runner/engine/journal.h"

namespace bulkhead::runner {
namespace {

using base::Json;

Json without_framing(Json event) {
  for (const char* key : {"v", "seq", "prev", "type", "effect"}) event.erase(key);
  return event;
}

void add_to_predicate(Json& predicate, const Json& event) {
  const auto& type = event["type"].get_ref<const std::string&>();
  if (type == "run_started") {
    predicate["source"] = event["source"];
    predicate["policy"] = event["policy"];
  } else if (type == "session_started") {
    predicate["sessions"].push_back(without_framing(event));
  } else if (type == "policy_amended") {
    predicate["amendments"].push_back(without_framing(event));
  } else if (type == "tools_pinned") {
    predicate["tool_versions"] = event["versions"];
  } else if (type == "verdict") {
    predicate["verdicts"][event["kind"].get<std::string>()] = without_framing(event);
  } else if (type == "step") {
    if (event["role"] == "setup") predicate["setup_runs"] = predicate["setup_runs"].get<int>() + 1;
    if (event["zone"] == "exec") {
      Json& attempts = predicate["exec_network_attempts"];
      attempts = attempts.get<std::uint64_t>() + event.value("network_attempts", std::uint64_t{0});
    }
  } else if (type == "halted" && event.contains("proxies")) {
    predicate["sessions"].back()["proxies"] = event["proxies"];
  } else if (type == "gate" || type == "gate_answered" || type == "acknowledged" || type == "escalated" ||
             type == "judgement") {
    Json& review = predicate["reviews"].emplace_back(without_framing(event));
    review["kind"] = type;
  }
}

Json describe_result(const RunDir& run, const Json& summary) {
  const auto changes =
      clone::Repository::open(run.repository())->changes(summary["base_commit"], summary["commit"]);
  base::Strings steering;
  for (const auto& change : changes) {
    if (policy::steers_the_check(change.path)) steering.push_back(change.path);
  }
  return {{"files", changes.size()}, {"build_and_test_files", first_paths(steering)}};
}

}  // namespace

Json receipt_predicate(const RunDir& run, const Json& summary) {
  Json predicate;
  for (const char* key : {"run_id", "halt_reason", "message", "iteration", "started", "updated",
                          "base_commit", "commit", "cost", "refused", "warnings"}) {
    predicate[key] = summary[key];
  }
  for (const char* key : {"loop", "artifacts"}) {
    if (summary.contains(key)) predicate[key] = summary[key];
  }
  predicate["baseline_green"] = summary.value("baseline_green", Json());
  // `gc` may have taken the commits of a run that is signed again for an acknowledgement.
  if (exists(run.repository())) predicate["changes"] = describe_result(run, summary);
  predicate["setup_runs"] = predicate["exec_network_attempts"] = 0;
  read_journal(run.journal(), [&](const Json& event) { add_to_predicate(predicate, event); });
  return predicate;
}

}  // namespace bulkhead::runner
