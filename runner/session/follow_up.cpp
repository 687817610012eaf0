#include "runner/session/follow_up.h"

#include <algorithm>

#include "base/crypto.h"
#include "policy/settings/setting.h"
#include "runner/checks/inherited.h"
#include "runner/engine/changes.h"
#include "runner/receipt/verify.h"
#include "runner/record/journal.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kQuotedGoalBytes = 4 << 10;

[[noreturn]] void refuse_follow_up(const std::string& id, const std::string& why,
                                   policy::HaltReason reason = policy::HaltReason::workspace_invalid) {
  throw policy::Halt(reason, "--from: run " + id + " " + why);
}

struct SignedRun {
  RunState state;
  std::optional<clone::Source> source;
  base::Strings checks;  // that it went by

  void take(const Event& event) {
    state.take(event);
    if (const auto* started = event.as<records::RunStarted>(); started != nullptr && started->source.path)
      source = clone::Source{
          .top = state.source, .subdir = state.subdir, .commit = started->source.commit.value_or("")};
    const auto* verdict = event.as<records::Verdict>();
    if (verdict != nullptr && verdict->kind == records::CheckKind::baseline)
      checks.push_back(verdict->oracle);
  }
};

// From the journal that the receipt pins, and not from a cache.
SignedRun read_signed_run(const RunDir& run) {
  if (const RunStatus status = status_of(run); !status.halt_reason)
    refuse_follow_up(run.id(), status.live() ? "is still going; `steer` it, or `stop` it first"
                                             : "crashed; `resume` it first");
  const Verification verification = verify_receipt(run.path, trusted_keys({}, state_dir()));
  SignedRun read;
  if (verification.statement) read_journal(run.journal(), [&](const Event& event) { read.take(event); });
  if (!read.state.halt_reason || verification.statement->commit != read.state.commit) {
    refuse_follow_up(run.id(),
                     "has no receipt that vouches for its result; see `bulkhead verify " + run.id() + "`",
                     policy::HaltReason::objective_unverified);
  }
  if (read.state.is_stage())
    refuse_follow_up(run.id(),
                     "is one stage, and only the whole is judged; follow up " + read.state.part->of);
  return read;
}

// Work that did not succeed stays answerable to the last baseline that was sound.
void carry_over_doubts(const RunState& state, const base::Strings& checks, records::FollowUp& record) {
  record.baseline = state.follows ? state.follows->baseline : state.base_commit;
  if (record.commit == record.baseline) return;
  if (state.follows) {
    record.unmet_checks = state.follows->unmet_checks;
    record.review = state.follows->review;
  }
  for (const std::string& check : checks) {
    if (std::ranges::count(record.unmet_checks, check) == 0) record.unmet_checks.push_back(check);
  }
  for (const records::ReviewItem& item : state.review) {
    const auto same = [&](const records::ReviewItem& known) {
      return known.id == item.id && known.path == item.path;
    };
    if (std::ranges::none_of(record.review, same)) record.review.push_back(item);
  }
  if (state.halt_reason == policy::HaltReason::reviewer_rejected) {
    record.review.push_back({kRejectedEarlier, "run " + state.run_id + " was rejected: " + state.message});
  } else if (!state.rejected_by.empty()) {
    record.review.push_back(
        {kRejectedEarlier, "run " + state.run_id + " was rejected by " + state.rejected_by});
  }
}

// `gc` takes the commits of a run that was promoted, since the source has them.
std::unique_ptr<clone::Repository> take_from_source(const EarlierRun& earlier, const RunDir& run) {
  const records::FollowUp& record = earlier.record;
  std::string why = "it had no repository";
  try {
    if (earlier.source) {
      const clone::Source promoted =
          clone::inspect_source({.start = earlier.source->top, .branch = record.commit, .dirty = "ignore"});
      auto repository = clone::Repository::create(run.repository(), promoted, cache_dir());
      const auto promotion = load_json_if_present(earlier.holder.promoted()).value_or(base::Json::object());
      repository->set_origin(earlier.source->commit, record.baseline, promotion.value("source_branch", ""));
      return repository;
    }
  } catch (const policy::Halt& halt) {
    why = halt.what();
  }
  refuse_follow_up(record.run_id, "has lost its commits to `gc`, and the source can't supply them (" + why +
                                      "); start a new run");
}

}  // namespace

EarlierRun find_earlier_run(const RunDir& run) {
  const auto [state, source, checks] = read_signed_run(run);
  EarlierRun earlier{.holder = run,
                     .source = source,
                     .base_commit = state.base_commit,
                     .record = {.run_id = run.id(),
                                .receipt_sha256 = base::sha256_hex(base::read_file(run.receipt())),
                                .halt_reason = *state.halt_reason,
                                .commit = state.commit,
                                .baseline = state.commit,
                                .goal = ends_of(stored_settings(run).loop.prompt, kQuotedGoalBytes),
                                .reply = state.agent_message}};
  if (!state.succeeded()) carry_over_doubts(state, checks, earlier.record);
  return earlier;
}

policy::RunSettings inherited_settings(const EarlierRun& earlier) {
  policy::RunSettings settings = stored_settings(earlier.holder);
  // That run kept whatever the person left.
  if (settings.loop.interactive)
    settings.acceptance.restore_best = policy::RunSettings().acceptance.restore_best;
  for (const policy::Setting& setting : policy::all_settings()) {
    if (setting.scope == policy::Scope::one_run) setting.set(settings, setting.get({}));
  }
  // It was the earlier run that had to start from red.
  if (earlier.record.halt_reason == policy::HaltReason::success_condition_met)
    settings.check.expect_red = false;
  return settings;
}

std::unique_ptr<clone::Repository> take_over_commits(const EarlierRun& earlier,
                                                     const policy::RunSettings& settings, const RunDir& run) {
  const records::FollowUp& record = earlier.record;
  const bool is_check_loop = settings.loop.plan.empty() &&
                             (settings.file.format.empty() || settings.file.format == policy::kLoopYmlFormat);
  if (record.commit != record.baseline && !is_check_loop) {
    refuse_follow_up(
        record.run_id,
        "did not succeed, and only a loop with one check can judge such work again; `resume` that run");
  }
  std::unique_ptr<clone::Repository> repository;
  if (exists(earlier.holder.repository())) {
    repository = clone::Repository::copy(earlier.holder.repository(), run.repository());
    repository->set_origin(earlier.source ? earlier.source->commit : "", record.baseline,
                           repository->branch());
  } else {
    repository = take_from_source(earlier, run);
  }
  // A turn answers only for the paths that it touches itself.
  if (const auto blocked = blocked_changes(record.commit, *repository, settings.paths); !blocked.empty()) {
    refuse_follow_up(record.run_id,
                     "changed blocked paths: " + base::join(first_paths(blocked), ", ") +
                         ". If that is wanted, add --unblock or --allow-new.",
                     policy::HaltReason::blocked_path_modified);
  }
  return repository;
}

}  // namespace bulkhead::runner
