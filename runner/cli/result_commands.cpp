// `diff` and `promote`: a run's result, for reading and for keeping.

#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/receipt/verify.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

void require_signed_success(const RunDir& run, const RunStatus& status) {
  if (!status.succeeded()) {
    throw policy::Halt(policy::HaltReason::objective_unverified, "run " + run.id() + " did not succeed (" +
                                                                     std::string(status.word()) +
                                                                     "); --force promotes it all the same");
  }
  const Verification verification = verify_receipt(run.path, trusted_keys({}, state_dir()));
  if (!verification.statement || verification.statement->commit != status.commit) {
    throw policy::Halt(policy::HaltReason::objective_unverified,
                       "the receipt of run " + run.id() +
                           " does not vouch for its result; see `bulkhead verify " + run.id() + "`");
  }
}

}  // namespace

int diff_command(Invocation& call) {
  std::string id;
  bool stat = false;
  add_run_argument(call, id);
  call.flag("--stat", stat, "Only the changed files, and by how much");
  call.examples("  bulkhead diff --stat\n  bulkhead diff | git apply\n");
  call.parse();

  const RunDir run = choose_run(id);
  recover_if_crashed(run);
  const RunStatus status = status_of(run);
  const std::string patch = open_repository(run)->diff(status.base_commit, status.commit, stat);
  if (patch.empty() && !call.json()) tell("Run " + run.id() + " changed nothing.");
  // Piped, a patch must stay byte for byte applicable.
  call.print(stat || ::isatty(STDOUT_FILENO) == 1 ? base::printable(patch) : patch);
  call.result() = {
      {"run_id", run.id()}, {"base_commit", status.base_commit}, {"commit", status.commit}, {"diff", patch}};
  return 0;
}

int promote_command(Invocation& call) {
  std::string id;
  std::string branch;
  bool force = false;
  add_run_argument(call, id);
  call.option("--to", "BRANCH", set_text(branch), "The new branch (bulkhead/RUN)");
  call.flag("--force", force, "Admit a run that did not succeed");
  call.examples("  bulkhead promote --to fix-parser\n");
  call.parse();

  const RunDir run = choose_run(id);
  recover_if_crashed(run);
  const RunStatus status = status_of(run);
  const std::string& source = status.source;
  if (source.empty()) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "run " + run.id() + " has no repository; take its work with `bulkhead diff " +
                           run.id() + " | git apply`");
  }
  if (!force) require_signed_success(run, status);
  if (branch.empty()) branch = status.result.value("branch", "bulkhead/" + run.id());
  const auto repository = open_repository(run);
  // It differs only for a run that crashed, or that an earlier release made with a commit for each turn.
  const std::string commit = repository->without_passing_files(status.commit);
  repository->promote(commit, source, branch);
  call.result() = {{"run_id", run.id()}, {"branch", branch}, {"commit", status.commit}};
  store_json(run.promoted(), call.result());
  call.result()["commit"] = commit;
  call.print(base::printable("Branch " + branch + " of " + source +
                             " has the result. To take it: git merge " + base::shell_quote(branch) + "\n"));
  return 0;
}

}  // namespace bulkhead::runner
