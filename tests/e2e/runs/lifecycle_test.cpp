// Stopping, resuming, listing and removing runs.

#include <csignal>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

const std::string kCountIterations = "echo $BULKHEAD_ITERATION >>notes";

using Lifecycle = EndToEnd;

TEST_F(Lifecycle, ACapHoldsUntilItIsRaisedAndTheNoteReachesTheAgent) {
  const std::string agent = kCountIterations + "; grep -c 'look at x' >noted$BULKHEAD_ITERATION; true";
  halted(loop(agent, "grep 3 notes", {"--max-iterations", "1"}), 12, "max_iterations_reached");
  EXPECT_EQ(halted(bulkhead({"resume", "--json"}), 12, "max_iterations_reached")["iteration"], 1);

  const auto run = succeeded(bulkhead({"resume", "--json", "--max-iterations", "5", "--note", "look at x"}));
  EXPECT_EQ(result_file(run, "notes"), "1\n2\n3\n");
  EXPECT_EQ(result_file(run, "noted2"), "1\n");
  EXPECT_EQ(result_file(run, "noted3"), "0\n");
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json"}))["commit"], run["commit"]);
}

TEST_F(Lifecycle, AListOfManyRunsFollowsEveryChangeToThem) {
  halted(loop(kCountIterations, "grep 2 notes", {"--run-id", "real", "--max-iterations", "1"}), 12,
         "max_iterations_reached");
  base::Json summary = base::parse_json(base::read_file(state / "runs/real/summary.json")).value();
  for (int number = 10; number < 50; ++number) {
    const std::string id = "copy" + std::to_string(number);
    summary["run_id"] = id;
    create_directory(state / "runs" / id);
    base::write_file(state / "runs" / id / "summary.json", base::to_text(summary));
  }
  const std::string listed = bulkhead({"list"}).out;
  EXPECT_EQ(base::lines(listed).size(), 42U);
  EXPECT_EQ(bulkhead({"list"}).out, listed);
  const base::Path index = state / "runs.index";
  resize_file(index, file_size(index) / 2);
  EXPECT_EQ(bulkhead({"list"}).out, listed);

  succeeded(bulkhead({"resume", "--json", "real", "--max-iterations", "2"}));
  base::remove_tree(state / "runs/copy17");
  EXPECT_THAT(bulkhead({"list"}).out, testing::ContainsRegex("real .* success_condition_met +2 "));
  EXPECT_THAT(stored("copy17"), testing::IsEmpty());
  EXPECT_EQ(bulkhead({"list", "--json"}).json()["runs"].size(), 40U);
  EXPECT_EQ(bulkhead({"status", "--json"}).json()["run_id"], "real");
}

TEST_F(Lifecycle, AnInterruptedIterationGoesOnFromItsWork) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const std::string id = "r" + std::to_string(signal);
    const std::string seconds = unique_seconds();
    const std::string agent =
        kCountIterations + "; [ $BULKHEAD_ITERATION = 1 ] || grep -q hurry || sleep " + seconds;
    Started first = start({"run", "--run-id", id, "--exec", agent, "--check", "grep 2 notes"});
    ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
    EXPECT_EQ(bulkhead({"resume", id}).status, 30);
    first.signal(signal);
    EXPECT_EQ(first.wait().status, 128 + signal);
    EXPECT_EQ(bulkhead({"status", "--json", id}).json()["phase"], signal == SIGKILL ? "crashed" : "halted");

    const auto run = succeeded(bulkhead({"resume", "--json", id, "--note", "hurry"}));
    EXPECT_EQ(result_file(run, "notes"), "1\n2\n2\n");
    EXPECT_EQ(bulkhead({"verify", id}).status, 0);
  }
}

TEST_F(Lifecycle, ADetachedRunCanBeFollowedAndStopped) {
  const std::string seconds = unique_seconds();
  const Outcome detached = bulkhead(
      {"run", "--detach", "--exec", R"(printf 'he\033]0;x\007llo\n'; sleep )" + seconds, "--check", "false"});
  ASSERT_EQ(detached.status, 0) << detached;
  const std::string id(base::trim(detached.out));
  Started follower = start({"logs", "-f", id});
  EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  EXPECT_THAT(bulkhead({"list"}).out, testing::ContainsRegex(id + ".* running "));

  EXPECT_EQ(bulkhead({"stop", "--json"}).json()["halt_reason"], "interrupted");
  EXPECT_EQ(count_processes({"sleep", seconds}), 0);
  EXPECT_THAT(follower.wait().out, HasSubstr("\nhello\n"));
}

