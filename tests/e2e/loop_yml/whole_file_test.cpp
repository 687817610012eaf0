// The keys that need something of the operator, or may turn out to be beyond reach.

#include "tests/support/end_to_end.h"
#include "tests/support/servers/scripted_service.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class WholeLoopYml : public EndToEnd {
 protected:
  // `more` goes on from the check's command.
  Outcome run_with(const std::string& more, const base::Strings& flags = {"--exec", kFix}) const {
    write({{"loop.yml", "check:\n  command: " + kCheck + "\n" + more}});
    return bulkhead(joined({"run", "--json"}, flags));
  }
  base::Json validated(const std::string& text) const {
    write({{"loop.yml", text}});
    return bulkhead({"validate", "--json"}).json();
  }
};

TEST_F(WholeLoopYml, AllThatIsMissingIsToldAtOnce) {
  const Outcome outcome = run_with(
      "models: {executor: {provider: anthropic}, judge: {}}\nescalation: {channel: github_issue}\n"
      "feasibility: {require_known_feasible_ref: true}\n"
      "isolation: {detached_clone: {push_gate_remote: 'https://git.test/a'}}\n",
      {});
  EXPECT_EQ(outcome.status, 2);
  for (const char* need : {"--agent", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "--trust",
                           "BULKHEAD_GITHUB_REPOSITORY", "--known-feasible-ref", "--push-to"})
    EXPECT_THAT(outcome.json()["errors"].dump(), HasSubstr(need));
  EXPECT_FALSE(exists(state / "runs"));
}

TEST_F(WholeLoopYml, TheKnownCommitIsWantedBeforeTheProbe) {
  halted(run_with("  deterministic_probe: {}\nfeasibility: {require_known_feasible_ref: true}"), 30,
         "workspace_invalid");
  EXPECT_THAT(stored("\"role\":\"probe\""), testing::IsEmpty());
}

TEST_F(WholeLoopYml, CoverageThatCannotBeHadIsFoundBeforeAnyWork) {
  git({"checkout", "-qb", "solved"});
  commit({{"calc.sh", "add() { echo $(($1 + $2)); }\n"}});
  git({"checkout", "-q", "-"});
  const Outcome outcome = run_with("  adequacy: {coverage_delta_required: true}",
                                   {"--exec", kFix, "--known-feasible-ref", "solved"});
  EXPECT_EQ(halted(outcome, 15, "check_inadequate")["iteration"], 0);
}

TEST_F(WholeLoopYml, AFlakeBoundIsMetOrHoldsTheResultForReview) {
  EXPECT_EQ(succeeded(run_with("  deterministic_probe: {max_flake_rate: 0.2}"))["determinism"]["runs"], 15);
  const base::Json run = halted(
      run_with("  deterministic_probe: {max_flake_rate: 0.00001}", {"--exec", kFix, "--max-duration", "2m"}),
      11, "human_required");
  EXPECT_EQ(run["iteration"], 1);
  EXPECT_EQ(run["review"].at(0)["id"], "flake_bound_unmet");
  EXPECT_EQ(bulkhead({"approve"}).status, 0);
  succeeded(bulkhead({"resume", "--json"}));
}

