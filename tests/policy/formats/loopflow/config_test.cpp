// The settings at the top of a file: presets, overrides, and how a run is started and followed.

#include <gmock/gmock.h>

#include "policy/formats/loopflow/preset_pin.h"
#include "tests/policy/formats/loopflow/readings.h"

namespace bulkhead::policy::loopflow {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kPinned(40, 'a');

Program runnable(const Reading& reading) {
  EXPECT_EQ(findings(reading, Severity::error) + findings(reading, Severity::refusal), "");
  return program_from_json(reading.program);
}

std::string overriding(const std::string& entries, const std::string& preset = "BMAD") {
  return R"({"loopVersion": "0.1", "definitions": [], "config": {"use": ")" + preset +
         R"(", "useOverrides": [)" + entries + "]}}";
}

const Loop& stage_at(const Program& program, std::size_t at) {
  return std::get<Pipeline>(program.files[0].definitions[0]).groups.at(at).front();
}

TEST(LoopFlowConfig, SupervisionIsTheWordOfTheFileThatIsRun) {
  const Supervision wanted =
      runnable(reading_of("notify: slack and \"#ops\", slack\nmode: orchestrator\n" + kLoop,
                          {{"loop.config", "live=true\n"}}))
          .supervision;
  EXPECT_TRUE(wanted.live && wanted.orchestrated);
  EXPECT_THAT(wanted.channels, ElementsAre("slack", "ops"));
  EXPECT_THAT(refusals("notify: https://a.example/hook\n" + kLoop),
              HasSubstr("1: `notify` takes a channel's name"));
  EXPECT_THAT(warnings("flow f:\n  run \"b.loop\"\n", {{"b.loop", "notify: ops\n" + kLoop}}),
              HasSubstr("b.loop:1: `notify` is acted on only in the file that is run"));
}

TEST(LoopFlowConfig, AnOrchestratorWantsAPullRequestUnlessGitRulesItOut) {
  const GitPolicy usual = runnable(reading_of("mode: orchestrator\n" + kLoop)).git;
  EXPECT_TRUE(usual.push && usual.pull_request);
  EXPECT_FALSE(runnable(reading_of("mode: conductor\n" + kLoop)).git.push);
  for (const std::string line : {"do not push", "commit never", "work on a branch \"main\""}) {
    const std::string text = "mode: orchestrator\ngit:\n  " + line + "\n" + kLoop;
    EXPECT_FALSE(runnable(reading_of(text)).git.push) << line;
    EXPECT_THAT(warnings(text), HasSubstr("opens no pull request")) << line;
  }
}

TEST(LoopFlowConfig, ReadsSchedules) {
  EXPECT_EQ(Schedule::parse("Nightly").value().cron, "0 2 * * *");
  EXPECT_EQ(Schedule::parse("\"30 6 * JAN Fri-Sun\"").value().cron, "30 6 * 1 5-7");
  EXPECT_TRUE(Schedule::parse("on push").value().on_push);
  EXPECT_EQ(Schedule::parse("manual").value().cron, "");
  for (const char* text : {"when I say", "61 * * * *", ""}) EXPECT_FALSE(Schedule::parse(text)) << text;
  EXPECT_THAT(warnings("schedule: nightly\n" + kLoop), HasSubstr("1: `run` makes one run"));
  EXPECT_THAT(warnings("schedule: often\n" + kLoop), HasSubstr("1: `often` is no schedule"));
  EXPECT_EQ(warnings("schedule: manual\n" + kLoop), "");
}

TEST(LoopFlowConfig, NamesWhatHasNoEffect) {
  EXPECT_THAT(warnings("models: observe fast\n" + kLoop), HasSubstr("1: `observe fast` has no effect"));
  EXPECT_THAT(warnings("git:\n  work in place\n" + kLoop), HasSubstr("2: `work in place`"));
  const std::string said =
      warnings(overriding(R"({"target": "qa", "patch": {"context": {"includeLastFailure": false},
      "transitions": [{"on": "fail", "do": [{"action": "plan", "focus": "x"}]}]}})"));
  EXPECT_THAT(said, testing::AllOf(HasSubstr("`includeLastFailure: false`"),
                                   HasSubstr("`focus` has an effect only")));
}

TEST(LoopFlowConfig, ARunOfAnEarlierReleaseKeepsItsOrderOfEffects) {
  base::Json frozen =
      reading_of("observe:\n  trace\n" + kLoop + "  when it passes and the goal is met: stop\n").program;
  const auto loop = [&] { return std::get<Loop>(program_from_json(frozen).files[0].definitions[0]); };
  EXPECT_TRUE(loop().traced);
  EXPECT_EQ(loop().rules[0].on, "met");
  frozen["version"] = 1;
  EXPECT_FALSE(loop().traced);
  EXPECT_EQ(loop().rules[0].on, "pass");
}

