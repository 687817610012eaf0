#include "runner/record/status.h"

#include "base/system.h"
#include "credentials/credential.h"
#include "credentials/ledger.h"
#include "runner/record/codec.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {
namespace {

constexpr int kBookmarkVersion = 1;

std::string_view phase_name(Phase phase) {
  constexpr auto kNames = std::to_array<std::string_view>({"halted", "queued", "running", "crashed"});
  return kNames.at(static_cast<std::size_t>(phase));
}

base::Json read_cache(const base::Path& file) {
  return base::parse_json(base::read_file_if_present(file).value_or("")).value_or(nullptr);
}

// Nothing unless the summary is whole, and this run's.
std::optional<RunState> cached_state(const RunDir& run, base::Json summary) {
  if (summary.is_object()) summary.erase("v");
  RunState state = state_in(summary);
  if (state.run_id != run.id() || state.started.empty() || state.commit.empty()) return std::nullopt;
  return state;
}

RunState folded_state(const RunDir& run) {
  RunState state{.run_id = run.id()};
  base::ChainPosition position;
  const base::Json stored = read_cache(run.bookmark());
  const Field bookmark(stored);
  // After a power cut it may be ahead of the journal.
  if (bookmark["v"].count() == kBookmarkVersion && bookmark["bytes"].count() <= file_size(run.journal())) {
    if (auto marked = cached_state(run, bookmark["summary"].json())) {
      state = std::move(*marked);
      position = {bookmark["records"].count(), bookmark["bytes"].count(), bookmark["head"].text()};
    }
  }
  read_journal(run.journal(), [&](const Event& event) { state.take(event); }, position);
  return state;
}

RunState signed_state(const RunDir& run) {
  RunState state = folded_state(run);
  if (!exists(run.receipt())) state.halt_reason.reset();
  return state;
}

RunState rebuild_summary(const RunDir& run) {
  try {
    if (RunLock::holder(run)) return signed_state(run);
    const RunLock lock(run);
    RunState state = signed_state(run);
    store_summary(run, state);
    return state;
  } catch (const std::runtime_error&) {
    return signed_state(run);  // another process took the lock, or the disk is full or read-only
  }
}

RunState stored_state(const RunDir& run) {
  auto state = cached_state(run, read_cache(run.summary()));
  return state ? std::move(*state) : rebuild_summary(run);
}

// The journal learns of a step's time and spend only when it ends.
void add_step_under_way(const RunDir& run, RunState& state) {
  const auto started = base::parse_timestamp(state.step_started);
  if (!started) return;
  const auto taken =
      std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - *started);
  state.duration_ms += std::max<std::int64_t>(taken.count(), 0);
  credentials::Balance balance;
  read_foreign_log(run.spend_ledger(), [&](std::string_view line) { balance.replay(line); });
  if (const credentials::Spend& spent = balance.settled; spent.input_tokens > state.cost.input_tokens)
    state.cost = {spent.usd, spent.input_tokens, spent.output_tokens};
}

}  // namespace

std::string_view RunStatus::word() const {
  return halt_reason ? policy::name(*halt_reason) : phase_name(phase);
}

base::Json RunStatus::to_json() const {
  base::Json summary = summary_of(*this);
  summary["cost"] = codec::to_json(whole_cost());
  summary["phase"] = phase_name(phase);
  summary["run_dir"] = run.path.string();
  summary["receipt"] = halt_reason ? base::Json(run.receipt().string()) : base::Json();
  return summary;
}

RunStatus status_of(const RunDir& run) {
  RunState state = stored_state(run);
  const bool running = !state.halt_reason && RunLock::holder(run).has_value();
  // A run that ended just now must not be taken for a crashed one.
  if (!state.halt_reason && !running) state = stored_state(run);
  if (state.halt_reason) return {std::move(state), run, Phase::halted};

  state = folded_state(run);
  // A halt counts once its receipt is signed, which the stored summary follows.
  state.halt_reason.reset();
  state.exit_status.reset();
  // What the driver said at an earlier halt no longer holds.
  state.result = base::Json::object();
  if (running) {
    add_step_under_way(run, state);
    const Phase phase = state.queued.empty() ? Phase::running : Phase::queued;
    return {std::move(state), run, phase};
  }
  // A controller that crashed could not say how its key's revocation went.
  state.warnings =
      credentials::key_warnings(credentials::credential_history(run.path / credentials::kKeyHistoryName));
  return {std::move(state), run, Phase::crashed};
}

void store_summary(const RunDir& run, const RunState& state) {
  store_json(run.summary(), summary_of(state));
}

void store_bookmark(const RunDir& run, const RunState& state, const base::ChainPosition& position) {
  try {
    // A new file, since some file systems write one to disk at once that replaces another.
    remove(run.bookmark());
    base::write_file(run.bookmark(), base::to_text({{"v", kBookmarkVersion},
                                                    {"records", position.records},
                                                    {"bytes", position.bytes},
                                                    {"head", position.head},
                                                    {"summary", summary_of(state)}}));
  } catch (const std::system_error&) {
    return;  // a full disk must not keep a run from halting
  }
}

}  // namespace bulkhead::runner
