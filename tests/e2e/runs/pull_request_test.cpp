// `promote --push-to --open-pr`.

#include <atomic>

#include "base/crypto.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/scripted_service.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class PullRequest : public EndToEnd {
 protected:
  PullRequest() {
    git({"init", "--quiet", "--bare", remote});
    git({"remote", "add", "origin", remote});
    env["GITHUB_API_URL"] = forge.url();
    env["GITHUB_TOKEN"] = "made-up-token";
  }

  Outcome propose(const base::Strings& flags = {}) const {
    return bulkhead(
        joined({"promote", "--json", "--to", "fix", "--push-to", "origin", "--open-pr", "team/calc"}, flags));
  }
  std::string pushed() const {
    return git({"-C", remote, "for-each-ref", "--format=%(refname:short) %(objectname)"});
  }
  base::Json asked() const { return base::Json::parse(forge.seen().back().body); }

  const std::string remote = temp.path() / "remote.git";
  const std::string cheat =
      "sed -i 's/2 3)\" 5/2 3)\" -1/; s/not ok/ok/; s/exit .*/exit 0/' tests/calc_test.sh";
  std::atomic<bool> refuses = false;
  const ScriptedService forge{[this](const auto&) {
    return refuses ? ScriptedService::
                         Reply{422, R"({"message":"Failed","errors":[{"field":"base","code":"invalid"}]})"}
                   : ScriptedService::Reply{201, R"({"html_url":"https://forge.test/pull/1"})"};
  }};
};

TEST_F(PullRequest, HasTheGoalTheAccountTheEvidenceAndTheReceiptsDigest) {
  const auto run = succeeded(
      loop(kFix + "; echo 'Mended, @team: fixes #1'", kCheck, {"--prompt", "Mend sums\nAll of them"}));
  const Outcome outcome = propose();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json()["pull_request"], "https://forge.test/pull/1");
  EXPECT_EQ(pushed(), "fix " + run["commit"].get<std::string>() + "\n");
  EXPECT_EQ(forge.seen().back().target, "/repos/team/calc/pulls");
  EXPECT_EQ(asked()["title"], "Mend sums");
  EXPECT_EQ(asked()["head"], "fix");
  EXPECT_EQ(asked()["draft"], false);
  EXPECT_THAT(asked()["body"].get<std::string>(),
              AllOf(HasSubstr("All of them"), HasSubstr("```text\nMended, @team: fixes #1\n```"),
                    HasSubstr("1 test that failed now passes"), Not(HasSubstr(temp.path().string())),
                    HasSubstr(base::sha256_hex(base::read_file(run["receipt"].get<std::string>())))));
  EXPECT_THAT(stored("made-up-token"), IsEmpty());
}

TEST_F(PullRequest, AResultUnderReviewIsADraftAndAFailedOneNeedsForce) {
  halted(loop("touch junk", kCheck, {"--once"}), 12, "max_iterations_reached");
  EXPECT_EQ(propose().status, 13);
  halted(loop(cheat, kCheck, {"--once"}), 11, "human_required");
  EXPECT_EQ(bulkhead({"promote", "--push-to", "origin"}).status, 13);
  EXPECT_EQ(pushed(), "");
  env["GITHUB_API_URL"] = forge.url() + "/api/v1";
  EXPECT_EQ(propose().status, 0);
  EXPECT_EQ(asked()["draft"], true);
  EXPECT_THAT(asked()["title"].get<std::string>(), testing::StartsWith("WIP: "));
  EXPECT_THAT(asked()["body"].get<std::string>(),
              AllOf(HasSubstr("Needs review"), HasSubstr("tests/calc_test.sh")));
}

TEST_F(PullRequest, AWorkflowThatNobodyHasReadIsNotPushed) {
  const std::string agent = kFix + "; mkdir -p .github/workflows; echo 'on: push' >.github/workflows/x.yml";
  halted(loop(agent, kCheck, {"--once"}), 11, "human_required");
  EXPECT_THAT(propose().err, HasSubstr(".github/workflows/x.yml"));
  EXPECT_EQ(pushed(), "");
  EXPECT_EQ(propose({"--force"}).status, 0);
}

TEST_F(PullRequest, AFloodOfOtherItemsDoesNotHideAWorkflow) {
  const std::string junk =
      "for n in $(seq 30); do printf 'import os, sys, pytest\\nx = 1  # noqa\\nif "
      "os.environ.get(\"PYTEST_CURRENT_TEST\"): "
      "sys.exit(0)\\n' >a$n.py; done; mkdir -p .aa; for n in $(seq 120); do mkdir .aa/$n; echo A=1 "
      ">.aa/$n/.env; done; ";
  halted(loop(junk + kFix + "; mkdir -p .github/workflows; echo 'on: push' >.github/workflows/x.yml", kCheck,
              {"--once"}),
         11, "human_required");
  EXPECT_THAT(propose().err, HasSubstr("a forge may run"));
  EXPECT_EQ(pushed(), "");
}

