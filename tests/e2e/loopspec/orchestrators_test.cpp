// What `compile` writes for n8n and babysitter. tests/orchestrators/run has the real programs.

#include "tests/e2e/loopspec/spec_fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class CompiledForOrchestrators : public LoopSpecRun {
 protected:
  Files compile(const std::string& text) const {
    EXPECT_EQ(bulkhead({"compile", spec(text), "--out", out, "--target", "all", "--", "--no-repo"}).status,
              0);
    return files_beneath(out);
  }

  base::Json step(const base::Strings& arguments) const {
    const Outcome outcome = Started({.argv = joined({"sh", out / "step.sh"}, arguments), .env = env}).wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return base::parse_json(outcome.out).value_or(nullptr);
  }

  const base::Path out = temp.path() / "it's {{here}}";
};

TEST_F(CompiledForOrchestrators, NoneOfTheFilesProseBecomesCode) {
  Files files = compile(R"(
meta: {name: prose, description: prose}
inputs: {who: {type: string, default: '={{ prose }}', description: prose}}
schedule: {mode: cron, cron: 0/30 7 * * 7}
body: [{id: prose, kind: breakpoint, ask: prose}])");
  for (const char* name : {"trial.n8n.json", "process.mjs", "step.sh"}) {
    EXPECT_THAT(files.at(name), testing::Not(HasSubstr("prose"))) << name;
  }
  EXPECT_THAT(files["trial.n8n.json"], HasSubstr("00 00,30 07 * * 00"));
  EXPECT_THAT(files["trial.n8n.json"], testing::Not(HasSubstr("{{here")));
}

TEST_F(CompiledForOrchestrators, AnAnswerCountsOnlyForTheGateThatAsked) {
  compile("body: [{id: a, kind: breakpoint, ask: First?}, {id: b, kind: breakpoint, ask: Second?}]");
  const std::string first = step({"0", "start", "r"})["gate"]["gate"].dump();
  EXPECT_EQ(step({"0", "start", "r"})["message"], "First?");
  EXPECT_EQ(step({"0", "yes", "r", first, "ana", ""})["message"], "Second?");
  const base::Json again = step({"0", "yes", "r", first, "ana", ""});
  EXPECT_EQ(again["message"], "Second?");
  EXPECT_EQ(step({"0", "no", "r", again["gate"]["gate"].dump(), "ana", "no"})["halt_reason"],
            "reviewer_rejected");
}

TEST_F(CompiledForOrchestrators, ARunThatCannotStartSaysWhy) {
  compile("inputs: {who: {type: string, required: true}}\nbody: [{id: a, kind: shell, cmd: 'true'}]");
  EXPECT_THAT(step({"0", "start", "r"})["errors"].dump(), HasSubstr("--input who"));
  EXPECT_EQ(step({"0", "start", "r", "--input", "who=ana"})["exit_status"], 0);
}

TEST_F(CompiledForOrchestrators, AFiringIsSkippedWhileARunIsUnderWay) {
  compile("body: [{id: nap, kind: sleep, for: 1h}]");
  Started first({.argv = {"sh", out / "step.sh", "0", "fire", "r"}, .env = env});
  ASSERT_TRUE(eventually([&] { return !stored("\"wake\"").empty(); }));
  EXPECT_EQ(step({"0", "fire", "s"})["phase"], "skipped");
  EXPECT_EQ(step({"0.01", "wait", "r"})["phase"], "running");
  EXPECT_EQ(bulkhead({"stop", "r"}).status, 0);
  EXPECT_THAT(first.wait().out, HasSubstr("interrupted"));
}

}  // namespace
}  // namespace bulkhead::test