TEST_F(Lifecycle, ADetachedRunThatCannotStartSaysSo) {
  succeeded(loop(kFix, kCheck, {"--run-id", "taken"}));
  const Outcome refused = loop(kFix, kCheck, {"--run-id", "taken", "--detach"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.json()["errors"].dump(), HasSubstr("already"));
}

TEST_F(Lifecycle, GcSparesUnpromotedWorkAndReceiptsUnlessTold) {
  succeeded(loop(kFix, kCheck, {"--run-id", "kept"}));
  succeeded(loop(kFix, kCheck, {"--run-id", "taken"}));
  ASSERT_EQ(bulkhead({"promote", "--json"}).json()["run_id"], "taken");
  bulkhead({"gc"});
  EXPECT_EQ(bulkhead({"diff", "taken"}).status, 0);

  bulkhead({"gc", "--older-than", "0"});
  EXPECT_THAT(bulkhead({"diff", "kept"}).out, HasSubstr("calc.sh"));
  EXPECT_EQ(bulkhead({"diff", "taken"}).status, 30);
  EXPECT_EQ(bulkhead({"verify", "taken"}).status, 0);

  bulkhead({"gc", "--older-than", "0", "--receipts"});
  EXPECT_EQ(bulkhead({"list", "--json"}).json()["runs"].size(), 1U);
  EXPECT_EQ(bulkhead({"promote", "kept"}).status, 0);
}

TEST_F(Lifecycle, WithoutAnIdEveryCommandMeansTheLatestRun) {
  halted(loop("echo 1 >>w", kCheck, {"--run-id", "older", "--once"}), 12, "max_iterations_reached");
  succeeded(loop(kFix, kCheck, {"--run-id", "done"}));
  EXPECT_EQ(bulkhead({"resume", "--note", "more", "--max-iterations", "5"}).status, 2);
  EXPECT_EQ(bulkhead({"stop"}).status, 2);
  EXPECT_EQ(bulkhead({"status", "--json", "older"}).json()["iteration"], 1);

  halted(loop("echo 2 >>w", kCheck, {"--once"}), 12, "max_iterations_reached");
  EXPECT_EQ(bulkhead({"promote"}).status, 13);
  EXPECT_EQ(bulkhead({"promote", "done"}).status, 0);
}

TEST_F(Lifecycle, SeveralSweepsAtOnceAllSucceed) {
  for (int run = 0; run < 10; ++run) succeeded(loop("echo 1 >w", "true"));
  std::vector<Started> sweeps;
  sweeps.reserve(3);
  for (int sweep = 0; sweep < 3; ++sweep)
    sweeps.push_back(start({"gc", "--older-than", "0", "--unpromoted", "--receipts"}));
  for (Started& sweep : sweeps) EXPECT_EQ(sweep.wait().status, 0);
  EXPECT_TRUE(bulkhead({"list", "--json"}).json()["runs"].empty());
}

TEST_F(Lifecycle, AFailedAgentsWorkIsKeptAndTheHookIsTold) {
  const base::Path told = temp.path() / "told";
  const auto run = halted(loop("echo half >work; echo oops >&2; exit 3", kCheck,
                               {"--on-halt", "echo $BULKHEAD_HALT_REASON >" + told.string()}),
                          40, "execution_failure");
  EXPECT_THAT(run["errors"].dump(), HasSubstr("oops"));
  EXPECT_EQ(result_file(run, "work"), "half\n");
  EXPECT_EQ(base::read_file(told), "execution_failure\n");
}

TEST_F(Lifecycle, TheDurationCapEndsAStepInProgress) {
  halted(loop("sleep 50", kCheck, {"--max-duration", "1s"}), 18, "budget_exceeded");
}

using SetupStep = EndToEnd;

TEST_F(EndToEnd, APromptNamesAFailureThatALongOutputHides) {
  const std::string check = "echo 1..9000; seq 9000 | sed 's/^/ok /; s/^ok 4500$/not & buried/'; false";
  EXPECT_THAT(bulkhead({"build-context", "--check", check}).out, HasSubstr("Failing: buried"));
}

TEST_F(SetupStep, RunsAgainOnlyWhenAManifestChanges) {
  commit({{"package.json", "1\n"}});
  const std::string agent = kCountIterations + "; [ $BULKHEAD_ITERATION = 1 ] || echo 2 >package.json";
  const auto run =
      succeeded(loop(agent, "grep 2 $HOME/installed", {"--setup", "cp package.json $HOME/installed"}));
  int setups = 0;
  for (const auto& event : json_lines(run["run_dir"].get<std::string>() + "/events.jsonl")) {
    setups += event["type"] == "step" && event["role"] == "setup" ? 1 : 0;
  }
  // At the start, after the change, and on the clean checkout.
  EXPECT_EQ(setups, 3);
}

TEST_F(SetupStep, AManifestThatTheAgentBrokeIsItsNextFailure) {
  commit({{"package.json", "good\n"}});
  const std::string agent =
      "if grep -q unreadable; then echo good >package.json; " + kFix + "; else echo bad >package.json; fi";
  const auto run =
      succeeded(loop(agent, kCheck, {"--setup", "grep -q good package.json || ! echo unreadable"}));
  EXPECT_EQ(run["iteration"], 2);
}

TEST_F(SetupStep, CannotBeUsedToRewriteTheTests) {
  commit({{"package.json", "true\n"}});
  const std::string agent = "echo 'echo true >tests/calc_test.sh' >package.json";
  halted(loop(agent, kCheck, {"--block-tests", "--setup", "sh package.json"}), 13, "blocked_path_modified");
}

TEST_F(SetupStep, CannotBeUsedToAddABlockedFile) {
  commit({{"install.sh", "true\n"}, {".gitignore", "hidden\n"}});
  for (const std::string planted :
       {"conftest.py", "tests/more.sh", "new/deep/conftest.py", "hidden/conftest.py"}) {
    const std::string agent = kFix + "; echo 'install -D /dev/null " + planted + "' >install.sh";
    const auto run = halted(loop(agent, kCheck, {"--block-tests", "--setup", "sh install.sh"}), 13,
                            "blocked_path_modified");
    EXPECT_THAT(run["message"].get<std::string>(), HasSubstr(planted));
    succeeded(loop(agent, kCheck, {"--block-tests", "--setup", "sh install.sh", "--unblock", planted}));
  }
}

TEST_F(SetupStep, HidesNothingInAFolderThatCannotBeListed) {
  commit({{"install.sh", "true\n"}, {".gitignore", "test-results\n"}});
  const std::string agent =
      kFix + "; echo 'install -D /dev/null test-results/conftest.py; chmod 111 test-results' >install.sh";
  halted(loop(agent, kCheck, {"--block-tests", "--setup", "sh install.sh"}), 13, "blocked_path_modified");
}

TEST_F(SetupStep, IsHeldToItsBaselineAfterAResume) {
  commit({{"install.sh", "touch .env\n"}});
  const std::string agent =
      "[ $BULKHEAD_ITERATION = 1 ] || { " + kFix + "; echo touch conftest.py >>install.sh; }; echo >>notes";
  halted(loop(agent, kCheck, {"--block-tests", "--setup", "sh install.sh", "--once"}), 12,
         "max_iterations_reached");
  const auto run =
      halted(bulkhead({"resume", "--json", "--max-iterations", "2"}), 13, "blocked_path_modified");
  EXPECT_THAT(run["message"].get<std::string>(), HasSubstr("paths: conftest.py."));
}

TEST_F(SetupStep, MayInstallPackagesThatShipTests) {
  commit({{"package.json", "add .env vendor/a/test/t.js\n"}, {".gitignore", "node_modules\n"}});
  const std::string setup = "add() { for f; do install -D /dev/null $f; done; }; . ./package.json";
  const std::string agent = kFix +
                            "; echo add vendor/b/test/t.js node_modules/x/test/t.js venv/pyvenv.cfg "
                            "venv/lib/x/conftest.py >>package.json";
  // The check leaves a blocked file of its own before set-up runs again.
  succeeded(loop(agent, "touch tests/cache; " + kCheck, {"--block-tests", "--setup", setup}));
}

TEST_F(SetupStep, AFailureAtTheStartNamesItself) {
  const auto run = halted(loop(kFix, kCheck, {"--setup", "echo no-mirror; false"}), 30, "workspace_invalid");
  EXPECT_THAT(run["errors"].dump(), HasSubstr("no-mirror"));
  EXPECT_EQ(run["iteration"], 0);
}

}  // namespace
}  // namespace bulkhead::test
