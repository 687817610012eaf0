// The models, the money, and the people and records that watch a run.

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "policy/formats/loop_yml/key.h"
#include "policy/formats/loop_yml/reader.h"
#include "policy/providers.h"

namespace bulkhead::policy {
namespace {

using namespace takes;

constexpr auto kDefaultStallTimeout = std::chrono::seconds(600);
constexpr double kDefaultSigma = 3;
const base::Strings kPageStates{"none", "paged", "acked"};

// The file may only repeat where the key goes anyway.
void lower_endpoint(KeyUse& k) {
  std::string origin = k.text();
  for (const std::string_view suffix : {"/", "/v1", "/v1beta", "/api"}) {
    if (origin.ends_with(suffix)) origin.resize(origin.size() - suffix.size());
  }
  const auto found = std::ranges::find(providers(), origin, &Provider::origin);
  const auto& provider = k.other("models.executor.provider");
  if (found == providers().end() || found->self_hosted ||
      (!provider.is_null() && provider != std::string(found->name))) {
    throw Halt(HaltReason::credential_scope_invalid,
               "a loop file can't choose where your key is sent; remove this key, and pass --model-endpoint");
  }
  k.run.model.provider = found->name;
}

void lower_judge(KeyUse& k) {
  k.run.oversight.judge.enabled = true;
  if (!k.value.contains("provider") && k.value.value("enabled", true))
    k.requests.push_back({Request::Kind::judge_provider, std::string(kAnyJudgeProvider)});
}

// The operator's key and endpoint for another judge must not follow.
void lower_judge_provider(KeyUse& k) {
  ModelSettings& judge = k.run.oversight.judge.model;
  if (judge.provider != k.text()) judge = {.provider = k.text()};
  k.requests.push_back({Request::Kind::judge_provider, k.text()});
}

void lower_total(KeyUse& k) {
  const auto& cap = k.other("isolation.secrets.provider_side_spend_cap_usd");
  k.into(k.run.budget.usd);
  if (!cap.is_null()) k.run.budget.usd = std::min(k.run.budget.usd, cap.get<double>());
  if (k.value != k.run.budget.usd) {
    k.warning = fmt::format(
        "unless --budget-usd is given, the run may spend only ${}: one key serves all of it, and "
        "`provider_side_spend_cap_usd` caps that key",
        k.run.budget.usd);
  }
  k.requests.push_back({Request::Kind::budget_usd, fmt::format("{}", k.run.budget.usd)});
}

void lower_threshold(KeyUse& k) {
  constexpr std::string_view kBefore = "mean+";
  constexpr std::string_view kAfter = "*sigma";
  std::string formula = k.text();
  std::erase(formula, ' ');
  double sigma = 0;
  if (formula.starts_with(kBefore) && formula.ends_with(kAfter)) {
    formula = formula.substr(kBefore.size(), formula.size() - kBefore.size() - kAfter.size());
    sigma = base::parse_number<double>(formula).value_or(0);
  }
  const bool sensible = sigma > 0 && sigma <= 1000;
  if (base::parse_number<double>(k.text())) {
    throw UsageError(fmt::format(
        "a number alone could be dollars or deviations; write `mean + {0}*sigma`, or `per_turn_usd: {0}`",
        k.text()));
  }
  if (!sensible) throw UsageError("write `mean + 3*sigma`, with any number above 0 for the 3");
  k.run.oversight.cost.anomaly_sigma = sigma;
}

void lower_channel(KeyUse& k) {
  k.into(k.run.oversight.escalation.channel);
  if (k.text() != "file" && k.text() != "stdout") k.requests.push_back({Request::Kind::channel, k.text()});
}

// Both files go beneath a folder of the run's, where no zone can forge them and no file of the host's is.
void lower_beacon_path(KeyUse& k, std::string& setting, const std::string& other) {
  constexpr std::size_t kLongestPath = 200;
  const std::filesystem::path path = std::filesystem::path(k.text()).lexically_normal();
  if (!is_relative_path(k.text()) || !path.has_filename() || path == "." || k.text().size() > kLongestPath) {
    k.refusal = "a run writes only in its own folder; give a short path of a file within it, with no `..`";
    return;
  }
  setting = path;
  if ((setting + "/").starts_with(other + "/") || (other + "/").starts_with(setting + "/"))
    k.refusal = "the log and the heartbeat need a file each";
}

void lower_log(KeyUse& k) {
  lower_beacon_path(k, k.run.oversight.beacon.log, k.run.oversight.beacon.heartbeat);
}

void lower_heartbeat(KeyUse& k) {
  lower_beacon_path(k, k.run.oversight.beacon.heartbeat, k.run.oversight.beacon.log);
}

void lower_stall_timeout(KeyUse& k) {
  if (k.other("observability.watchdog.enabled") != false)
    k.run.oversight.stall_timeout = std::chrono::seconds(k.value.get<int>());
}

void lower_revalidation(KeyUse& k) {
  const auto named = k.value.get<base::Strings>();
  k.run.revalidate = {.probe = std::ranges::count(named, "determinism_probe") > 0,
                      .integrity = std::ranges::count(named, "metric_integrity") > 0};
}

Keys model_keys() {
  return {
      {"models.executor.provider", word(provider_names(/*with_self_hosted=*/false)).or_word("ollama"),
       "Whose model the agent calls. `ollama` also needs `--model-provider ollama`.",
       [](KeyUse& k) { k.into(k.run.model.provider); }},
      {"models.executor.endpoint", text(),
       "Only the provider's usual address; `--model-endpoint` chooses another.", lower_endpoint},
      {"models.judge", block(), "With this block, a second model reads each green result and may veto it.",
       lower_judge},
      {"models.judge.provider", word(provider_names(/*with_self_hosted=*/false)),
       "The judge's provider (the first of another lab whose key is set). Needs trust.",
       lower_judge_provider},
      {"models.judge.must_differ_from_executor", only(true), "No model judges its own work."},
      {"models.judge.run_on", only("expensive_iterations"),
       "The judge is called only for a confirmed green result."},
      {"models.judge.advisory_only", only(true), "The judge can veto green, and never pass red."},
      {"models.judge.diff_as_sandboxed_data", only(true),
       "The diff is given as data, and the judge has no tools."},
      {"models.judge.on_reject", only("reviewer_rejected"), "The halt for a veto."},
  };
}

Keys budget_keys() {
  return within(
      "budget",
      {
          {"total_usd", dollars(), "The most that the run may spend (10). More needs trust.", lower_total},
          always("track_cumulative", true, "Spend is kept in a ledger, across resumes."),
          {"on_total_exceeded", only("budget_exceeded"), "The halt when the budget is spent."},
          always("cost_model.include_terms", {"agent_tokens", "judge_cost", "checks_per_iter_exec_cost"},
                 "All three count towards the budget."),
          {"cost_model.baseline_from", only("warmup_iterations"), "The first iterations set the usual cost."},
          {"cost_model.ceiling_metric", only("p95"), "`inspect-cost` gives the 95th percentile."},
          {"anomaly", block(), "With this block, an unusually dear iteration halts the run.",
           [](KeyUse& k) { k.run.oversight.cost.anomaly_sigma = kDefaultSigma; }},
          {"anomaly.detector", only("rolling_sigma"), "Each iteration is compared with the earlier ones."},
          {"anomaly.threshold", text(), "`mean + 3*sigma`, with any number.", lower_threshold},
          {"anomaly.on_anomaly", only("cost_anomaly"), "The halt for such an iteration."},
      });
}

Keys people_keys() {
  return {
      {"escalation", block(), "With this block, a person is paged when the run fails.",
       [](KeyUse& k) {
         if (k.run.oversight.escalation.channel.empty()) k.run.oversight.escalation.channel = "file";
       }},
      {"escalation.channel", word(kEscalationChannels), "Where (`file`). All but the first two need trust.",
       lower_channel},
      state_field("escalation.state", word(kPageStates), "none"),
      state_field("escalation.acked_by", text().or_null(), nullptr),
      always("comprehension.track_diffs_merged_unread", true, "Changes count as unread until an `ack`."),
      {"comprehension.on_debt_exceeded", only("comprehension_debt_exceeded"), "The halt while it waits."},
      recorded("comprehension.ack_command", text(), "the command is `bulkhead ack --reviewer NAME`"),
      recorded("comprehension.note", text(), "it is a remark for the file's readers"),
  };
}

Keys observability_keys() {
  return within(
      "observability",
      {
          {"log", text(), "A link to the journal, at this path within the run's `observability/` folder.",
           lower_log},
          {"log_encoder", only("typed_json"), "Each record is one line of JSON."},
          {"heartbeat", text(), "A file there that is rewritten as each step starts and ends.",
           lower_heartbeat},
          {"watchdog", block(), "With this block, a run that shows no sign of life is stopped.",
           [](KeyUse& k) { k.run.oversight.stall_timeout = kDefaultStallTimeout; }},
          {"watchdog.enabled", boolean(), "Turns the watchdog on or off.",
           [](KeyUse& k) {
             if (k.value == false) k.run.oversight.stall_timeout.reset();
           }},
          recorded("watchdog.reader", text(), "the reader is `bulkhead watch`"),
          {"watchdog.stall_timeout_s", integer(1), "After this many seconds (600).", lower_stall_timeout},
          always("watchdog.record_worker_pid", true, "The run's process is always known."),
          always("watchdog.record_phase", true, "The step in progress is always known."),
          {"watchdog.on_stall", only("heartbeat_stale"), "The halt for such a run."},
          {"agent_exit_handling", only("capture_rc_then_branch"),
           "The agent's exit status is recorded, then judged."},
          always("every_exit_passes_through_log", true, "Every halt is journalled."),
      });
}

Keys receipt_keys() {
  return within("receipt",
                {
                    always("model_identity_tuple", true,
                           "The receipt names the provider and the models that answered."),
                    always("record_sampling_params", true, "It has the declared sampling values."),
                    always("context_manifest", true, "The journal lists each prompt's files by hash."),
                    always("cost_actuals", true, "Tokens and cost come from the provider's own figures."),
                    {"determinism_confidence", only("emit"), "A probe's bound is recorded."},
                    {"store_prompt_response", only("content_plus_sha"),
                     "Each step's input and output are kept, by hash."},
                    {"fail_closed_on_unresolvable", only("workspace_invalid"),
                     "With this key, a turn whose model can't be told halts the run.",
                     [](KeyUse& k) { k.run.oversight.pin.must_resolve = true; }},
                    {"verify_not_rerun", only(true), "`replay` checks the verdict, and calls no model."},
                    {"attest", only("sign"), "Every receipt is signed."},
                });
}

Keys state_keys() {
  Keys keys{
      {"schema_version", only(1), "The version of the stored state."},
      {"revalidate_on_resume", word({"determinism_probe", "metric_integrity"}).many(),
       "What `resume` checks again before the agent's next turn (both).", lower_revalidation},
      state_field("fields.iteration", integer(0), 0),
      state_field("fields.open_failures", text().many(), base::Json::array()),
      state_field("fields.cumulative_usd", number(0, 1e9), 0),
      state_field("fields.escalation.state", word(kPageStates), "none"),
  };
  for (const std::string field :
       {"escalation.channel", "escalation.ref", "escalation.acked_by", "phase", "last_green_commit",
        "model_pin", "baseline.model_calls", "baseline.tokens", "baseline.top_error_type",
        "determinism_probe.runs", "determinism_probe.stable", "determinism_probe.confidence",
        "determinism_probe.checked_at", "metric_integrity.check_cmd_sha",
        "metric_integrity.test_tree_sha_at_last_green"}) {
    keys.push_back(state_field("fields." + field, text().or_null(), nullptr));
  }
  return within("state", keys);
}

}  // namespace

Keys oversight_keys() {
  return joined(
      {model_keys(), budget_keys(), people_keys(), observability_keys(), receipt_keys(), state_keys()});
}

}  // namespace bulkhead::policy
