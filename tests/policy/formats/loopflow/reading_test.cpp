#include <array>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "base/system.h"
#include "policy/formats/loopflow/items.h"
#include "policy/formats/loopflow/program.h"
#include "policy/formats/loopflow/reader.h"
#include "policy/formats/loopflow/statements.h"
#include "tests/policy/formats/loopflow/readings.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;
using testing::ElementsAre;
using testing::HasSubstr;

Json first_loop(const std::string& lines) {
  const Reading reading = reading_of("loop:\n  goal: g\n" + lines);
  EXPECT_EQ(findings(reading, Severity::error), "");
  return reading.normalized["definitions"][0];
}

// Where the order of keys does not count.
nlohmann::json unordered(const Json& value) {
  return nlohmann::json::parse(value.dump());
}

TEST(LoopFlowText, ReadsTheSameHoweverItWasSaved) {
  const std::string clean =
      "pipeline \"p\":\n  stages in parallel:\n    stage a:\n      goal: g\n  stage b:\n    goal: h\n";
  const Json expected = reading_of(clean).normalized;
  ASSERT_EQ(expected["definitions"][0]["stages"].size(), 2);
  std::mt19937 random(7);
  for (int round = 0; round < 50; ++round) {
    const std::string indent = random() % 2 == 0 ? "\t" : std::string(1 + (random() % 4), ' ');
    std::string saved = random() % 2 == 0 ? "\xEF\xBB\xBF" : "";
    for (const std::string_view line : base::lines(clean)) {
      for (std::size_t level = 0; level < line.find_first_not_of(' ') / 2; ++level) saved += indent;
      saved += base::trim(line);
      saved += std::array{"\n", "\r\n", " \t\r\n", "\n\n", " # note\r\n \r\n"}.at(random() % 5);
    }
    EXPECT_EQ(reading_of(saved).normalized, expected) << saved;
  }
}

TEST(LoopFlowText, RefusesWhatCouldBeMisread) {
  EXPECT_THAT(errors("# note\rloop:\r  goal: g\r"), HasSubstr("1: this is not plain text"));
  EXPECT_THAT(errors("\x1b[32mloop:\n"), HasSubstr("1: the line starts with a terminal's colour code"));
  EXPECT_THAT(errors("loop:\n  goal: caf\xE9\n"), HasSubstr("2: this is not plain text"));
  EXPECT_THAT(errors("pipeline p:\n    stages in parallel:\n     stage a:\n      goal: g\n\t\tstage "
                     "b:\n\t\t\tgoal: g\n"),
              HasSubstr("5: whether this is within"));
  EXPECT_THAT(errors("loop \"x\": check: false\n  goal: g\n"), HasSubstr("1: put what follows the name"));
  EXPECT_THAT(errors("flow f:\n for each a in \"a\":\n  run \"b\"\n  run \"c\"\n"), HasSubstr("4: "));
}

TEST(LoopFlowText, HasLimits) {
  EXPECT_THAT(errors("loop:\n  goal: " + std::string(kStatementLength, 'x')), HasSubstr("longer than"));
  std::string many = "loop:\n";
  for (std::size_t line = 0; line < kStatementLimit; ++line) many += " goal: g\n";
  EXPECT_THAT(errors(many), HasSubstr("more than 20000 lines"));
  std::string deep = "loop:\n";
  for (std::size_t level = 1; level < 1000; ++level) deep += std::string(level, ' ') + "goal: g\n";
  EXPECT_EQ(errors(deep), "");
}

TEST(LoopFlowText, KeepsWhatTheAuthorWroteWhole) {
  EXPECT_EQ(
      first_loop("  after 2 tries: stop and warn \"one, then two\"\n")["transitions"][0]["do"][0]["warn"],
      "one, then two");
  EXPECT_EQ(first_loop("  check: grep -q \"a b\"\n")["doneWhen"][0]["command"], "grep -q \"a b\"");
  EXPECT_EQ(first_loop("  use skills: find-and-fix\n")["skills"], Json{"find-and-fix"});
  EXPECT_EQ(first_loop("  knowledge: k.md\n  look at: a\n")["context"]["knowledge"], Json{"k.md"});
}