TEST_F(WholeLoopYml, OnlyASuccessIsPushedAndOnlyWhereTheOperatorSays) {
  const std::string gate = temp.path() / "gate.git";
  git({"init", "-q", "--bare", gate});
  const std::string asks = "isolation: {detached_clone: {push_gate_remote: 'file://" + gate + "'}}";
  halted(run_with(asks, {"--exec", kFix, "--trust"}), 30, "workspace_invalid");
  halted(run_with(asks, {"--exec", "touch a", "--once", "--push-to", gate}), 12, "max_iterations_reached");
  env["MY_TOKEN"] = "made-up-token-0123456789";
  halted(run_with(asks, {"--exec", kFix + "; echo $MY_TOKEN >a", "--env", "MY_TOKEN", "--push-to", gate}), 11,
         "human_required");
  env["MY_TOKEN"] = "a-token-made-since-then";
  halted(bulkhead({"resume", "--json"}), 11, "human_required");
  ASSERT_EQ(bulkhead({"reject"}).status, 0);
  EXPECT_EQ(bulkhead({"resume", "--json"}).json()["halt_reason"], "reviewer_rejected");
  EXPECT_EQ(git({"ls-remote", gate}), "");
  const base::Json run = succeeded(run_with(asks, {"--exec", kFix, "--push-to", gate, "--run-id", "r"}));
  EXPECT_THAT(git({"ls-remote", gate}),
              HasSubstr(run["commit"].get<std::string>() + "\trefs/heads/bulkhead/r"));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(WholeLoopYml, TheProbesOfATaskListShareOneAllowance) {
  std::string plan = "tasks:\n";
  for (const char* id : {"a", "b", "c"})
    plan += std::string("- {id: ") + id + ", title: make it, status: pending, check: sleep 0.1; test -f " +
            id + "}\n";
  commit({{"plan.yml", plan}});
  // Each takes 42 runs, which fit once into half of that time, and never thrice.
  const Outcome outcome =
      run_with("  deterministic_probe: {max_flake_rate: 0.07}",
               {"loop.yml", "--exec", "touch a b c; " + kFix, "--plan", "plan.yml", "--max-duration", "20s"});
  EXPECT_THAT(outcome.err, HasSubstr("max_flake_rate 0.07 is not met"));
}

TEST_F(WholeLoopYml, ACredentialSeenBeforeAReviewStillHoldsThePushBack) {
  const base::Path gate = temp.path() / "gate.git";
  git({"init", "-q", "--bare", gate});
  env["MY_TOKEN"] = "made-up-token-0123456789";
  halted(loop(kFix + "; echo A=$MY_TOKEN >.env", kCheck, {"--once", "--env", "MY_TOKEN", "--push-to", gate}),
         11, "human_required");
  ASSERT_EQ(bulkhead({"approve"}).status, 0);
  env["MY_TOKEN"] = "a-token-made-since-then";
  EXPECT_THAT(halted(bulkhead({"resume", "--json"}), 11, "human_required").dump(),
              HasSubstr("the value of MY_TOKEN"));
  EXPECT_EQ(git({"ls-remote", gate}), "");
}

TEST_F(WholeLoopYml, LargeFilesArePushedWithTheResult) {
  const base::Path gate = temp.path() / "gate.git";
  git({"init", "-q", "--bare", gate});
  commit({{".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n"}});
  succeeded(loop(kFix + "; echo large >a.bin", kCheck, {"--push-to", "file://" + gate.string()}));
  EXPECT_THAT(files_beneath(gate / "lfs/objects"),
              testing::ElementsAre(testing::Pair(testing::_, "large\n")));
}

TEST_F(WholeLoopYml, AJudgeIsChosenFromAnotherLabAndNeedsTrust) {
  const std::string file =
      "agent: {command: x}\ncheck: x\nmodels: {executor: {provider: anthropic}, judge: {}}";
  env["ANTHROPIC_API_KEY"] = "made-up-key-for-anthropic";
  EXPECT_THAT(validated(file)["needs"].dump(), HasSubstr("the judge needs"));
  env["GEMINI_API_KEY"] = "made-up-key-for-gemini";
  EXPECT_THAT(validated(file)["needs"].dump(),
              AllOf(Not(HasSubstr("the judge needs")), HasSubstr("consent")));
  EXPECT_EQ(bulkhead({"trust"}).status, 0);
  EXPECT_EQ(validated(file)["needs"], base::Json::array());
  EXPECT_THAT(bulkhead({"validate"}).out, HasSubstr("judge.model.provider: \"gemini\""));
}

TEST_F(WholeLoopYml, ARunnerThatOnlyASetUpCouldBringIsRequested) {
  write({{"package.json",
          R"({"scripts": {"test": "no-such-runner"}, "devDependencies": {"no-such-runner": "1"}})"},
         {"package-lock.json", "{}"}});
  EXPECT_EQ(validated("check: npm test --silent")["requests"].dump(),
            R"([{"kind":"setup_preset","value":"npm"}])");
  EXPECT_THAT(bulkhead({"validate"}).out, HasSubstr("npm ci"));
  EXPECT_EQ(validated("check: npm test\nsetup: ./install")["requests"], base::Json::array());
  write(
      {{"package.json", R"({"scripts": {"test": "sh t.sh"}, "devDependencies": {"no-such-runner": "1"}})"}});
  EXPECT_EQ(validated("check: npm test")["requests"], base::Json::array());
}

TEST_F(WholeLoopYml, TheAuditorIsSentThePacket) {
  const ScriptedService auditor([](const auto&) { return ScriptedService::Reply{.body = "{}"}; });
  env["BULKHEAD_AUDITOR_WEBHOOK"] = auditor.url() + "/packets";
  const std::string asks = "escalation: {channel: musketeer_auditor}";
  halted(run_with(asks), 30, "workspace_invalid");
  halted(run_with(asks, {"--exec", "true", "--once", "--trust"}), 12, "max_iterations_reached");
  ASSERT_EQ(auditor.seen().size(), 1U);
  EXPECT_EQ(base::Json::parse(auditor.seen()[0].body)["halt_reason"], "max_iterations_reached");
}

TEST_F(WholeLoopYml, TheOperatorsOwnFilesAndFlagsAreNotMisread) {
  EXPECT_THAT(loop(kFix, kCheck, {"--blocked-path", "docs\\a.md"}).err, HasSubstr("write /"));
  base::make_private_dirs(home / ".config/bulkhead");
  base::write_file(home / ".config/bulkhead/prices", "# ours\rhouse=1,2\rbroken\r");
  env["ANTHROPIC_API_KEY"] = "made-up-key-for-anthropic";
  EXPECT_THAT(loop(kFix, kCheck, {"--model-provider", "anthropic"}).err, HasSubstr("prices:3"));
  base::write_file(home / ".config/bulkhead/config.yml", "blocked-path: docs/, vendor/\n");
  EXPECT_THAT(loop(kFix).err, HasSubstr("several patterns"));
}

}  // namespace
}  // namespace bulkhead::test
