#include <algorithm>
#include <set>

#include <gmock/gmock.h>

#include "base/system.h"
#include "policy/formats/loop_yml/key.h"
#include "policy/formats/loop_yml/reader.h"
#include "policy/formats/loop_yml/reference.h"

namespace bulkhead::policy {
namespace {

using testing::ElementsAre;

Reading reading_of(const std::string& text) {
  return read_loop_file("loop.yml", text, [](const std::string&) { return std::nullopt; });
}

RunSettings settings_of(const std::string& text) {
  const Reading reading = reading_of(text);
  if (has_errors(reading.diagnostics)) throw std::runtime_error(reading.diagnostics[0].message);
  RunSettings settings;
  reading.lower(settings);
  return settings;
}

// Values for one key, of which at least two should mean different things.
std::vector<base::Json> samples_for(const Key& key) {
  const ValueType& type = key.type;
  std::vector<base::Json> samples(type.words.begin(), type.words.end());
  if (type.list && !type.words.empty()) samples.emplace_back(type.words);
  if (type.kind == ValueType::Kind::boolean) samples.insert(samples.end(), {true, false});
  if (type.most > type.least) samples.insert(samples.end(), {type.least, type.most});
  if (type.kind == ValueType::Kind::duration) samples.emplace_back("7m");
  if (type.kind == ValueType::Kind::fixed) samples.push_back(type.only);
  if (type.kind == ValueType::Kind::block) samples.push_back(base::Json::object());
  if (type.kind == ValueType::Kind::text)
    samples.insert(samples.end(), {"word", "2030-02-03", "mean + 2*sigma", "https://api.openai.com"});
  return samples;
}

// All that a file comes to; nothing if it is invalid.
std::optional<std::string> effect_of(const base::Json& file) {
  const Reading reading = reading_of(file.dump());
  if (has_errors(reading.diagnostics)) return std::nullopt;
  std::string effect = settings_to_json(settings_of(file.dump())).dump();
  for (const auto& request : reading.requests) effect += describe(request);
  for (const auto& refusal : reading.diagnostics) effect += refusal.message;
  return effect + gate_remote_of(reading);
}

TEST(LoopYmlKeys, NoneParsesAndDoesNothing) {
  const base::Json company = {{"loop", {{"mode", "task_list"}}}, {"setup", {{"command", "true"}}}};
  for (const auto& key : loop_yml_keys()) {
    if (key.lower == nullptr) {
      EXPECT_TRUE(key.type.kind == ValueType::Kind::fixed || !key.type.shorthand.empty()) << key.path;
      continue;
    }
    std::string pointer = "/" + key.path;
    std::ranges::replace(pointer, '.', '/');
    // A key that has several values must tell them apart, whatever the block around it does.
    std::set<std::string> effects;
    const auto samples = samples_for(key);
    if (samples.size() == 1 || key.type.kind == ValueType::Kind::text)
      effects.insert(effect_of(company).value());
    for (const auto& sample : samples) {
      base::Json file = company;
      file[base::Json::json_pointer(pointer)] = sample;
      if (const auto effect = effect_of(file)) effects.insert(*effect);
    }
    EXPECT_GE(effects.size(), 2U) << key.path;
  }
}

TEST(LoopYmlKeys, TheManualHasEachOne) {
  EXPECT_TRUE(base::read_file(BULKHEAD_SOURCE_DIR "/docs/loop-yml.md").ends_with(loop_yml_reference()))
      << "replace the tables of docs/loop-yml.md with the output of `bulkhead schema --markdown`";
}

TEST(LoopYmlKeys, TheSchemaHasEachOneAndNoOther) {
  const base::Json schema = loop_yml_schema();
  for (const auto& key : loop_yml_keys()) {
    const base::Json* place = &schema;
    for (const auto name : base::split(key.path, '.')) {
      EXPECT_EQ(place->at("additionalProperties"), false);
      place = &place->at("properties").at(std::string(name));
    }
    EXPECT_EQ(place->at("description"), key.doc);
  }
}

TEST(LoopYmlReader, TakesTheExampleAndTheReferenceFile) {
  EXPECT_EQ(settings_of(base::read_file(BULKHEAD_SOURCE_DIR "/examples/loop.yml")).budget.turn_usd, 3);
  const auto corpus = base::env("BULKHEAD_CORPUS");
  if (!corpus) GTEST_SKIP() << "BULKHEAD_CORPUS is not set";
  const RunSettings full = settings_of(base::read_file(*corpus + "/loopyml/full.loop.yml"));
  EXPECT_EQ(full.budget.usd, 10);
  EXPECT_EQ(full.loop.no_progress_k, 5);
}

TEST(LoopYmlReader, GivesTheSameResultHoweverAValueIsTyped) {
  const auto clean =
      reading_of("check: {command: 'true', expect_red: true}\nloop: {max_iterations: 5}\nservices: [db]");
  const auto typed =
      reading_of("check:\n  command: true\n  expect_red: Yes\nloop: {max_iterations: \"5\"}\nservices: db");
  EXPECT_EQ(clean.normalized, typed.normalized);
  EXPECT_EQ(settings_of("check: make test\nagent: codex").check.command, "make test");
}

TEST(LoopYmlReader, NamesTheKeyTheLineAndTheRemedy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"budget:\n  totl_usd: 5", "did you mean `total_usd`?"},
      {"loop:\nmax_iterations: 5", "`loop.max_iterations`"},
      {"loop:\n  max_iterations: 0", "from 1 to"},
      {"loop:\n  mode: tasklist", "did you mean `task_list`?"},
      {"loop:\n  stateless: false", "only `true`"},
      {"budget:\n  total_usd: 1,5", "not `1,5`"},
      {"check:\n  command:", "an empty value"},
      {"context:\n  include: [../../secret]", "no `..`"},
      {"agent: {name: codex,\n  command: x}", "not both"},
      {"guards:\n  blocked_paths: ['!src']", "no `!`"},
      {"guards:\n  blocked_paths: docs/, vendor/", "[docs/, vendor/]"},
      {"guards:\n  blocked_paths: docs\\a.md", "write /"},
      {"guards:\n  unblock: \"docs\\a.md\"", "write /"},
      {"check:\n  metric_integrity: {protected_manifest_sha: '*.{js,ts}'}", "braces"},
      {"context:\n  include: a.md, b.md", "in brackets"},
      {"context:\n  include: docs\\a.md", "write /"},
      {"setup:\n  allow: npm, pypi\n  command: x", "[npm, pypi]"},
      {"progress:\n  failure_identity: test_id, message_hash", "`[test_id, message_hash]`"},
      {"budget:\n  anomaly: {threshold: 5.0}", "`mean + 5.0*sigma`"},
      {"agent:\n  prompt: Fix issue #12 today", "`#12 today` is a comment"},
      {"budget:\n  total_usd: 60\nisolation: {secrets: {provider_side_spend_cap_usd: 10}}", "only $10"},
      {"isolation:\n  hermetic: {clock: 2025-02-30}", "write a date"},
  };
  for (const auto& [text, remedy] : cases) {
    const Diagnostics found = reading_of(text).diagnostics;
    ASSERT_EQ(found.size(), 1U) << text;
    EXPECT_EQ(found[0].at.line, 2) << text;
    EXPECT_THAT(found[0].message, testing::HasSubstr(remedy));
  }
}

