#include <algorithm>
#include <csignal>

#include "base/crypto.h"
#include "tests/e2e/loopspec/spec_fixture.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

const std::string kCountToFive = R"(
body: [{id: tick, kind: shell, cmd: echo x >>ticks, on_done: {incr: n}}]
terminate: {signal: oracle, until: state.n == 5}
)";

TEST_F(LoopSpecRun, TheExampleMendsItsRepository) {
  const std::string example = BULKHEAD_SOURCE_DIR "/examples/until-green.loopspec.yaml";
  const auto done =
      succeeded(bulkhead({"run", "--json", example, "--input", "check=" + kCheck, "--exec", kFix}));
  EXPECT_EQ(done["iteration"], 2);
  EXPECT_THAT(result_file(done, "calc.sh"), HasSubstr("$1 + $2"));
}

TEST_F(LoopSpecRun, StateKeepsItsTypesAndSeesOnlyGrantedVariables) {
  env["KEPT"] = "private";
  const auto done = succeeded(run(R"(
inputs: {items: {type: list, required: true}}
body:
  - id: each
    kind: reduce
    over: inputs.items
    body:
      - id: show
        kind: shell
        cmd: echo '{"twice":' $((${item} * 2)) ', "code":9}'
        save: {got: $.twice, n: $.code}
        on_done: {append: {log: {twice: {$expr: state.got}, env: {$expr: env.GIVEN + env.KEPT}}}})",
                                  {"--input", "items=[1,2]", "--env", "GIVEN=a"}));
  EXPECT_EQ(done["state"].dump(),
            R"({"got":4,"log":[{"twice":2,"env":"aundefined"},{"twice":4,"env":"aundefined"}],"n":0})");
}

TEST_F(LoopSpecRun, WhatARunLacksIsFoundBeforeItStarts) {
  const std::string body = "body: [{id: a, kind: shell, cmd: 'true'}]\n";
  EXPECT_THAT(run(body + "inputs: {x: {type: int, required: true}}").err, HasSubstr("--input x="));
  EXPECT_THAT(run(body, {"--step-network", "b"}).err, HasSubstr("--step-network"));
  EXPECT_THAT(run(body + "notify: {policy: always, channels: [on-call]}").err,
              HasSubstr("BULKHEAD_NOTIFY_ON_CALL_URL"));
  env["BULKHEAD_AGENT_CMD"] = "no-such-agent";
  EXPECT_THAT(run("body: [{id: a, kind: agent, harness: cli, prompt: x}]").err,
              HasSubstr("needs `no-such-agent`"));
  succeeded(run(body));
}

TEST_F(LoopSpecRun, AModelsReplyIsReadAndMetered) {
  const TestModel model(env, {"```json\n{\"label\": \"bug\", \"usage\": {\"tokens\": -1}}\n```"});
  const auto done = succeeded(
      run("body: [{id: a, kind: agent, harness: llm, prompt: x, save: {got: $.label, n: $.usage.tokens}}]",
          model.flags()));
  EXPECT_EQ(done["state"]["got"], "bug");
  EXPECT_GT(done["state"]["n"], 0);
}

TEST_F(LoopSpecRun, AnEmptyBudgetPausesUntilItIsRaised) {
  const TestModel model(env);
  halted(run("body: [{id: a, kind: agent, harness: llm, prompt: x}]\ncaps: {max_iterations: 1, budget: "
             "{tokens: 1}}",
             model.flags()),
         11, "human_required");
  EXPECT_GT(succeeded(resume({"--budget-tokens", "100000"}))["cost"]["output_tokens"], 0);
}

TEST_F(LoopSpecRun, RetriesAreReplayedAfterAGate) {
  halted(run(R"(
retry: {max: 2, backoff_ms: 1}
body:
  - {id: a, kind: agent, harness: cli, prompt: x, save: {got: $.result}}
  - {id: b, kind: shell, cmd: echo x >>tries; exit 7, save: {n: $.code}}
gates: [{ask: Go on?, auto_approve_in: [nonInteractive]}])",
             {"--exec", "test -e seen && echo fine || { touch seen; exit 1; }"}),
         11, "human_required");
  halted(resume(), 11, "human_required");
  const auto done = succeeded(approve_and_resume());
  EXPECT_EQ(done["state"].dump(), R"({"got":"fine","log":[],"n":7})");
  EXPECT_EQ(result_file(done, "tries"), "x\nx\nx\n");
}

