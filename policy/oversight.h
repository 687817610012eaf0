#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/model.h"

namespace bulkhead::policy {

// A model id always pins the model: a reply from another is drift. These pin more.
struct ModelPin {
  bool version = false;       // the provider must keep resolving that id to one version
  bool program = false;       // the agent's program must be the same file in every session
  bool must_resolve = false;  // a turn with no reply that names its model stops the run
};

// What the operator says of the run. It goes into the receipt, beside what the proxy saw.
struct Declared {
  std::string model_version;
  std::optional<double> temperature;
  std::optional<double> top_p;
  std::optional<std::int64_t> seed;
  std::optional<std::uint64_t> max_tokens;
  std::optional<double> cost_usd;
  std::map<std::string, std::string> context_files;  // path to SHA-256
};

// A second model that reads a green result and may veto it.
struct JudgeSettings {
  bool enabled = false;
  ModelSettings model;
  bool other_lab = true;  // otherwise another model of the agent's lab will do
  base::Strings inputs;   // of kJudgeInputs; empty for all
};

inline const base::Strings kJudgeInputs{"check_log",      "test_result_delta", "collected_set_delta",
                                        "coverage_delta", "mutation_signal",   "diff"};

struct CostSettings {
  // An iteration that costs this many standard deviations more than the earlier ones stops the run.
  std::optional<double> anomaly_sigma;
  int warmup_iterations = 3;
  // What running checks costs. It counts towards the run's budget.
  double check_usd_per_hour = 0;
};

struct EscalationSettings {
  std::string channel;   // of kEscalationChannels; empty: nobody is paged unless `escalate` is called
  base::Strings packet;  // of kPacketFields; empty for all
  bool block_resume = true;
};

inline const base::Strings kEscalationChannels{"file", "stdout", "github_issue", "slack",
                                               "musketeer_auditor"};
inline const base::Strings kPacketFields{
    "run_id",       "halt_reason", "iteration",    "last_green_commit", "last_n_jsonl_events",
    "working_diff", "check_log",   "heartbeat_ts", "cumulative_usd"};

// Files for an outside monitor, by their paths within the run's `observability` folder. Empty for none.
struct BeaconSettings {
  std::string log;
  std::string heartbeat;
};

// What watches a loop, besides its check.
struct OversightSettings {
  ModelPin pin;
  Declared declared;
  JudgeSettings judge;
  CostSettings cost;
  EscalationSettings escalation;
  BeaconSettings beacon;
  bool notices = true;                    // whether a loop file's channels are told how the run ends
  int comprehension_every = 0;            // unread changes after which a person must `ack`; 0 for never
  std::optional<Duration> stall_timeout;  // a run with no sign of life for this long is stopped
};

// Whether a provider that names `served` in its reply was serving the model asked for as `pinned`.
bool same_model(std::string_view pinned, std::string_view served);
// Whether it is a word such as "opus" or "flash", which the agent program turns into a model's name.
bool is_model_alias(std::string_view id);
// Who made the model, by its name or else by its provider.
std::string model_lab(std::string_view provider, std::string_view model_id);

// The most that the next iteration may cost without being an anomaly; nothing during the warm-up.
std::optional<double> anomaly_threshold(std::span<const double> earlier_costs, const CostSettings& settings);

}  // namespace bulkhead::policy