TEST(LoopFlowText, TextGoesOnBeneathItself) {
  EXPECT_EQ(first_loop("        and more\n")["goal"], "g and more");
  EXPECT_EQ(first_loop("        check: true\n")["goal"], "g");
  EXPECT_THAT(errors("loop:\n  goal: g\n    chek: true\n"), HasSubstr("3: `chek: true` is not understood"));
}

TEST(LoopFlowReader, NamesWhatItWouldNotEnforce) {
  EXPECT_EQ(reading_of(kLoop).diagnostics.size(), 0);
  EXPECT_THAT(refusals(kLoop + "  allow anything at all\n"), HasSubstr("5: `allow anything at all`"));
  EXPECT_THAT(refusals("sandbox:\n  cap memory at lots\n" + kLoop), HasSubstr("2: `lots`"));
  EXPECT_THAT(refusals("sandbox:\n  cannot reach the tests\n" + kLoop), HasSubstr("2: `the tests`"));
  EXPECT_THAT(refusals("sandbox:\n  allow egress to \"*\"\n" + kLoop), HasSubstr("2: `*`"));
  EXPECT_THAT(refusals("observe:\n  stop and warn if cost exceeds 5 euros\n" + kLoop),
              HasSubstr("2: `5 euros`"));
  EXPECT_THAT(refusals("git:\n  work on a branch \"Main\"\n  push\n" + kLoop),
              HasSubstr("2: nothing is ever pushed"));
  EXPECT_THAT(refusals("# nothing\n"), HasSubstr("no loop, pipeline or flow"));
}

TEST(LoopFlowReader, ALineThatIsReplacedIsNamed) {
  EXPECT_THAT(refusals("sandbox:\n  no network\nsandbox:\n  cap time at 1m\n" + kLoop),
              HasSubstr("3: `sandbox:` replaces line 1"));
  EXPECT_THAT(refusals(kLoop + "  a human approves before a\n  a human approves before b\n"),
              HasSubstr("6: "));
  EXPECT_THAT(findings(reading_of(kLoop + "  goal: h\n"), Severity::warning),
              HasSubstr("5: `goal: h` replaces"));
  EXPECT_EQ(reading_of("each cycle: act\n" + kLoop + "each cycle: plan\n" + kLoop).diagnostics.size(), 0);
}

TEST(LoopFlowReader, QuotesNoLineOfAFileOfAnotherKind) {
  for (const std::string text : {"flow f:\n  run \".env\"\n", "use .env\n"}) {
    EXPECT_THAT(refusals(text, {{".env", "KEY=made-up #made-up"}}),
                testing::AllOf(HasSubstr("no LoopFlow file"), testing::Not(HasSubstr("made-up"))));
    EXPECT_EQ(refusals(text, {{".env", kLoop}}), "");
  }
}

TEST(LoopFlowReader, NoBranchCanPassForAnotherRef) {
  for (const char* name : {"Main", "origin/main", "refs/heads/master", "tags/v1", "FETCH_HEAD", "--force"})
    EXPECT_TRUE(is_protected_branch(name)) << name;
  for (const char* name : {"", "mainly", "feature/main", "original/idea"})
    EXPECT_FALSE(is_protected_branch(name)) << name;
}

TEST(LoopFlowReader, ANetworkThatCannotBeReachedIsNotGranted) {
  const auto hosts_left = [](const std::string& what) {
    RunSettings settings;
    settings.egress.allow = {"a.example"};
    reading_of("sandbox:\n  cannot reach " + what + "\n" + kLoop).lower(settings);
    return settings.egress.allow.size();
  };
  EXPECT_EQ(hosts_left("the host or the Internet"), 0);
  EXPECT_EQ(hosts_left("the host network"), 1);
}

TEST(LoopFlowReader, AsksAboutTheClassThatAPhraseNames) {
  const Reading reading =
      reading_of(kLoop + "  ask me before I migrate, deleting files or touching a.html.\n");
  const Program program = program_from_json(reading.program);
  EXPECT_THAT(std::get<Loop>(program.files[0].definitions[0]).asked,
              ElementsAre("migrate", "delete", "touching a.html"));
}

