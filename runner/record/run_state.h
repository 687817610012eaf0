#pragma once

#include "runner/record/event.h"

namespace bulkhead::runner {

// Where a run stands: the one fold of its journal, which every view of a run starts from.
struct RunState {
  struct Escalation {
    std::string state;  // "paged", then "acked"
    std::string channel;
    std::string ref;
    bool blocks_resume = true;
    std::string acked_by;
    static constexpr std::string_view kSparseFrom = "acked_by";
    STORED_MEMBERS(state, channel, ref, blocks_resume, acked_by)
  };

  std::string run_id;
  // Both are empty unless the latest session has halted.
  std::optional<policy::HaltReason> halt_reason;
  std::optional<int> exit_status;
  std::string message;
  int iteration = 0;
  std::optional<std::string> step;  // the role of the latest one, until the halt
  records::Cost cost;
  std::uint64_t duration_ms = 0;
  std::vector<records::Refusal> refused;
  base::Strings warnings;
  std::string updated;
  std::string started;
  std::string source;  // empty for a run with no repository
  std::string subdir;
  std::string base_commit;
  std::string commit;  // the result so far
  std::string agent_message;
  std::vector<records::ReviewItem> review;
  base::Strings evidence;
  std::string url;
  std::string approved_by;  // of `review`
  std::string rejected_by;  // the same; the halt says so only once the run is resumed
  base::Strings flaky;
  base::Strings left_out;  // of the result, though an agent wrote them
  std::optional<records::Waiting> waiting;
  std::optional<bool> baseline_green;
  std::string queued;  // why it waits for its turn
  std::optional<records::GateOpened> gate;
  std::optional<Escalation> escalation;
  std::optional<records::FollowUp> follows;
  base::Strings unread_notes;  // from `steer`
  // Both are of the step under way.
  std::string step_started;
  std::string last_action;
  std::optional<records::Part> part;
  std::vector<records::Stage> stages;  // whose spend is not in `cost`
  policy::Limit limit = policy::Limit::none;
  base::Json result = base::Json::object();  // the driver's, at the latest halt
  static constexpr std::string_view kSparseFrom = "url";
  STORED_MEMBERS(run_id, halt_reason, exit_status, message, iteration, step, cost, duration_ms, refused,
                 warnings, updated, started, source, subdir, base_commit, commit, agent_message, review,
                 evidence, url, approved_by, rejected_by, flaky, left_out, waiting, baseline_green, queued,
                 gate, escalation, follows, unread_notes, step_started, last_action, part, stages, limit,
                 result)

  void take(const Event& event);

  bool is_stage() const { return part && !part->stage.empty(); }
  // With that of its stages.
  records::Cost whole_cost() const;
  bool succeeded() const { return halt_reason == policy::HaltReason::success_condition_met; }
  // Whether it was escalated, and nobody has acknowledged that.
  bool is_paged() const { return escalation && escalation->state == "paged"; }
  bool can_resume() const {
    return !halt_reason ||
           ((policy::resumable(*halt_reason) || limit != policy::Limit::none) && exit_status != 0);
  }
};

void add_cost(records::Cost& total, const records::Cost& more);

// The commit that is the run's result once that has happened; empty if it leaves the result as it was.
std::string result_after(const Event& event);

// The form of summary.json and of `status --json`, in which the members of `result` stand beside the rest.
base::Json summary_of(const RunState& state);
RunState state_in(const base::Json& summary);

}  // namespace bulkhead::runner
