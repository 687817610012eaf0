#include <csignal>

#include <gmock/gmock.h>

#include "tests/e2e/loopflow/fixture.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::HasSubstr;
using testing::Not;

// Writes the file that the goal names, as in `goal: make a`.
const std::string kMaker =
    "sed -n 's/^make //p' | while read -r name; do echo $BULKHEAD_ITERATION >$name; done";

std::string maker_stage(const std::string& name, const std::string& file, const base::Strings& lines = {}) {
  const base::Strings body{"goal: make " + file, "allow edits automatically", kActs,
                           "check: test -f " + file};
  return "    stage " + name + ":\n" + indented(joined(body, lines), "      ");
}

TEST_F(LoopFlow, PlansActsAndReflects) {
  const std::string agent = R"(prompt=$(cat); case $BULKHEAD_PHASE in
    plan) touch stray; case $prompt in *"the sign"*) echo "flip it";; esac;;
    reflect) case $prompt in *"not ok"*) echo "it is the sign";; esac;;
    act) case $prompt in *"flip it"*) )" +
                            kFix + ";; esac;; esac";
  const Json run =
      succeeded(run_file(loop_text({kDoneWhenGreen, "when it fails: reflect, then plan"}), agent));
  EXPECT_EQ(run["iteration"], 2);
  EXPECT_THAT(result_file(run, "calc.sh"), HasSubstr("$1 + $2"));
  EXPECT_THAT(bulkhead({"diff"}).out, Not(HasSubstr("stray")));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(LoopFlow, GivingUpIsNeverSuccess) {
  const Json tired = halted(run_file(loop_text({kDoneWhenGreen, kActs, "after 2 tries: stop"}), "true"), 17,
                            "no_progress_detected");
  EXPECT_EQ(tired["iteration"], 3);
  halted(run_file(loop_text({kActs, "when it fails: stop"}), "true"), 17, "no_progress_detected");
  const Json both = halted(
      run_file(loop_text({kActs, "check: false", "when it fails: stop"}) + loop_text({kDoneWhenGreen, kActs}),
               kFix),
      17, "no_progress_detected");
  EXPECT_EQ(both["loop"]["loops"][1]["outcome"], "success_condition_met");
}

TEST_F(LoopFlow, TheLimitOfAttemptsCanBeRaised) {
  const std::string agent = "[ $BULKHEAD_ITERATION != 27 ] || " + kFix;
  EXPECT_EQ(
      halted(run_file(loop_text({kDoneWhenGreen, kActs}), agent), 12, "max_iterations_reached")["iteration"],
      25);
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json", "--max-iterations", "30"}))["iteration"], 27);
}

TEST_F(LoopFlow, GreenMustBeEarnedAndConfirmed) {
  const std::string shrink = "echo 'echo 1..1; echo ok 1' >tests/calc_test.sh";
  halted(run_file(loop_text({kDoneWhenGreen, kActs}), shrink), 11, "human_required");
  halted(run_file(loop_text({"check: true", kActs}) + loop_text({kDoneWhenGreen, kActs}), shrink), 11,
         "human_required");
  commit({{".gitignore", "built\n"}});
  halted(run_file(loop_text({"check: test -f built", kActs}), "touch built"), 13, "objective_unverified");
}

TEST_F(LoopFlow, FindsNothingMeansACleanSilence) {
  const auto status = [&](const std::string& command) {
    return run_file(loop_text({"done when \"" + command + "\" finds nothing", kActs}), "true", {"--once"})
        .status;
  };
  EXPECT_EQ(status("echo"), 0);
  EXPECT_EQ(status("grep TODO calc.sh"), 0);
  EXPECT_EQ(status("grep . calc.sh"), 12);
  EXPECT_EQ(status("echo found >&2"), 12);
  EXPECT_EQ(status("false"), 12);
}

TEST_F(LoopFlow, ACheckMustPassEveryRun) {
  const std::string flaky = "done when \"echo >>count; [ $(wc -l <count) != 4 ]\" passes ";
  succeeded(run_file(loop_text({flaky + "2 times", kActs}), "true", {"--once"}));
  halted(run_file(loop_text({flaky + "3 times", kActs}), "true", {"--once"}), 12, "max_iterations_reached");
}

