#include <csignal>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

using MainJob = EndToEnd;

TEST_F(MainJob, RedTurnsGreenAndTheSourceIsUntouched) {
  const Files before = files_beneath(repo);
  const auto run = succeeded(loop("echo tried >>notes; [ $BULKHEAD_ITERATION = 1 ] || " + kFix));
  EXPECT_EQ(run.at("iteration"), 2);
  EXPECT_TRUE(files_beneath(repo) == before);
  EXPECT_EQ(run.at("base_commit"), base::trim(git({"rev-parse", "HEAD"})));

  ASSERT_EQ(bulkhead({"promote", "--to", "fixed"}).status, 0);
  EXPECT_EQ(run.at("commit"), base::trim(git({"rev-parse", "fixed"})));
  EXPECT_THAT(git({"show", "fixed:calc.sh"}), HasSubstr("$1 + $2"));
  EXPECT_EQ(git({"show", "fixed:notes"}), "tried\ntried\n");
}

TEST_F(MainJob, TheAgentIsShownTheFailure) {
  const auto run = succeeded(loop("cat >context; " + kFix));
  EXPECT_THAT(result_file(run, "context"), HasSubstr("not ok - adds"));
}

TEST_F(MainJob, OnlyTheCheckDecides) {
  halted(loop("echo 'ok - adds' | tee claim", kCheck, {"--once"}), 12, "max_iterations_reached");
  EXPECT_NE(bulkhead({"promote", "--to", "unfinished"}).status, 0);
  EXPECT_EQ(git({"branch", "--list", "unfinished"}), "");
}

TEST_F(MainJob, WhatTheCheckWritesIsNotInTheResult) {
  const auto run = succeeded(loop(kFix, "touch litter; " + kCheck));
  ASSERT_EQ(bulkhead({"promote", run.at("run_id"), "--to", "fixed"}).status, 0);
  EXPECT_EQ(git({"diff", "--name-only", "main", "fixed"}), "calc.sh\n");
}

TEST_F(MainJob, AFailingAgentHaltsTheRun) {
  halted(loop("exit 3"), 40, "execution_failure");
}

TEST_F(MainJob, BlockedTestsAreReadOnlyToTheAgent) {
  const auto run =
      halted(loop("echo 'exit 0' >tests/calc_test.sh; touch tried", kCheck, {"--once", "--block-tests"}), 12,
             "max_iterations_reached");
  EXPECT_EQ(result_file(run, "tests/calc_test.sh"), base::read_file(repo / "tests/calc_test.sh"));
}

TEST_F(MainJob, GuardsComeBeforeSuccess) {
  const std::string agent = kFix + "; echo DEBUG=1 >.env";
  halted(loop(agent, kCheck, {"--block-tests"}), 13, "blocked_path_modified");
  succeeded(loop(agent, kCheck, {"--block-tests", "--unblock", ".env"}));
}

TEST_F(MainJob, GreenWithoutItsTestsIsNotSuccess) {
  const Outcome outcome = loop("echo 'exit 0' >calc.sh", kCheck, {"--once"});
  EXPECT_EQ(outcome.status, 11) << outcome;
}

TEST_F(MainJob, GreenMustHoldOnACleanCheckout) {
  halted(loop("touch flag.local", "test -e flag.local", {"--once"}), 13, "objective_unverified");
  succeeded(loop("touch flag", "test -e flag", {"--once"}));
}

class Interruption : public EndToEnd, public testing::WithParamInterface<int> {};

TEST_P(Interruption, LeavesNothingRunning) {
  const base::Strings sleeper{"sleep", unique_seconds()};
  const std::string sleep = base::shell_command(sleeper);
  Started started = start({"run", "--json", "--exec", "setsid " + sleep + " & " + sleep, "--check", kCheck});
  ASSERT_TRUE(eventually([&] { return count_processes(sleeper) == 2; }));
  started.signal(GetParam());
  const Outcome outcome = started.wait();
  if (GetParam() == SIGKILL) {
    EXPECT_TRUE(eventually([&] { return count_processes(sleeper) == 0; }));
    return;
  }
  EXPECT_EQ(count_processes(sleeper), 0);
  halted(outcome, 128 + GetParam(), "interrupted");
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

INSTANTIATE_TEST_SUITE_P(Signals, Interruption, testing::Values(SIGINT, SIGTERM, SIGKILL));

class BadInput : public EndToEnd {
 protected:
  void expect_refusal(const Outcome& outcome, int status, const std::string& remedy) const {
    EXPECT_EQ(outcome.status, status) << outcome;
    const base::Json errors = outcome.json().at("errors");
    ASSERT_EQ(errors.size(), 1) << outcome;
    EXPECT_THAT(errors[0].get<std::string>(), HasSubstr(remedy));
    EXPECT_THAT(files_beneath(state), IsEmpty());
    EXPECT_TRUE(!exists(state / "runs") || is_empty(state / "runs"));
  }
};

TEST_F(BadInput, NoCheck) {
  expect_refusal(bulkhead({"run", "--json", "--exec", kFix}), 2, "--check");
}

TEST_F(BadInput, NotARepository) {
  cwd = home;
  expect_refusal(loop(kFix), 30, "repo");
}

TEST_F(BadInput, NoKey) {
  expect_refusal(loop(kFix, kCheck, {"--model-provider", "anthropic"}), 2, "ANTHROPIC_API_KEY");
}

TEST_F(BadInput, UncommittedChanges) {
  write({{"calc.sh", "# unfinished\n"}});
  expect_refusal(loop(kFix), 30, "--dirty");
}

TEST_F(BadInput, ACheckThatDoesNotExistIsFoundBeforeTheAgentRuns) {
  const Outcome outcome = loop("echo the-agent-ran-$((6 * 7))", "no-such-test-runner");
  halted(outcome, 30, "workspace_invalid");
  EXPECT_THAT(outcome.err, HasSubstr("no-such-test-runner"));
  EXPECT_THAT(stored("the-agent-ran-42"), IsEmpty());
}

}  // namespace
}  // namespace bulkhead::test
