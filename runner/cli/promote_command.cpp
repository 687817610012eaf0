#include <algorithm>

#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/run_choice.h"
#include "runner/outlets/forge.h"
#include "runner/review/markdown.h"
#include "runner/review/opening.h"
#include "runner/session/halting.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLongestTitle = 72;

struct Promotion {
  std::string branch;
  bool force = false;
  std::string remote;
  std::string forge_repository;
  std::string base;
};

[[noreturn]] void refuse_unforced(const std::string& why) {
  throw policy::Halt(policy::HaltReason::objective_unverified, why);
}

// A result that waits for review may go where it will get one.
void require_fit(const review::Record& record, const RunStatus& status, const Promotion& wanted) {
  const std::string& id = status.run_id;
  if (status.is_stage())
    refuse_unforced("run " + id + " is one stage, and only the whole is judged; promote " + status.part->of);
  if (!status.rejected_by.empty())
    refuse_unforced(status.rejected_by + " rejected run " + id + "; --force promotes it all the same");
  const bool for_review = !wanted.forge_repository.empty() && review::awaits_review(record.facts());
  if (!status.succeeded() && !for_review)
    refuse_unforced("run " + id + " did not succeed (" + std::string(status.word()) +
                    "); --force promotes it all the same");
  if (!record.verified() || record.facts()["commit"].text() != status.commit)
    refuse_unforced("the receipt of run " + id + " does not vouch for its result; see `bulkhead verify " +
                    id + "`");
  if (wanted.remote.empty()) return;
  const auto for_hosts = std::ranges::find(status.review, "runs_on_host", &records::ReviewItem::id);
  if (for_review && for_hosts != status.review.end()) {
    refuse_unforced(
        "the result changes " + for_hosts->path +
        ", which a forge may run as soon as it is pushed; read it and `approve`, or give --force");
  }
  if (const auto found = record.facts()["credentials_in_result"].texts(); !found.empty())
    refuse_unforced("the result seems to hold a credential (" + review::first_few(found) +
                    "); --force pushes it all the same");
}

// Where the run started, unless that repository has gone or been replaced and the one around us is the same
// project.
std::string repository_to_promote_into(const RunDir& run, const std::string& recorded) {
  const auto repository = open_repository(run);
  const base::Path here = clone::find_top(std::filesystem::current_path());
  const bool still_there = clone::is_top(recorded);
  if (still_there && (here == recorded || repository->shares_history_with(recorded))) return recorded;
  if (!here.empty() && repository->shares_history_with(here)) return here;
  if (still_there) return recorded;
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "the repository " + recorded + " is gone, and none here shares the history of run " +
                         run.id() +
                         "; name its new place with --workdir, or take the work with `bulkhead diff " +
                         run.id() + " | git apply`");
}

// Makes the branch, and returns its tip.
std::string fetch_result(Invocation& call, const RunDir& run, const RunStatus& status,
                         const std::string& source, const Promotion& wanted) {
  const auto repository = open_repository(run);
  // It differs only for a run that crashed, or that an earlier release made with a commit for each turn.
  const std::string commit = repository->without_passing_files(status.commit);
  const std::string& branch = wanted.branch;
  // So that a push can follow a promotion, or be tried again.
  const base::Json earlier = load_json_if_present(run.promoted()).value_or(base::Json::object());
  std::string tip = wanted.remote.empty() ? "" : tip_of(source, branch);
  const bool is_there =
      !tip.empty() &&
      (tip == commit || (earlier.value("commit", "") == status.commit && earlier.value("tip", "") == tip));
  if (!is_there) tip = repository->promote(commit, source, branch);
  store_json(run.promoted(), {{"run_id", run.id()},
                              {"branch", branch},
                              {"commit", status.commit},
                              {"tip", tip},
                              {"source_branch", repository->branch()}});
  call.result() = {{"run_id", run.id()}, {"branch", branch}, {"commit", tip}};
  const std::string how =
      tip == commit
          ? " has the result. To take it: git merge "
          : " has the result, without the history that was rewritten since. To take it: git cherry-pick ";
  call.print(base::printable("Branch " + branch + " of " + source + how + base::shell_quote(branch) + "\n"));
  return tip;
}