TEST(LoopYmlReader, APresetIsARequestOfItsOwnKind) {
  const auto requests = reading_of("setup: {command: a, allow: [NPM, a.test]}").requests;
  ASSERT_THAT(requests, ElementsAre(Request{Request::Kind::setup_preset, "NPM"},
                                    Request{Request::Kind::setup_host, "a.test"}));
  EXPECT_THAT(describe(requests[0]),
              testing::HasSubstr("and the agent download from your NPM registries, with your logins"));
}

TEST(LoopYmlReader, AFileThatGivesTheAgentNoNetworkKeepsSetUpsPresetsFromIt) {
  const auto keeps = [](const std::string& text) {
    return settings_of("isolation: " + text).egress.presets_for_setup_only;
  };
  EXPECT_TRUE(keeps("{agent_zone: {egress_allowlist: []}}"));
  EXPECT_TRUE(keeps("{hermetic: {on_egress_outside_allowlist: hermeticity_violation}}"));
  EXPECT_FALSE(keeps("{agent_zone: {egress_allowlist: [a.test]}}"));
}

TEST(StoredPresets, ServeTheAgentOnlyIfTheyDidWhenTheRunBegan) {
  base::Json stored = settings_to_json({.egress = {.setup_allow = {"npm"}}});
  EXPECT_FALSE(settings_from_json(stored).egress.presets_for_setup_only);
  stored["egress"].erase("presets_for_setup_only");
  EXPECT_TRUE(settings_from_json(stored).egress.presets_for_setup_only);
}

TEST(LoopYmlReader, LeavesRealCommentsAndAHashWithinAWordAlone) {
  const std::string text = "agent:\n  prompt: port the C# client  # soon\ncheck: 'echo a #1' #2\n";
  EXPECT_THAT(reading_of(text).diagnostics, testing::IsEmpty());
  EXPECT_EQ(settings_of(text).loop.prompt, "port the C# client");
}

TEST(LoopYmlReader, SaysWhichKeysAreOnlyRecorded) {
  for (const char* text :
       {"models: {executor: {sampling: {temperature: 0}}}", "comprehension: {note: read it}",
        "escalation: {state: acked}", "state: {fields: {iteration: 4}}", "receipt: {cost_actuals: false}",
        "check: {capture: [stdout]}"}) {
    EXPECT_THAT(reading_of(text).diagnostics,
                ElementsAre(testing::Field(&Diagnostic::code, kOnlyRecordedCode)))
        << text;
  }
  EXPECT_THAT(reading_of("escalation: {state: none}\nreceipt: {cost_actuals: true}").diagnostics,
              testing::IsEmpty());
}

TEST(LoopYmlReader, RequestsHostsWithoutGrantingThem) {
  const std::string text = "isolation: {agent_zone: {egress_allowlist: [api.test]}}\nbudget: {total_usd: 60}";
  EXPECT_THAT(reading_of(text).requests, ElementsAre(Request{Request::Kind::host, "api.test"},
                                                     Request{Request::Kind::budget_usd, "60"}));
  EXPECT_TRUE(settings_of(text).egress.allow.empty());
}

TEST(LoopYmlReader, BlocksGitsTopPatternsAndCanFreeTheTests) {
  const auto paths =
      settings_of("guards: {reward_hacking: {test_diff_forbidden: false, protected_globs: [':(top)spec']}}")
          .paths;
  EXPECT_TRUE(paths.blocks("spec/a.rb"));
  EXPECT_TRUE(
      settings_of("guards: {reward_hacking: {test_diff_forbidden: true}}").paths.blocks("tests/a.py"));
  EXPECT_FALSE(paths.blocks("lib/spec/a.rb") || paths.blocks("tests/a.py"));
}

}  // namespace
}  // namespace bulkhead::policy