TEST(LoopFlowReader, TheTightestSandboxOfAnyFileHolds) {
  const Reading reading = reading_of(
      "sandbox:\n  allow egress to \"a.example\"\n  allow egress to \"b.example\"\n  cap cpu at 2 cores, "
      "time at 1m\n"
      "observe:\n  stop and warn if cost exceeds \"$20\"\nflow f:\n  run \"sub/b.loop\"\n",
      {{"sub/b.loop",
        "sandbox:\n  allow egress to \"b.example\"\n  cap memory at 1 GB and time at 5 minutes\n" + kLoop}});
  ASSERT_EQ(findings(reading, Severity::refusal), "");
  EXPECT_THAT(reading.requests, ElementsAre(Request{Request::Kind::host, "b.example"},
                                            Request{Request::Kind::budget_usd, "20"}));
  RunSettings settings;
  settings.zones.limits.cpus = 1;
  settings.egress.allow = {"c.example"};
  reading.lower(settings);
  EXPECT_EQ(settings.zones.limits.cpus, 1);
  EXPECT_EQ(settings.zones.limits.memory_bytes, 1U << 30);
  EXPECT_EQ(settings.zones.limits.step_timeout, std::chrono::minutes(1));
  EXPECT_EQ(settings.budget.usd, 20);
  EXPECT_TRUE(settings.egress.allow.empty());
  EXPECT_TRUE(settings.egress.presets_for_setup_only);
}

TEST(LoopFlowReader, TheNearestProjectConfigLiesBeneathTheFile) {
  const Neighbours project{{"../.looprc", "each cycle: act\nruns as: bot\nrigor: agentic engineering\n"},
                           {"../../loop.config", "runs as: farther\n"}};
  const Json ir = reading_of("runs as: me\n" + kLoop, project).normalized;
  EXPECT_EQ(ir["config"]["runsAs"], "me");
  EXPECT_EQ(ir["definitions"][0]["cycle"], Json{"act"});
  EXPECT_EQ(ir["definitions"][0]["transitions"].size(), 2);
  EXPECT_THAT(refusals(kLoop, {{"loop.config", "sandbox:\n  no netwrk\n"}}), HasSubstr("loop.config:2: "));
}

TEST(LoopFlowReader, FollowsPresetsAndSteps) {
  const Reading preset = reading_of("use ./m/method.loop\n",
                                    {{"m/method.loop", "flow f:\n  run \"x.loop\"\n"}, {"m/x.loop", kLoop}});
  ASSERT_EQ(findings(preset, Severity::refusal), "");
  EXPECT_EQ(program_from_json(preset.program).files.at(1).folder, "m");
  EXPECT_EQ(program_from_json(reading_of("use the bmad method\n").program).name(), "BMAD");

  const std::string flow = "flow f:\n  run \"b.loop\"\n";
  EXPECT_THAT(refusals("use owner/method\n"), HasSubstr("1: `owner/method` can't be read"));
  EXPECT_THAT(refusals(flow), HasSubstr("2: `b.loop` can't be read"));
  EXPECT_THAT(refusals(flow, {{"b.loop", "flow g:\n  run \"./a.loop\"\n"}}), HasSubstr("would run itself"));
  EXPECT_THAT(refusals(flow, {{"b.loop", "loop:\n  dance\n"}}), HasSubstr("2: b.loop:2: `dance`"));
  EXPECT_THAT(refusals(flow + "  run \"b.loop\" with the result of c\n", {{"b.loop", kLoop}}),
              HasSubstr("3: no earlier step"));
}

TEST(LoopFlowReader, RefusesFlowsThatMultiply) {
  Neighbours files{{"15", kLoop}};
  for (int level = 1; level < 15; ++level) {
    const std::string step = "  run \"" + std::to_string(level + 1) + "\"\n";
    files[std::to_string(level)] = "flow f:\n" + step + step + step;
  }
  EXPECT_THAT(refusals("flow f:\n  run \"1\"\n", files), HasSubstr("over 10000 loops"));
}

