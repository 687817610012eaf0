#include "policy/formats/loopspec/reader.h"

#include <gmock/gmock.h>

#include "base/system.h"
#include "policy/formats/loopspec/outlets.h"

namespace bulkhead::policy::loopspec {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kCounter = R"(loopspec: "0.1"
id: counter
pattern: react
state:
  vars:
    n: {type: int, init: 0}
terminate: {signal: oracle, until: "${state.n >= 2}"}
body:
  - id: tick
    kind: shell
    cmd: echo 1
    save: {n: $}
)";

Reading reading_of(const std::string& text) {
  return read_loop_file("spec.yaml", text, {});
}

base::Strings codes_of(const Reading& reading, Severity severity) {
  base::Strings codes;
  for (const auto& found : reading.diagnostics) {
    if (found.severity == severity) codes.push_back(found.code);
  }
  return codes;
}

TEST(LoopSpecReader, InjectsCapsAndGradesTheExit) {
  const Reading reading = reading_of(kCounter);
  EXPECT_EQ(reading.format, kFormat);
  EXPECT_THAT(codes_of(reading, Severity::warning), ElementsAre("caps-injected"));
  EXPECT_EQ(reading.extra["grounding"], "external");
  EXPECT_EQ(reading.extra["score"], 77);
  RunSettings settings;
  reading.lower(settings);
  EXPECT_EQ(settings.loop.max_iterations, 25);
  EXPECT_EQ(settings.budget.usd, 5);
}

TEST(LoopSpecReader, ReadsAFileFromWindowsLikeAnyOther) {
  std::string saved = "\xef\xbb\xbf";
  for (const auto line : base::lines(kCounter)) saved += std::string(line) + "\r\n";
  EXPECT_EQ(reading_of(saved).program, reading_of(kCounter).program);
}

TEST(LoopSpecReader, NamesAMisspeltKeyAndItsLine) {
  const Reading reading = reading_of(kCounter + "    wen: ${false}\n");
  ASSERT_EQ(reading.diagnostics.size(), 1U);
  EXPECT_EQ(reading.diagnostics.front().at.line, 13);
  EXPECT_THAT(reading.diagnostics.front().message, HasSubstr("did you mean `when`"));
}

TEST(LoopSpecReader, NamesAGuardThatIsEmpty) {
  EXPECT_THAT(codes_of(reading_of(kCounter + "    when: # later\n"), Severity::warning),
              Contains("empty-guard"));
}

TEST(LoopSpecReader, NamesEachKeyThatDoesNothingInARun) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"target: {runtime: n8n}", "compile-only"},
      {"target: {emit: [doctor]}", "no-effect"},
      {"schedule: {mode: cron, cron: 0 7 * * *}", "compile-only"},
      {"schedule: {cron: 0 7 * * *}", "no-effect"},
      {"retry: {backoff_ms: 5}", "no-effect"},
      {"notify: {policy: never, channels: [ops]}", "no-effect"},
      {"inputs: {x: {type: int, required: true, default: 1}}", "no-effect"},
      {"gates: [{ask: x, auto_approve_in: [ci]}]", "no-auto-approval"},
      {"gates: [{ask: x, auto_approve_in: [nonInteractive]}]", "auto-approval"},
      {"    on_done: {set: {n: '${state.n + 1}'}}", "type-mismatch"},
      {"    on_done: {set: {n: true}}", "type-mismatch"},
  };
  for (const auto& [text, code] : cases) {
    EXPECT_THAT(codes_of(reading_of(kCounter + text + "\n"), Severity::warning),
                testing::UnorderedElementsAre("caps-injected", code))
        << text;
  }
  const std::string in_effect =
      "    on_done: {set: {n: {$expr: state.n + 1}}}\nschedule: {mode: watch}\nretry: {max: 1, backoff_ms: "
      "5}\n";
  EXPECT_THAT(codes_of(reading_of(kCounter + in_effect), Severity::warning), ElementsAre("caps-injected"));
}

TEST(LoopSpecType, AdoptsOnlyAnotherSpellingOfItself) {
  const auto adopted = [](const char* type, const char* json) {
    const auto value = Type::parse(type)->adopt(Value::from_json(base::Json::parse(json)));
    return value ? value->json().dump() : "refused";
  };
  EXPECT_EQ(adopted("boolean", R"("false\n")"), "false");
  EXPECT_EQ(adopted("list", R"("[1]")"), "[1]");
  EXPECT_EQ(adopted("string", "42"), R"("42")");
  EXPECT_EQ(adopted("enum[red,green]", R"("red\n")"), R"("red")");
  for (const char* json : {R"("")", R"("null")", "1.5", "true", "[1]", "{}"})
    EXPECT_EQ(adopted("int", json), "refused") << json;
  EXPECT_EQ(adopted("enum[red,green]", R"("blue")"), "refused");
  EXPECT_EQ(adopted("string", "{}"), "refused");
  EXPECT_EQ(Type{"list"}.adopt(Value()), Value());
}