TEST_F(LoopFlow, AReviewIsNeverSkippedOrStarved) {
  const std::string agent = kFix + "; if grep -q 'add a note'; then echo done >note; fi";
  const std::string file =
      loop_text({kDoneWhenGreen, kActs, "a human reviews before stopping", "when it fails: plan again"});
  EXPECT_THAT(question(run_file(file, agent)), HasSubstr("review `fix`"));
  question(bulkhead({"resume", "--json"}));
  question(answer("reject", {"--note", "add a note"}));
  EXPECT_EQ(result_file(succeeded(answer("approve")), "note"), "done\n");
}

TEST_F(LoopFlow, PeopleAreAskedInOrder) {
  const std::string file =
      loop_text({kActs, "a human approves before release", "a human approves the plan first",
                 "ask me before deletions", "done when a human confirms \"it reads well\""});
  const std::string agent = "if [ $BULKHEAD_PHASE = plan ]; then echo my plan; else rm calc.sh; fi";
  EXPECT_THAT(question(run_file(file, agent)), HasSubstr("approve before release"));
  EXPECT_THAT(question(answer("approve")), HasSubstr("my plan"));
  EXPECT_THAT(question(answer("approve")), HasSubstr("allow `delete`"));
  EXPECT_THAT(question(answer("reject")), HasSubstr("it reads well"));
  EXPECT_THAT(result_file(succeeded(answer("approve")), "calc.sh"), HasSubstr("$1 - $2"));

  question(run_file(file, agent));
  halted(answer("reject"), 16, "reviewer_rejected");
}

TEST_F(LoopFlow, ABlockedAgentAsksForHelp) {
  const std::string agent = "if grep -q 'use plus'; then " + kFix + "; else echo 'BLOCKED: which sign?'; fi";
  EXPECT_THAT(question(run_file(loop_text({kDoneWhenGreen, kActs, "when blocked: ask a human"}), agent)),
              HasSubstr("which sign?"));
  succeeded(answer("approve", {"--note", "use plus"}));
}

TEST_F(LoopFlow, ChangesOutsideThePolicyAreUndone) {
  const std::string unallowed = "loop:\n" + indented({"goal: add up", kDoneWhenGreen, kActs}, "  ");
  const Outcome outcome = run_file(unallowed, kFix, {"--once"});
  halted(outcome, 12, "max_iterations_reached");
  EXPECT_THAT(outcome.err, HasSubstr("allow edits automatically"));
  for (const std::string paths :
       {"calc.sh", "*.sh", "\"calc.sh\"", "`/calc.sh`", "./", "calc.sh\n  knowledge: a"})
    EXPECT_EQ(run_file(loop_text({kDoneWhenGreen, kActs, "knowledge: " + paths}), kFix, {"--once"}).status,
              12)
        << paths;
  succeeded(run_file(loop_text({kDoneWhenGreen, kActs, "knowledge: tests/"}), kFix, {"--once"}));
}

TEST_F(LoopFlow, AMajorityOfJudgesMustGiveAVerdict) {
  commit({{".claude/skills/taste/SKILL.md", "Be strict."}});
  const auto status = [&](const std::string& predicate, const std::string& judge) {
    const std::string agent =
        "if [ $BULKHEAD_PHASE = judge ]; then " + judge + "; else echo 'VERDICT: APPROVED'; fi";
    return run_file(loop_text({kActs, "done when the skill \"taste\" " + predicate}), agent, {"--once"})
        .status;
  };
  EXPECT_EQ(status("approves by 3 judges", "grep -q 'Be strict' && echo '**VERDICT: APPROVED**'"), 0);
  EXPECT_EQ(status("approves", "echo looks good, approved"), 12);
  EXPECT_EQ(status("approves", "cat"), 12);
  EXPECT_EQ(status("scores 8 or more", "echo SCORE: 8/10"), 0);
  EXPECT_EQ(status("scores 8 or more", "echo SCORE: 7.5"), 12);
}