TEST(LoopFlowJson, IsCheckedStrictly) {
  const auto problems = [](const std::string& members) {
    const std::string text = R"({"loopVersion": "0.1", "definitions": [)"
                             "\n\t"
                             R"({"kind": "loop", "goal": "g", "cycle": ["act"])" +
                             members + "}]}";
    return findings(reading_of(text, {}, "a.json"), Severity::error);
  };
  EXPECT_EQ(problems(R"(, "doneWhen": [{"type": "command", "command": "true", "runs": 2}])"), "");
  EXPECT_THAT(problems(R"(, "donewhen": [])"), HasSubstr("2: `definitions[0].donewhen` has no meaning"));
  EXPECT_THAT(problems(R"(, "@gate": "x")"), HasSubstr("has no meaning"));
  EXPECT_THAT(problems(R"(, "humanPlan": "yes")"), HasSubstr("must be true or false"));
  EXPECT_THAT(problems(R"(, "doneWhen": [{"type": "command"}])"), HasSubstr("command` must be given"));
  EXPECT_THAT(problems(R"(, "hooks": [{"at": "on-stop", "predicate": {"type": "human"}}])"),
              HasSubstr("one of command, test"));
  EXPECT_NE(problems(R"(, "goal": "again")"), "");
  EXPECT_NE(problems(", oops]"), "");
}

TEST(LoopFlowJson, HasItsRigorWhateverItIsCalled) {
  const Reading reading = reading_of(
      R"({"loopVersion": "0.1", "config": {"rigor": "agentic engineering"}, "definitions": [{"kind": "loop",)"
      R"("goal": "g", "cycle": ["act"], "doneWhen": [{"type": "command", "command": "true"}]}]})");
  EXPECT_EQ(std::get<Loop>(program_from_json(reading.program).files[0].definitions[0]).rules.size(), 2);
}

TEST(LoopFlowItems, AreSectionsOrEntries) {
  EXPECT_THAT(*items_of("a.md", "\xEF\xBB\xBF## a\r\n```\r\n## code\r\n```\r\n## b\r\n"),
              ElementsAre("## a\n```\n## code\n```", "## b"));
  EXPECT_THAT(*items_of("a.yml", "note: |\n  - no\nlist: # x\n  - a\n    - b\n\n  - c\nother:\n  - d\n"),
              ElementsAre("- a\n    - b", "- c"));
  EXPECT_THAT(*items_of("a", "---\n- a\n# between\n- b\n"), ElementsAre("- a", "- b"));
  EXPECT_THAT(*items_of("a.yml", "\n"), ElementsAre());
  EXPECT_FALSE(items_of("a.yml", "title: x\n"));
  EXPECT_FALSE(items_of("a.md", "# only a title\n"));
}

class LoopFlowCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!base::env("BULKHEAD_CORPUS")) GTEST_SKIP() << "BULKHEAD_CORPUS is not set";
    root = base::Path(*base::env("BULKHEAD_CORPUS")) / "loopflow";
  }

  // Each NAME.loop that has a file of that ending beside it, and that file's text.
  std::map<base::Path, std::string> cases(const std::string& ending) const {
    std::map<base::Path, std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      const std::string path = entry.path();
      if (path.ends_with(ending))
        found[path.substr(0, path.size() - ending.size()) + ".loop"] = base::read_file(path);
    }
    EXPECT_FALSE(found.empty());
    return found;
  }

  base::Path root;
};

TEST_F(LoopFlowCorpus, GivesTheSameIr) {
  for (const auto& [path, ir] : cases(".ir.json")) {
    auto expected = nlohmann::json::parse(ir);
    // Upstream, `look at:` erases it.
    if (path.stem() == "last-line-wins") expected["definitions"][0]["context"]["knowledge"] = {"lost.md"};
    EXPECT_EQ(unordered(reading_of(base::read_file(path)).normalized), expected) << path;
    EXPECT_EQ(unordered(reading_of(ir, {}, "a.json").normalized), nlohmann::json::parse(ir)) << path;
  }
}

TEST_F(LoopFlowCorpus, FailsAtTheSameLine) {
  // Upstream splits within a string, and has no continuation lines.
  const std::set<std::string> defects{"bad-comma-in-warning", "seo", "seo-content"};
  for (const auto& [path, error] : cases(".error")) {
    const std::string line = std::to_string(std::stoi(error.substr(error.find("line ") + 5)));
    const std::string found = errors(base::read_file(path));
    EXPECT_EQ(found.substr(0, found.find(':')), defects.contains(path.stem()) ? "" : line) << path << found;
  }
}

TEST_F(LoopFlowCorpus, ListsTheSameItems) {
  const Json sources = Json::parse(base::read_file(root / "foreach-items.json"));
  for (const auto& [name, items] : sources.items())
    EXPECT_EQ(Json(items_of(name, base::read_file(root / name)).value()), items);
}

}  // namespace
}  // namespace bulkhead::policy::loopflow
