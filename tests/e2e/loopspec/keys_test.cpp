// What a variable's type, a schedule and `auto_approve_in` do in a run.

#include "tests/e2e/loopspec/spec_fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class LoopSpecKeys : public LoopSpecRun {
 protected:
  // In milliseconds.
  static std::vector<int> sleeps(const base::Json& result) {
    std::vector<int> lengths;
    for (const auto& event : json_lines(base::Path(result["run_dir"].get<std::string>()) / "events.jsonl")) {
      if (event["type"] == "sleep") lengths.push_back(event["length_ms"]);
    }
    return lengths;
  }

  const std::string three_polls =
      "terminate: {signal: oracle, until: state.n >= 3}\n"
      "body:\n  - {id: poll, kind: shell, cmd: 'true', on_done: {incr: n}}\n";
};

TEST_F(LoopSpecKeys, TextThatSpellsTheTypeIsSavedAsIt) {
  const auto done = succeeded(
      run("body: [{id: a, kind: shell, cmd: 'echo 3; exit 1', save: {n: $.stdout, got: $.stdout}}]"));
  EXPECT_EQ(done["state"].dump(), R"({"got":"3\n","log":[],"n":3})");
}

TEST_F(LoopSpecKeys, AValueOfAnotherTypeStopsTheRunAndResumeAsksAgain) {
  const Outcome first = run(R"(
body:
  - id: count
    kind: shell
    cmd: test -e seen && echo 4 || { touch seen; echo many; }
    save: {got: $.code, n: $.stdout}
gates: [{ask: Go on?}])");
  const auto stopped = halted(first, 40, "execution_failure");
  EXPECT_THAT(first.err, HasSubstr("step count: state.n is of the type int"));
  EXPECT_EQ(stopped["state"].dump(), R"({"got":null,"log":[],"n":0})");
  halted(resume(), 11, "human_required");
  EXPECT_EQ(succeeded(approve_and_resume())["state"]["n"], 4);
}

TEST_F(LoopSpecKeys, AnAgentWhoseAnswerHasAnotherTypeIsAskedAgain) {
  const auto done =
      succeeded(run("retry: {max: 1, backoff_ms: 1}\n"
                    "body: [{id: a, kind: agent, harness: cli, prompt: x, save: {n: $.result}}]",
                    {"--exec", "test -e seen && echo 8 || { touch seen; echo eight; }"}));
  EXPECT_EQ(done["state"]["n"], 8);
}

TEST_F(LoopSpecKeys, AnExpressionThatIsSetIsCheckedToo) {
  halted(run("body: [{id: a, kind: shell, cmd: 'true', on_done: {set: {n: {$expr: 1 / 2}}}}]"), 40,
         "execution_failure");
}

TEST_F(LoopSpecKeys, AWatcherPausesAfterEachPollThatDidNotSleep) {
  const auto done = succeeded(run(three_polls + "  - {id: nap, kind: sleep, for: 30ms, when: state.n == 1}\n"
                                                "schedule: {mode: watch}"));
  EXPECT_THAT(sleeps(done), testing::ElementsAre(30, 30));
}

TEST_F(LoopSpecKeys, AWatcherPollsNoMoreOnceItsWallclockEndsInAPause) {
  const auto done =
      halted(run(three_polls + "schedule: {mode: forever}\n"
                               "caps: {max_iterations: 9, budget: {wallclock: 1s}, on_cap_exceeded: fail}"),
             18, "budget_exceeded");
  EXPECT_EQ(done["iteration"], 1);
}

TEST_F(LoopSpecKeys, AScheduleThatStartsWholeRunsSlowsNone) {
  EXPECT_THAT(sleeps(succeeded(run(three_polls + "schedule: {mode: cron, cron: 0 7 * * *}"))),
              testing::IsEmpty());
}

TEST_F(LoopSpecKeys, OnlyTheRunsModePassesAGateUnasked) {
  const auto waiting =
      halted(run("body: [{id: a, kind: breakpoint, ask: First?, auto_approve_in: [nonInteractive]}]\n"
                 "gates: [{ask: Second?, auto_approve_in: [ci]}]"),
             11, "human_required");
  EXPECT_EQ(waiting["message"], "Second?");
  EXPECT_FALSE(stored("Nobody was asked").empty());
  succeeded(approve_and_resume());
}

}  // namespace
}  // namespace bulkhead::test