TEST(LoopFlowOverrides, PatchAStageAndLeaveTheRest) {
  const Program program = runnable(reading_of(overriding(R"(
      {"target": "build", "patch": {"doneWhen": [{"type": "command", "command": "make test"}], "policy": {"confirm": ["deploy"]}}},
      {"target": "mode", "kind": "config", "patch": {"key": "mode", "value": "orchestrator"}},
      {"target": "cycle", "kind": "config", "patch": {"value": ["act", "observe"]}})")));
  const Loop& build = stage_at(program, 2);
  ASSERT_EQ(build.commands.size(), 1);
  EXPECT_EQ(build.commands[0].written, "make test");
  EXPECT_THAT(build.asked, ElementsAre("deploy"));
  EXPECT_THAT(build.allowed, ElementsAre("edit"));
  EXPECT_THAT(build.cycle, ElementsAre("act", "observe"));
  EXPECT_EQ(stage_at(program, 3).commands[0].written, "pnpm test");
  EXPECT_TRUE(program.supervision.orchestrated);
}

TEST(LoopFlowOverrides, AreCheckedLikeTheFileItself) {
  EXPECT_THAT(refusals(overriding(R"({"target": "biuld", "patch": {"goal": "g"}})")),
              HasSubstr("did you mean `build`"));
  EXPECT_THAT(errors(overriding(R"({"target": "qa", "patch": {"goals": "g"}})")),
              HasSubstr("has no meaning"));
  EXPECT_THAT(errors(overriding(R"({"target": "qa", "patch": {"memory": {}}})")), HasSubstr("must be given"));
  EXPECT_THAT(errors(overriding(R"({"target": "live", "kind": "config", "patch": {"value": "yes"}})")),
              HasSubstr("true or false"));
  EXPECT_THAT(errors(overriding(R"({"target": "live", "kind": "config"})")), HasSubstr("must be given"));
  EXPECT_THAT(refusals(overriding(R"({"target": "qa", "patch": {"memory": {"file": "/etc/x"}}})")),
              HasSubstr("within the repository"));
  EXPECT_THAT(
      reading_of(
          overriding(
              R"({"target": "sandbox", "kind": "config", "patch": {"value": {"egress": ["a.example"]}}})"))
          .requests,
      ElementsAre(Request{Request::Kind::host, "a.example"}));
}

TEST(LoopFlowPresets, APinNamesNoHostAndAWholeCommit) {
  EXPECT_EQ(PresetPin::parse("me/tdd@" + kPinned).value().path, "tdd.loop");
  EXPECT_EQ(PresetPin::parse("me/tdd/a/b.json@" + kPinned).value().id(), "me/tdd@" + kPinned);
  for (const std::string name :
       {"tdd", "../tdd", "/srv/tdd", "me/../tdd", "-u/tdd", "https://a.example/me/tdd", "a.example:me/tdd"})
    EXPECT_FALSE(PresetPin::parse(name + "@" + kPinned)) << name;
  for (const std::string name : {"me/tdd", "me/tdd@main", "me/tdd@aaaaaaa"}) {
    EXPECT_THAT(refusals("use " + name + "\n"), HasSubstr("pin it")) << name;
    EXPECT_THAT(reading_of("use " + name + "\n").requests, IsEmpty());
  }
}

TEST(LoopFlowPresets, RunsNoFileFromOutsideItsCommit) {
  const Reading reading = read_loop_file(
      "a.loop", "use me/tdd@" + kPinned + "\n", reader_of({{"local.loop", kLoop}}),
      [](const std::string&) { return reader_of({{"tdd.loop", "flow f:\n  run \"../../local.loop\"\n"}}); });
  EXPECT_THAT(reading.diagnostics,
              testing::Contains(testing::Field(&Diagnostic::message, HasSubstr("outside the preset"))));
}

TEST(LoopFlowPresets, ItsStepsAreItsOwnButWorkInTheUsersFolder) {
  const std::string text = "use me/tdd@" + kPinned + "\n";
  EXPECT_THAT(refusals(text), HasSubstr("`bulkhead trust` fetches it"));
  const Reading reading = read_loop_file("a.loop", text, reader_of({}), [](const std::string&) {
    return reader_of({{"tdd.loop", "flow f:\n  run \"steps/red.loop\"\n"}, {"steps/red.loop", kLoop}});
  });
  EXPECT_EQ(runnable(reading).files.at(1).folder, "");
  EXPECT_THAT(reading.requests, ElementsAre(Request{Request::Kind::loop_preset, "me/tdd@" + kPinned}));
}

}  // namespace
}  // namespace bulkhead::policy::loopflow