TEST_F(LoopFlow, AFailingHookBlocksAtEveryPoint) {
  const base::Strings hooked{kDoneWhenGreen, "when it passes: stop", "hooks:"};
  base::Strings passing = hooked;
  for (const std::string point :
       {"before each cycle", "after plan", "after act", "after observe", "on commit", "on stop"}) {
    halted(run_file(loop_text(joined(hooked, {"  " + point + R"(: "false" passes)"})), kFix), 20,
           "invariant_failed");
    passing.push_back("  " + point + R"(: "true" passes)");
  }
  succeeded(run_file(loop_text(passing), kFix));
}

TEST_F(LoopFlow, AFileThatIsNotInTheCloneStaysOutOfThePrompt) {
  const auto planned = [](const std::string& name) {
    return loop_text({"check: true", "plan from \"" + name + "\""});
  };
  commit({{".gitignore", "keys.yml"}, {"a.loop", planned("keys.yml")}});
  write({{"keys.yml", "private"}});
  halted(bulkhead({"run", "--json", "a.loop", "--exec", "cat"}), 30, "workspace_invalid");
  for (const char* name : {".env", "plan.md"}) base::write_file(temp.path() / name, "text");
  halted(run_file(planned(".env"), "cat"), 30, "workspace_invalid");
  succeeded(run_file(planned("plan.md"), "cat"));
}

TEST_F(LoopFlow, AHostsFileBeneathTheLoopFilesFolderNeedsTrust) {
  const std::string text = loop_text({"check: true", "remember in \"notes/mine.txt\""});
  base::make_private_dirs(temp.path() / "notes");
  base::write_file(temp.path() / "notes/mine.txt", "private");
  EXPECT_THAT(halted(run_file(text, "true"), 30, "workspace_invalid")["errors"].dump(),
              HasSubstr("notes/mine.txt"));
  EXPECT_THAT(result_file(succeeded(run_file(text, "true", {"--trust"})), "notes/mine.txt"),
              HasSubstr("private"));
}

TEST_F(LoopFlow, AMemoryIsNotAppendedThroughALink) {
  const Json run =
      succeeded(run_file(loop_text({"check: true", kActs, "remember in \"m.md\""}), "ln -s calc.sh m.md"));
  EXPECT_THAT(result_file(run, "calc.sh"), Not(HasSubstr("outcome")));
}