TEST_F(LoopSpecRun, ARejectedGateEndsTheRun) {
  halted(run("body: [{id: a, kind: breakpoint, ask: Go on?}]"), 11, "human_required");
  EXPECT_EQ(bulkhead({"reject", "r"}).status, 0);
  halted(resume(), 16, "reviewer_rejected");
}

TEST_F(LoopSpecRun, ACapIsRestartedByApprovalOrRaised) {
  EXPECT_EQ(halted(run(kCountToFive + "caps: {max_iterations: 1}"), 11, "human_required")["iteration"], 1);
  EXPECT_EQ(halted(approve_and_resume(), 11, "human_required")["iteration"], 2);
  EXPECT_EQ(halted(resume({"--max-iterations", "4"}), 11, "human_required")["iteration"], 4);
  EXPECT_EQ(result_file(succeeded(approve_and_resume()), "ticks"), "x\nx\nx\nx\nx\n");
}

TEST_F(LoopSpecRun, AFailingWallclockIsLiftedByResume) {
  halted(run(kCountToFive + "caps: {max_iterations: 9, budget: {wallclock: 1ms}, on_cap_exceeded: fail}"), 18,
         "budget_exceeded");
  succeeded(resume({"--max-duration", "1h"}));
}

TEST_F(LoopSpecRun, AStuckLoopCanExitCleanWithoutSucceeding) {
  const auto done = halted(run(kCountToFive + "caps: {max_iterations: 9, on_cap_exceeded: exit-clean, "
                                              "no_progress: {fingerprint: state.got, max_repeats: 2}}"),
                           0, "no_progress_detected");
  EXPECT_EQ(done["iteration"], 3);
}

TEST_F(LoopSpecRun, ASleepKeepsItsTimeToWake) {
  Started first = start({"run", "--json", "--run-id", "r", spec("body: [{id: nap, kind: sleep, for: 1h}]")});
  ASSERT_TRUE(eventually([&] { return !stored("\"wake\"").empty(); }));
  first.signal(SIGINT);
  halted(first.wait(), 130, "interrupted");
  const auto again = halted(resume({"--max-duration", "200ms"}), 18, "budget_exceeded");
  const auto events = json_lines(base::Path(again["run_dir"].get<std::string>()) / "events.jsonl");
  EXPECT_EQ(std::ranges::count_if(events, [](const auto& event) { return event.contains("wake"); }), 1);
}

TEST_F(LoopSpecRun, ArtifactsOutlastAPauseAndArePinnedInTheReceipt) {
  commit({{".gitignore", "out/\n"}});
  const Outcome outcome = run(R"(
artifacts: {include: ['out/*']}
gates: [{ask: Go on?}]
body: [{id: a, kind: shell, cmd: 'mkdir out; cd out; echo hi | tee a.md secret.md bad.png; ln -s /etc/passwd link.md'}])");
  halted(outcome, 11, "human_required");
  const base::Path dir = succeeded(approve_and_resume())["run_dir"].get<std::string>();
  EXPECT_EQ(files_beneath(dir / "artifacts"), (Files{{"out/a.md", "hi\n"}}));
  EXPECT_THAT(outcome.err, HasSubstr("out/bad.png, out/link.md"));
  const std::string payload = base::Json::parse(base::read_file(dir / "receipt.json"))["payload"];
  EXPECT_THAT(base::from_base64(payload).value_or(""), HasSubstr(base::sha256_hex("hi\n")));
}

TEST_F(LoopSpecRun, ACompiledLauncherRunsTheLoop) {
  const std::string file =
      spec(kCountToFive + "schedule: {mode: cron, cron: 0 7 * * *}\ntarget: {runtime: n8n}");
  const base::Path out = temp.path() / "it's 100%";
  EXPECT_THAT(bulkhead({"compile", file, "--out", out}).err, HasSubstr("no target `n8n`"));
  ASSERT_EQ(bulkhead({"compile", file, "--out", out, "--target", "all", "--", "--no-repo", "--json"}).status,
            0);
  Files files = files_beneath(out);
  EXPECT_THAT(files["bulkhead-trial.timer"], HasSubstr("OnCalendar=*-*-* 07:00:00"));
  EXPECT_THAT(files["bulkhead-trial.service"], HasSubstr("100%%/run.sh"));
  EXPECT_THAT(files[".claude/skills/trial/SKILL.md"], HasSubstr("run.sh"));
  EXPECT_EQ(succeeded(Started({.argv = {out / "run.sh"}, .env = env}).wait())["state"]["n"], 5);
  EXPECT_THAT(bulkhead({"compile", file, "--out", out, "--target", "standalone"}).err, HasSubstr("--force"));
}

}  // namespace
}  // namespace bulkhead::test
