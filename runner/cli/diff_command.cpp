#include "base/json.h"
#include "base/visible.h"
#include "clone/live_tree.h"
#include "runner/cli/commands.h"
#include "runner/cli/run_choice.h"
#include "runner/engine/turn_folder.h"
#include "runner/record/iteration_commits.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kPrintedAtOnce = 64 << 10;
// The JSON object is built in memory.
constexpr std::size_t kLongestDiffInJson = 16 << 20;

std::string commit_of_iteration(const RunDir& run, const std::string& number) {
  const auto commits = iteration_commits(run);
  const auto found = commits.find(base::parse_number<int>(number).value_or(-1));
  if (found != commits.end()) return found->second;
  throw policy::UsageError("--iteration: run " + run.id() + " has no work of iteration " + number +
                           "; `logs` lists those that ran");
}

clone::DiffForm form_of_diff(bool stat, bool for_reading) {
  if (stat) return clone::DiffForm::stat;
  return for_reading ? clone::DiffForm::readable : clone::DiffForm::patch;
}

}  // namespace

int diff_command(Invocation& call) {
  std::string id;
  std::string iteration;
  bool stat = false;
  add_run_argument(call, id);
  call.flag("--stat", stat, "Only the changed files, and by how much");
  call.option("--iteration", "N", iteration,
              "The work as that iteration left it, even if it was undone since");
  call.examples("  bulkhead diff --stat\n  bulkhead diff | git apply\n");
  call.parse();

  const RunDir run = choose_run(id);
  recover_if_crashed(run);
  const RunStatus status = status_of(run);
  const std::string commit = iteration.empty() ? status.commit : commit_of_iteration(run, iteration);
  const auto live = iteration.empty() && status.phase == Phase::running ? look_at_open_turn(run) : nullptr;
  const auto stored = open_repository(run);
  if (live && !call.json()) tell_of_open_turn(*live);
  // Piped, a patch must stay byte for byte applicable.
  const bool for_reading = stat || ::isatty(STDOUT_FILENO) == 1;
  std::string unprinted;
  const auto print = [&] {
    const std::string text = std::exchange(unprinted, {});
    return call.print(for_reading ? base::visible(text) : text);
  };
  bool changed = false;
  const auto take = [&](std::string_view line) {
    changed = true;
    unprinted += line;
    if (!call.json()) return unprinted.size() < kPrintedAtOnce || print();
    if (unprinted.size() <= kLongestDiffInJson) return true;
    throw policy::UsageError("the diff is too long for --json; leave that flag out, and redirect the output");
  };
  (live ? live->repository() : *stored)
      .diff(status.base_commit, live ? live->commit() : commit,
            form_of_diff(stat, for_reading && !call.json()), take);
  if (!changed && !call.json()) tell("Run " + run.id() + " changed nothing.");
  call.result() = {
      {"run_id", run.id()}, {"base_commit", status.base_commit}, {"commit", commit}, {"diff", unprinted}};
  if (live) call.result().update({{"live", true}, {"left_out", first_paths(live->left_out())}});
  print();
  return 0;
}

}  // namespace bulkhead::runner