void propose(Invocation& call, const RunDir& run, const review::Record& record, const Remote& remote,
             const Promotion& wanted) {
  const std::string goal = review::goal_of(record);
  const bool draft = !record.verified() || !review::succeeded(record.facts());
  const std::string url = request_pull({wanted.forge_repository, remote, wanted.branch,
                                        wanted.base.empty() ? open_repository(run)->branch() : wanted.base,
                                        review::one_line(goal.substr(0, goal.find('\n')), kLongestTitle),
                                        review::pull_request_description(record), draft},
                                       stored_settings(run).egress);
  call.result().update({{"pull_request", url}, {"draft", draft}});
  call.print(base::printable(std::string(draft ? "Opened a draft pull request" : "Opened a pull request") +
                             (url.empty() ? "." : ": " + url) + "\n"));
}

}  // namespace

int promote_command(Invocation& call) {
  std::string id;
  Promotion wanted;
  add_run_argument(call, id);
  call.option("--to", "BRANCH", set_text(wanted.branch), "The new branch (bulkhead/RUN)");
  call.flag("--force", wanted.force,
            "Admit a run that did not succeed, or push what seems to hold a credential");
  call.option("--push-to", "REMOTE", set_text(wanted.remote),
              "Also push the branch there: a remote's name, a URL or a path");
  call.option("--open-pr", "OWNER/NAME", set_text(wanted.forge_repository),
              "And open a pull request in that repository, with $GITHUB_TOKEN");
  call.option("--base", "BRANCH", set_text(wanted.base),
              "What it is to be merged into (the branch that the run started from)");
  call.examples(
      "  bulkhead promote --to fix-parser\n  bulkhead promote --to fix-parser --push-to origin --open-pr "
      "acme/parser\n");
  call.parse();
  if (!wanted.base.empty() && wanted.forge_repository.empty())
    throw policy::UsageError("--base is for a pull request; add --open-pr OWNER/NAME");
  if (!wanted.forge_repository.empty()) {
    if (wanted.remote.empty())
      throw policy::UsageError("--open-pr needs a branch to be pushed; add --push-to REMOTE");
    require_forge(wanted.forge_repository);
  }
  if (wanted.remote.find('/') != std::string::npos && wanted.remote.find(':') == std::string::npos)
    wanted.remote = std::filesystem::absolute(wanted.remote);

  const RunDir run = choose_run(id);
  recover_if_crashed(run);
  const RunStatus status = status_of(run);
  if (status.source.empty()) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "run " + run.id() + " has no repository; take its work with `bulkhead diff " +
                           run.id() + " | git apply`");
  }
  const std::string source = repository_to_promote_into(run, status.source);
  const review::Record record = wanted.force && wanted.forge_repository.empty()
                                    ? review::Record()
                                    : review::open_record({run.path, run.id()}, review::Keyring({}, {}));
  if (!wanted.force) require_fit(record, status, wanted);
  if (wanted.branch.empty()) wanted.branch = status.result.value("branch", "bulkhead/" + run.id());
  if (wanted.remote.empty()) {
    fetch_result(call, run, status, source, wanted);
    return 0;
  }

  require_pushable(wanted.branch);
  const Remote remote = find_remote(source, wanted.remote);
  const std::string tip = fetch_result(call, run, status, source, wanted);
  push_new_branch(source, remote, tip, wanted.branch);
  call.result()["pushed"] = true;
  call.print("Pushed it.\n");
  if (!wanted.forge_repository.empty()) propose(call, run, record, remote, wanted);
  return 0;
}

}  // namespace bulkhead::runner