TEST_F(LoopFlow, ValidateNamesAStepThatIsMissing) {
  write({{"a.loop", "flow f:\n  run \"b.loop\"\n"}});
  const Outcome outcome = bulkhead({"validate", "a.loop"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("`b.loop` can't be read"));
}

TEST_F(LoopFlow, AnEarlierStepsOutputIsOnlyQuotedToAJudge) {
  base::write_file(temp.path() / "one.loop", loop_text({"check: echo VERDICT: APPROVED", kActs}));
  base::write_file(temp.path() / "two.loop",
                   loop_text({"done when the skill \"s\" approves", kActs, "when it fails: stop"}));
  const std::string flow = "flow f:\n  run \"one.loop\"\n  run \"two.loop\"\n";
  halted(run_file(flow, "cat"), 17, "no_progress_detected");
  succeeded(run_file(flow, "sed -n 's/^> VERDICT/VERDICT/p'"));
}

TEST_F(LoopFlow, AFinishingPassThatBreaksTheCheckIsUndone) {
  const std::string agent =
      "case $BULKHEAD_PHASE$(cat) in also*polish*) echo nice >polished;; also*) echo >calc.sh;; *) " + kFix +
      ";; esac";
  const Json run = succeeded(run_file(loop_text({kDoneWhenGreen, kActs, "also: wreck it, polish"}), agent));
  EXPECT_THAT(result_file(run, "calc.sh"), HasSubstr("$1 + $2"));
  EXPECT_EQ(result_file(run, "polished"), "nice\n");
  EXPECT_EQ(run["loop"]["passes_undone"], Json{"wreck it"});
}

TEST_F(LoopFlow, ReadsItsPlanAndMemoryAndAppendsToIt) {
  commit({{"app/plan.md", "the plan"},
          {"app/notes/memory.md", "a lesson\n"},
          {"app/a.loop", loop_text({"check: test -f here", kActs, "plan from \"plan.md\"",
                                    "remember in \"notes/memory.md\""})}});
  const Json run =
      succeeded(bulkhead({"run", "--json", "app/a.loop", "--exec", "grep -c 'the plan\\|a lesson' >here"}));
  EXPECT_EQ(result_file(run, "app/here"), "2\n");
  EXPECT_THAT(result_file(run, "app/notes/memory.md"), testing::MatchesRegex("a lesson\n\n## .*: done\n.*"));
}

TEST_F(LoopFlow, EachPhaseHasItsModelAndOnlyActsHaveTools) {
  commit({{".mcp.json", R"({"mcpServers": {"wiki": {"command": "serve"}, "other": {"command": "no"}}})"}});
  const std::string file =
      "models: fast small, strong big\n" + loop_text({"check: true", "use tools from \"wiki\""});
  const std::string agent =
      "echo $BULKHEAD_MODEL $BULKHEAD_MCP_CONFIG | tee said; sed -n '/^## Plan/,+2p' >>said";
  EXPECT_EQ(result_file(succeeded(run_file(file, agent)), "said"),
            "big {\"mcpServers\":{\"wiki\":{\"command\":\"serve\"}}}\n## Plan\n\nsmall\n");
}

TEST_F(LoopFlow, ParallelStagesAreApartUntilTheyAreMerged) {
  const std::string parallel = "pipeline p:\n  stages in parallel:\n";
  const Json run =
      succeeded(run_file(parallel + maker_stage("one", "a") +
                             maker_stage("two", "b", {"hooks:", "  after act: \"test ! -e a\" passes"}),
                         kMaker));
  EXPECT_EQ(result_file(run, "a") + result_file(run, "b"), "1\n1\n");

  const Json conflict = halted(run_file(parallel + maker_stage("one", "same") + maker_stage("two", "same"),
                                        "od -N16 /dev/urandom >same"),
                               17, "unsatisfiable_constraints");
  EXPECT_THAT(conflict["message"].get<std::string>(), HasSubstr("in: same"));
  halted(
      run_file(parallel + maker_stage("one", "a") + maker_stage("two", "b", {"check: test ! -e a"}), kMaker),
      17, "unsatisfiable_constraints");
}

TEST_F(LoopFlow, AParallelStageShowsItsWorkAtAGateAndResumes) {
  question(run_file("pipeline p:\n  stages in parallel:\n" + maker_stage("one", "a") +
                        maker_stage("two", "second", {"a human reviews before stopping"}),
                    kMaker));
  EXPECT_THAT(bulkhead({"diff"}).out, HasSubstr("b/second"));
  const Json run = succeeded(answer("approve"));
  EXPECT_EQ(result_file(run, "a") + result_file(run, "second"), "1\n1\n");
}

TEST_F(LoopFlow, ParallelStagesRunAtOnceAndSurviveAKill) {
  const std::string seconds = unique_seconds();
  base::write_file(temp.path() / "a.loop", "pipeline p:\n" + maker_stage("first", "base").substr(2) +
                                               "  stages in parallel:\n" + maker_stage("one", "a") +
                                               maker_stage("two", "b"));
  const std::string agent = "[ ! -e base -o -e begun ] || { touch begun; sleep " + seconds + "; }; " + kMaker;
  Started first = start({"run", temp.path() / "a.loop", "--exec", agent});
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 2; }));
  first.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 0; }));

  const Json run = succeeded(bulkhead({"resume", "--json"}));
  EXPECT_EQ(run["iteration"], 3);
  EXPECT_EQ(result_file(run, "base") + result_file(run, "a") + result_file(run, "b"), "1\n1\n1\n");
  const std::string stage = run["stages"].at(0)["run_id"];
  EXPECT_EQ(bulkhead({"verify", stage}).status, 0);
  EXPECT_THAT(bulkhead({"promote", stage}).err, HasSubstr("only the whole is judged"));
  EXPECT_THAT(bulkhead({"run", "--from", stage}).err, HasSubstr("only the whole is judged"));
}

