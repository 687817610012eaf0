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

TEST_F(LoopSpecRun, AVariableInAnArgumentStaysOutOfTheRecord) {
  env["TOKEN"] = "made-up-argument";
  const auto done =
      succeeded(run("body: [{id: a, kind: shell, cmd: expr, args: [length, 'k=${env.TOKEN}'], save: {n: $}}]",
                    {"--env", "TOKEN"}));
  EXPECT_EQ(done["state"]["n"], env["TOKEN"].size() + 2);
  EXPECT_THAT(stored(env["TOKEN"]), testing::IsEmpty());
}

TEST_F(LoopSpecRun, StepsWithNoEffectStillHeedTheClockAndSignals) {
  std::string step = "{id: idle, kind: agent, harness: internal, prompt: x}";
  for (const std::string id : {"a", "b", "c", "d"})
    step = "{id: " + id + ", kind: reduce, over: inputs.items, body: [" + step + "]}";
  const std::string text =
      "inputs: {items: {type: string, default: " + std::string(2000, 'x') + "}}\nbody: [" + step + "]";
  halted(run(text, {"--max-duration", "300ms"}), 18, "budget_exceeded");
  Started again = start({"resume", "--json", "r", "--max-duration", "1h"});
  ASSERT_TRUE(eventually([&] { return bulkhead({"status", "--json", "r"}).json()["phase"] == "running"; }));
  again.signal(SIGTERM);
  halted(again.wait(), 143, "interrupted");
}

TEST_F(LoopSpecRun, AFileCannotFillTheControllersMemory) {
  const auto ending = [&](int copies, bool in_state) {
    std::string variables = "big: {type: string, init: x}";
    std::string sets;
    base::Strings lengths{"0"};
    for (int copy = 0; copy < copies; ++copy) {
      variables += ", v" + std::to_string(copy) + ": {type: string}";
      if (in_state) sets += "v" + std::to_string(copy) + ": {$expr: state.big}, ";
      if (!in_state) lengths.emplace_back("!state.big");
    }
    const std::string step = "kind: agent, harness: internal, prompt: x, on_done: {set: {";
    base::write_file(temp.path() / "big.yaml",
                     "loopspec: '0.1'\nid: big\npattern: react\nstate: {vars: {" + variables +
                         "}}\n"
                         "terminate: {signal: oracle, until: iteration >= 1}\nbody:\n"
                         "- {id: grow, kind: reduce, over: \"'" +
                         std::string(24, 'x') + "'\", body: [{id: twice, " + step +
                         "big: '${state.big}${state.big}'}}}]}\n"
                         "- {id: use, " +
                         step + sets + "big: '${" + base::join(lengths, "+") +
                         "}'}}}\n"
                         "- {id: clear, " +
                         step + "v0: ''}}}\n");
    return bulkhead({"run", "--json", temp.path() / "big.yaml"});
  };
  succeeded(ending(1, true));
  EXPECT_THAT(halted(ending(40, false), 40, "execution_failure")["message"].dump(), HasSubstr("512 MiB"));
  EXPECT_THAT(halted(ending(20, true), 40, "execution_failure")["message"].dump(), HasSubstr("256 MiB"));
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
gates: [{ask: Go on?, auto_approve_in: [ci]}])",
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

TEST_F(LoopSpecRun, AnArtifactThatCannotBeKeptDoesNotFailTheRun) {
  commit({{".gitignore", "out.md\n"}});
  halted(run(R"(
artifacts: {include: ['**']}
body:
  - {id: a, kind: shell, cmd: echo hi >out.md}
  - {id: b, kind: breakpoint, ask: Go on?}
  - {id: c, kind: shell, cmd: mkdir out.md && echo hi >out.md/a.md})"),
         11, "human_required");
  const Outcome outcome = approve_and_resume();
  succeeded(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("out.md/a.md"));
}

TEST_F(LoopSpecRun, ACompiledLauncherRunsTheLoop) {
  const std::string file =
      spec(kCountToFive + "schedule: {mode: cron, cron: 0 7 * * *}\ntarget: {runtime: n8n}");
  const base::Path out = temp.path() / "it's 100%";
  EXPECT_THAT(bulkhead({"compile", file, "--out", out, "--target", "cobol"}).err,
              HasSubstr("no target `cobol`"));
  EXPECT_THAT(bulkhead({"compile", file, "--out", temp.path() / "own"}).out, HasSubstr("trial.n8n.json"));
  ASSERT_EQ(bulkhead({"compile", file, "--out", out, "--target", "all", "--", "--no-repo", "--json"}).status,
            0);
  Files files = files_beneath(out);
  EXPECT_THAT(files["bulkhead-trial.timer"], HasSubstr("OnCalendar=*-*-* 07:00:00"));
  EXPECT_THAT(files["bulkhead-trial.service"], HasSubstr("100%%/run.sh"));
  EXPECT_THAT(files[".claude/skills/trial/SKILL.md"], HasSubstr("run.sh"));
  EXPECT_EQ(succeeded(Started({.argv = {out / "run.sh"}, .env = env}).wait())["state"]["n"], 5);
  EXPECT_THAT(bulkhead({"compile", file, "--out", out, "--target", "standalone"}).err, HasSubstr("--force"));
}

TEST_F(LoopSpecRun, AStalledLoopGoesOnWithANote) {
  const std::string text =
      "body: [{id: a, kind: agent, harness: cli, prompt: x, save: {got: $.result}}]\n"
      "terminate: {signal: oracle, until: \"${state.got == 'hint'}\"}\n"
      "caps: {max_iterations: 9, on_cap_exceeded: fail, no_progress: {fingerprint: '${state.got}', "
      "max_repeats: "
      "2}}";
  halted(run(text, {"--exec", "grep -o hint; true"}), 17, "no_progress_detected");
  succeeded(resume({"--note", "Take the hint."}));
}

TEST_F(LoopSpecRun, TheReplyOfATurnThatFailedIsNoAnswer) {
  const std::string text = "body: [{id: a, kind: agent, harness: cli, prompt: x, save: {got: $.verdict}}]";
  const std::string agent = R"(touch work; echo '{"verdict": "fine"}')";
  const auto saved = [&](const std::string& command) {
    return succeeded(bulkhead({"run", "--json", spec(text), "--exec", command}))["state"].value("got",
                                                                                                base::Json());
  };
  EXPECT_EQ(saved(agent), "fine");
  EXPECT_EQ(saved(agent + "; exit 3"), nullptr);
}

}  // namespace
}  // namespace bulkhead::test