TEST(LoopSpecReader, GivesEachFaultItsCode) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"    when: ${item}", "bad-ref"},
      {"    when: ${1}-${2}", "bad-expr"},
      {"    on_done: {set: {n: {$expr: '1', more: 2}}}", "bad-expr"},
      {"    on_done: {append: {n: 1}}", "bad-binding"},
      {"  - {id: tick, kind: sleep, for: 1s}", "dup-id"},
      {"  - {id: nap, kind: sleep}", "sleep-shape"},
      {"  - {id: get, kind: http, request: {method: GET, url: x, headers: {Host: y}}}", "bad-header"},
      {"gates: [{after: ghost, ask: Go?}]", "gate-ref"},
      {"observe: {hooks: {completed: {kind: shell, cmd: '${state.ghost}'}}}", "bad-ref"},
      {"artifacts: {include: [.env.local]}", "unsafe-artifact-include"},
      {"inputs: 3", "schema"},
  };
  for (const auto& [more, code] : cases)
    EXPECT_THAT(codes_of(reading_of(kCounter + more), Severity::error), ElementsAre(code)) << more;
}

TEST(LoopSpecReader, NoValueInTheWrongShapeIsFatal) {
  const base::Json whole =
      reading_of(kCounter + "caps: {max_iterations: 1}\nschedule: {mode: watch}").normalized;
  const base::Json leaves = whole.flatten();
  for (const auto& [path, value] : leaves.items()) {
    for (base::Json::json_pointer place(path); !place.empty(); place.pop_back()) {
      for (const char* wrong : {"null", "[[1]]", "{\"x\": 1}", "-1.5", "\"\""}) {
        base::Json broken = whole;
        broken[place] = base::Json::parse(wrong);
        const Reading reading = reading_of(broken.dump());
        EXPECT_NE(has_errors(reading.diagnostics), static_cast<bool>(reading.lower)) << broken;
      }
    }
  }
}

TEST(LoopSpecReader, BindsInputsByTheirTypes) {
  const Spec spec = load(
      reading_of(kCounter + "inputs: {who: {type: string, default: all}, n: {type: int, required: true}}")
          .program);
  EXPECT_EQ(spec.bind_inputs({"n=3"}).text(), R"({"n":3,"who":"all"})");
  EXPECT_EQ(spec.bind_inputs({"n=3", "who=4=5"}).text(), R"({"n":3,"who":"4=5"})");
  for (const base::Strings& given : {base::Strings{}, {"n=1.5"}, {"n"}, {"whom=x"}})
    EXPECT_THROW(spec.bind_inputs(given), UsageError);
}

TEST(LoopSpecReader, AWildcardAdmitsNoSecretAsAnArtifact) {
  const Artifacts all{.include = {"**"}, .exclude = {"private/**"}};
  EXPECT_TRUE(is_artifact(all, "reports/a.md"));
  for (const char* path : {"private/a.md", "Secrets.json", ".env/a.txt", "a.svg", "a.sh"})
    EXPECT_FALSE(is_artifact(all, path)) << path;
}

TEST(LoopSpecReader, AgreesWithTheCorpus) {
  const auto corpus = base::env("BULKHEAD_CORPUS");
  if (!corpus) GTEST_SKIP() << "BULKHEAD_CORPUS is not set";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(base::Path(*corpus) / "loopspec")) {
    const base::Path verdict = base::Path(entry.path()).replace_extension(".expected.json");
    if (entry.path().extension() != ".yaml" || !exists(verdict)) continue;
    SCOPED_TRACE(entry.path());
    const auto expected = base::Json::parse(base::read_file(verdict));
    const Reading reading = reading_of(base::read_file(entry.path()));
    // These are faults that the original validator lets through.
    const bool gap = entry.path().filename().string().starts_with("gap-");
    EXPECT_EQ(!has_errors(reading.diagnostics), expected["valid"] == true && !gap);
    if (gap) continue;
    for (const std::string code : expected["errors"])
      EXPECT_THAT(codes_of(reading, Severity::error), Contains(code));
    base::Strings warnings = expected["warnings"];
    for (const auto& code : expected["info"]) warnings.push_back(code);
    EXPECT_THAT(codes_of(reading, Severity::warning), testing::IsSupersetOf(warnings));
    EXPECT_EQ(reading.extra["grounding"], expected["grounding"]);
    EXPECT_EQ(reading.extra["score"], expected["score"]);
  }
}

}  // namespace
}  // namespace bulkhead::policy::loopspec