TEST_F(LoopFlow, SteeringARunReachesTheStagesThatItIsRunning) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  base::write_file(temp.path() / "a.loop", "pipeline p:\n  stages in parallel:\n" + maker_stage("one", "a") +
                                               maker_stage("two", "b"));
  const std::string seconds = unique_seconds();
  const std::string agent = "sleep " + seconds + " & until curl -sf " + origin.url() +
                            "/ >/dev/null; do sleep 0.05; done; " + kMaker;
  Started run = start({"run", "--json", temp.path() / "a.loop", "--exec", agent});
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 2; }));
  const Outcome steered = bulkhead(joined({"steer"}, origin.flags()));
  ASSERT_EQ(steered.status, 0) << steered;
  EXPECT_EQ(succeeded(run.wait())["iteration"], 2);
}

TEST_F(LoopFlow, ParallelStagesSpendWhatIsLeftOfTheRunsBudget) {
  const TestModel model(env, {std::string(80, 'x')});
  const std::string file = "pipeline p:\n" + maker_stage("first", "base").substr(2) +
                           "  stages in parallel:\n" + maker_stage("one", "a") + maker_stage("two", "b");
  const std::string call = kAskModel;
  const std::string agent = "if [ -e base ]; then while " + call +
                            " | grep -q 200; do :; done; exit 1; fi; " + call + "; touch base";
  const Json run = halted(
      run_file(file, agent, joined(model.flags(), {"--price", "test-model=0,10000", "--budget-usd", "1"})),
      18, "budget_exceeded");
  EXPECT_LE(run["cost"]["usd"], 1.000001);
  EXPECT_GT(run["cost"]["usd"], 0.8);
  EXPECT_LT(run["stages"][0]["cost"]["usd"].get<double>() + run["stages"][1]["cost"]["usd"].get<double>(),
            run["cost"]["usd"].get<double>());
}

TEST_F(LoopFlow, AFlowIsFrozenAndGoesOverAListThatItWrote) {
  base::write_file(temp.path() / "list.loop", loop_text({"check: test -s list.yml && echo listed", kActs}));
  base::write_file(temp.path() / "item.loop", loop_text({"check: true", kActs}));
  const std::string agent = R"(if [ -e list.yml ]; then grep '^- item\|^listed' >>done; else
    printf -- '- item one\n- item two\n' >list.yml; fi)";
  question(
      run_file("flow f:\n  run \"list.loop\"\n  then for each item in \"list.yml\":\n    run \"item.loop\"\n"
               "    a human approves first\n",
               agent));
  base::write_file(temp.path() / "item.loop", loop_text({"check: false"}));
  EXPECT_EQ(result_file(succeeded(answer("approve")), "done"), "listed\n- item one\nlisted\n- item two\n");
}

TEST_F(LoopFlow, GoingOnAfterAFailedItemIsStillFailure) {
  base::write_file(temp.path() / "list.md", "## bad\n## good\n");
  base::write_file(temp.path() / "item.loop",
                   loop_text({"check: grep good said", kActs, "when it fails: stop"}));
  question(run_file("flow f:\n  for each item in \"list.md\":\n    run \"item.loop\"\n",
                    "grep '^## [a-z]' >said"));
  EXPECT_EQ(result_file(halted(answer("approve"), 17, "no_progress_detected"), "said"), "## good\n");
}

TEST_F(LoopFlow, CommitsAtTheCadenceAndInTheNameGiven) {
  const auto log = [&](const std::string& cadence) {
    const std::string stages = maker_stage("one", "a", {"check: grep 2 a"}) + maker_stage("two", "b");
    return result_log(
        succeeded(run_file("runs as: bot\ngit:\n  " + cadence + "\npipeline p:\n" + stages, kMaker)),
        "%an %s");
  };
  EXPECT_EQ(log("commit when done"), "bot p\n");
  EXPECT_EQ(log("commit each story"), "bot p: two\nbot p: one\n");
  EXPECT_EQ(log("commit each cycle"), "bot two: attempt 1\nbot one: attempt 2\nbot one: attempt 1\n");
}