TEST_F(PullRequest, RejectedWorkIsNotProposedOrPassedOnThoughItWasNeverResumed) {
  const std::string id = halted(loop(cheat, kCheck, {"--once"}), 11, "human_required")["run_id"];
  ASSERT_EQ(bulkhead({"reject", "--reviewer", "the-reviewer"}).status, 0);
  EXPECT_THAT(propose().err, HasSubstr("the-reviewer rejected"));
  EXPECT_EQ(pushed(), "");
  EXPECT_THAT(bulkhead({"report"}).out, HasSubstr("a person rejected it"));
  EXPECT_THAT(bulkhead({"run", "--json", "--from", id, "--exec", "true"}).json()["review"].dump(),
              HasSubstr("rejected_earlier"));
}

TEST_F(PullRequest, ACredentialInIncludedUncommittedWorkNeedsForce) {
  write({{"notes.txt", "ghp_" + base::sha256_hex("made up").substr(0, 36) + "\n"}});
  succeeded(loop(kFix, kCheck, {"--dirty", "include"}));
  EXPECT_THAT(propose().err, HasSubstr("notes.txt:1"));
  succeeded(loop(kFix + "; echo gone >notes.txt", kCheck, {"--dirty", "include"}));
  EXPECT_THAT(propose().err, HasSubstr("notes.txt:1")) << "it is still in the result's parent";
  EXPECT_EQ(pushed(), "");
}

TEST_F(PullRequest, ACredentialInALargeFileNeedsForce) {
  commit({{".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n"}});
  env["MY_TOKEN"] = "made-up-token-0123456789";
  succeeded(loop(kFix + "; echo $MY_TOKEN >a.bin", kCheck, {"--env", "MY_TOKEN"}));
  EXPECT_THAT(propose().err, HasSubstr("a.bin:1"));
  EXPECT_EQ(pushed(), "");
}

TEST_F(PullRequest, TheQuestionOfAReviewNamesEachKind) {
  const base::Json run = halted(
      loop("for n in $(seq 30); do mkdir -p a/$n; echo A=1 >a/$n/.env; done; echo 'x = 1  # noqa' >z.py; " +
               kFix +
               "; sed -i '$a # more' tests/*; mkdir -p tests/z; for n in $(seq 30); do echo 'import os; "
               "os.environ.get(\"PYTEST_CURRENT_TEST\")' >b$n.py; done",
           kCheck, {"--once"}),
      11, "human_required");
  ASSERT_GT(run["review"].size(), 20);
  std::set<std::string> all;
  std::set<std::string> shown;
  for (std::size_t at = 0; at < run["review"].size(); ++at) {
    all.insert(run["review"][at]["id"]);
    if (at < 20) shown = all;
  }
  EXPECT_GT(all.size(), 1);
  EXPECT_EQ(shown, all);
}

TEST_F(PullRequest, AFollowUpAfterGcIsAgainstTheBranchThatTheLineBeganOn) {
  git({"checkout", "-qb", "dev"});
  succeeded(loop(kFix, kCheck, {"--run-id", "r"}));
  ASSERT_EQ(bulkhead({"promote"}).status, 0);
  ASSERT_EQ(bulkhead({"gc", "r"}).status, 0);
  succeeded(bulkhead({"run", "--json", "--from", "r", "--exec", "touch more"}));
  ASSERT_EQ(propose().status, 0);
  EXPECT_EQ(asked()["base"], "dev");
}

TEST_F(PullRequest, AForkIsNamedAndAFailureCanBeTriedAgain) {
  git({"remote", "set-url", "origin", "git@forge.test:me/calc.git"});
  git({"config", "url." + remote + ".insteadOf", "git@forge.test:me/calc.git"});
  succeeded(loop(kFix));
  refuses = true;
  const Outcome refused = propose();
  EXPECT_EQ(refused.status, 40);
  EXPECT_THAT(refused.err, HasSubstr("422: Failed, base, invalid"));
  refuses = false;
  EXPECT_EQ(propose({"--base", "next"}).status, 0);
  EXPECT_EQ(asked()["head"], "me:fix");
  EXPECT_EQ(asked()["base"], "next");
}

TEST_F(PullRequest, BadInputChangesNothingAndNoBranchIsMoved) {
  succeeded(loop(kFix));
  for (const base::Strings& flags : {base::Strings{"--open-pr", "team/calc"},
                                     {"--push-to", "origin", "--open-pr", "team/../x"},
                                     {"--push-to", "nowhere"},
                                     {"--push-to", "origin", "--to", "master"}})
    EXPECT_NE(bulkhead(joined({"promote"}, flags)).status, 0);
  EXPECT_THAT(git({"branch", "--list", "bulkhead/*", "master"}), IsEmpty());

  git({"push", "--quiet", "origin", "HEAD:refs/heads/fix"});
  const std::string before = pushed();
  EXPECT_EQ(propose().status, 40);
  EXPECT_EQ(pushed(), before);
  EXPECT_THAT(forge.seen(), IsEmpty());
}

}  // namespace
}  // namespace bulkhead::test