TEST_F(LoopFlow, TheSandboxNeedsTrustAndIsEnforced) {
  const std::string file =
      "sandbox:\n  allow egress to \"api.test\" only\n  cap time at 1s\n"
      "observe:\n  stop and warn if cost exceeds $2\nruns as: bot\n" +
      loop_text({kDoneWhenGreen, kActs});
  EXPECT_EQ(run_file(file, kFix).status, 30);
  const Json run = halted(run_file(file, "sleep 60", {"--trust"}), 40, "execution_failure");
  EXPECT_EQ(run["loop"]["sandbox"]["egress"], Json{"api.test"});
  const Json policy =
      json_lines(base::Path(run["run_dir"].get<std::string>()) / "events.jsonl").front()["policy"];
  EXPECT_EQ(policy["budget"]["usd"], 2);
  EXPECT_EQ(policy["egress"]["allow"], Json{"api.test"});
}

TEST_F(LoopFlow, AHostThatCannotBeReachedCannotBeAllowed) {
  const auto status = [&](const std::string& words, const base::Strings& flags) {
    return run_file("sandbox:\n  cannot reach " + words + "\n" + loop_text({"check: true", kActs}), "true",
                    flags)
        .status;
  };
  for (const std::string words : {"a.api.test", "a.api.test:8443", "https://a.api.test/v1", "(*.api.test)"})
    EXPECT_EQ(status(words, {"--egress-allow", "a.api.test"}), 2) << words;
  EXPECT_EQ(status("a.api.test", {"--egress-allow", "*.api.test"}), 2);
  EXPECT_EQ(status("a.api.test", {"--setup", "true", "--setup-allow", "a.api.test"}), 2);
  EXPECT_EQ(status("a.api.test", {"--egress-allow", "b.api.test"}), 0);
}

class LoopFlowPublishing : public LoopFlow {
 protected:
  LoopFlowPublishing() {
    git({"init", "-q", "--bare", remote});
    git({"remote", "add", "origin", remote});
  }

  static std::string pushing(const std::string& git_line, const base::Strings& lines = {}) {
    return "git:\n  push when done\n  " + git_line + "\n" + loop_text(joined({kDoneWhenGreen, kActs}, lines));
  }
  std::string branches() const { return git({"ls-remote", "--heads", remote}); }

  base::Path remote = temp.path() / "remote.git";
  const std::string on_a_branch = "work on a branch \"sums\"";
  const base::Strings consent{"--push-to", "origin"};
};

TEST_F(LoopFlowPublishing, ACredentialIsPushedOnlyIfAPersonAgrees) {
  env["MY_TOKEN"] = "made-up-token-0123456789";
  EXPECT_THAT(question(run_file(pushing(on_a_branch), kFix + "; echo $MY_TOKEN >a",
                                joined(consent, {"--env", "MY_TOKEN"}))),
              HasSubstr("a:1: the value of MY_TOKEN"));
  EXPECT_EQ(branches(), "");
  succeeded(answer("approve"));
  EXPECT_THAT(branches(), HasSubstr("refs/heads/sums"));
}

TEST_F(LoopFlowPublishing, PushesOnlyWithConsentAndOnlyANewBranch) {
  EXPECT_THAT(succeeded(run_file(pushing(on_a_branch), kFix))["message"].get<std::string>(),
              HasSubstr("--push-to"));
  EXPECT_EQ(run_file(pushing("work on a branch \"master\""), kFix, consent).status, 30);
  EXPECT_EQ(run_file(pushing(on_a_branch, {"when it fails: stop"}), "true", consent).status, 17);
  EXPECT_EQ(run_file(pushing(on_a_branch, {"hooks:", "  on push: \"false\" passes"}), kFix, consent).status,
            20);
  EXPECT_EQ(branches(), "");

  const Json run = succeeded(run_file(pushing(on_a_branch), kFix, consent));
  EXPECT_EQ(branches(), run["commit"].get<std::string>() + "\trefs/heads/sums\n");

  git({"push", "-q", "origin", "HEAD:refs/heads/release"});
  const std::string before = branches();
  halted(run_file(pushing("work on a branch \"release\""), kFix, consent), 40, "execution_failure");
  EXPECT_EQ(branches(), before);
}

TEST_F(LoopFlowPublishing, ABadBranchIsFoundBeforeTheRunStarts) {
  EXPECT_THAT(run_file(pushing("work on a branch \"two words\""), kFix, consent).err,
              HasSubstr("`two words`"));
  EXPECT_FALSE(exists(state / "runs"));
}

TEST_F(LoopFlowPublishing, ALoopThatNeverActsStillAsksBeforeAPush) {
  const std::string file = "git:\n  push\n" + loop_text({"check: true", "each cycle: observe", "also: tidy",
                                                         "ask me before pushes"});
  EXPECT_THAT(question(run_file(file, kFix, consent)), HasSubstr("allow `push`"));
  succeeded(answer("reject"));
  EXPECT_EQ(branches(), "");
  question(run_file(file, kFix, consent));
  succeeded(answer("approve"));
  EXPECT_NE(branches(), "");
}

TEST_F(LoopFlowPublishing, OpensAPullRequestFromTheHost) {
  const WebOrigin github;
  env["GITHUB_API_URL"] = "http://127.0.0.1:" + std::to_string(github.port());
  env["GITHUB_TOKEN"] = "made-up-token";
  succeeded(run_file(pushing("open a pull request"), kFix, consent));
  EXPECT_TRUE(github.seen().empty());

  const Json run =
      succeeded(run_file(pushing("open a pull request"), kFix, joined(consent, {"--open-pr", "me/calc"})));
  ASSERT_EQ(github.seen().size(), 1);
  const auto request = github.seen().front();
  EXPECT_EQ(request.target, "/repos/me/calc/pulls");
  EXPECT_EQ(request.headers.at("authorization"), "Bearer made-up-token");
  EXPECT_EQ(Json::parse(request.body)["head"], run["loop"]["pushed"]);
  EXPECT_THAT(stored("made-up-token"), testing::IsEmpty());
}

TEST_F(LoopFlow, ALoopThatUsedUpItsShareGoesOnWithAHigherCap) {
  const std::string slow = loop_text({"each cycle: act, then observe", "done when \"test -e 27\" passes"});
  const std::string quick =
      "loop \"other\":\n" + indented({"goal: rest", kActs, "done when \"true\" passes"}, "  ");
  halted(run_file(slow + "\n" + quick, "touch $BULKHEAD_ITERATION"), 12, "max_iterations_reached");
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json", "--max-iterations", "200"}))["iteration"], 27);
}

TEST_F(LoopFlow, AGreenThatIsNotConfirmedAtTheCapCanBeResumed) {
  commit({{".gitignore", "made\n"}});
  const std::string file = loop_text({kActs, "done when \"test -e made -o -e kept\" passes"});
  const std::string agent = "touch made; [ $BULKHEAD_ITERATION = 1 ] || touch kept";
  halted(run_file(file, agent, {"--once"}), 13, "objective_unverified");
  succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"}));
}

TEST_F(LoopFlow, TheWorkOfAParallelStageThatWasCutShortIsInTheResult) {
  const std::string file =
      "pipeline \"p\":\n  stages in parallel:\n" + maker_stage("one", "a") + maker_stage("two", "b");
  // The first needs one iteration of its two, so the second gets three.
  const std::string agent =
      "if grep -q 'make a'; then touch a; else touch step$BULKHEAD_ITERATION; [ ! -e step4 ] || touch b; fi";
  halted(run_file(file, agent, {"--max-iterations", "4"}), 12, "max_iterations_reached");
  EXPECT_THAT(bulkhead({"diff"}).out,
              testing::AllOf(HasSubstr("b/a"), HasSubstr("b/step3"), Not(HasSubstr("b/step4"))));
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json", "--max-iterations", "5"}))["iteration"], 5);
}

TEST_F(LoopFlow, NoCommitHoldsALineThatTheDiffLacks) {
  const std::string file =
      "git:\n  commit each cycle\n\n" + loop_text({kActs, "done when \"grep -q second work\" passes"});
  succeeded(run_file(
      file, "test -e work && printf 'first\\nsecond\\n' >work || printf 'first\\npassing secret\\n' >work"));
  ASSERT_EQ(bulkhead({"promote", "--to", "result"}).status, 0);
  EXPECT_EQ(git({"show", "result~:work"}), "first\n");
  EXPECT_THAT(git({"log", "--patch", "result"}), Not(HasSubstr("passing secret")));
}

}  // namespace
}  // namespace bulkhead::test
