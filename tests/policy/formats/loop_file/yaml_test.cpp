#include "policy/formats/loop_file/yaml.h"

#include <random>

#include <gmock/gmock.h>

#include "base/json.h"

namespace bulkhead::policy {
namespace {

using base::Json;
using testing::HasSubstr;

Json loaded(std::string_view text) {
  Diagnostics problems;
  const auto root = load_yaml(text, problems);
  return root ? to_json(*root) : Json("refused: " + problems.at(0).message);
}

Diagnostic refusal_of(std::string_view text) {
  Diagnostics problems;
  EXPECT_FALSE(load_yaml(text, problems).has_value());
  return problems.at(0);
}

std::string random_text(std::mt19937& random) {
  static const base::Strings pieces{"a",  "no", "10", " ", ": ", "#", "\n", "\t",
                                    "\"", "'",  "\\", "é", "😀", "*", "<<", "- "};
  std::string text;
  for (auto left = random() % 5; left > 0; --left) text += pieces[random() % pieces.size()];
  return text;
}

Json random_value(std::mt19937& random, int depth) {
  const auto kind = random() % (depth == 0 ? 5 : 7);
  if (kind == 0) return nullptr;
  if (kind == 1) return random() % 2 == 0;
  if (kind == 2) return static_cast<int>(random() % 2000) - 1000;
  if (kind == 3) return static_cast<double>(random() % 1000) / 7e5;
  if (kind == 4) return random_text(random);
  Json value = kind == 5 ? Json::array() : Json::object();
  for (auto left = random() % 4; left > 0; --left) {
    Json item = random_value(random, depth - 1);
    (kind == 5 ? value[value.size()] : value[random_text(random)]) = item;
  }
  return value;
}

std::string block_style(const Json& value, const std::string& indent, const std::string& line_end) {
  if (!value.is_structured() || value.empty()) return " " + value.dump() + " # remark" + line_end;
  std::string text = line_end;
  for (const auto& [key, item] : value.items()) {
    text += indent + (value.is_array() ? "-" : Json(key).dump() + ":");
    text += block_style(item, indent + "  ", line_end);
  }
  return text;
}

TEST(Yaml, TypesScalarsAsVersion12Does) {
  EXPECT_EQ(
      loaded(
          "[no, on, y, 010, 0x10, 0o10, +1, 1e3, .5, 1_000, 1:30, ~, '', 'true', True, inf, nan, !!str 1]"),
      Json::parse(
          R"(["no","on","y",10,16,8,1,1000.0,0.5,"1_000","1:30",null,"","true",true,"inf","nan","1"])"));
}

TEST(Yaml, KnowsWhereEachKeyAndValueIs) {
  Diagnostics problems;
  const auto root = load_yaml("\xEF\xBB\xBF# é\r\na:\r\n  é: [1, two]\r\n", problems);
  const YamlNode& list = root.value().items.at(0).items.at(0);
  EXPECT_EQ(std::pair(list.key_at.line, list.key_at.column), std::pair(3, 3));
  EXPECT_EQ(std::pair(list.items.at(1).at.line, list.items.at(1).at.column), std::pair(3, 10));
}

TEST(Yaml, MergesWithOwnKeysFirstAndThenInOrder) {
  EXPECT_EQ(loaded("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}")["c"].dump(),
            R"({"x":3,"y":1,"z":2})");
}

TEST(Yaml, RefusesWhatCouldBeMisread) {
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"a: 1\nb: 2\n'a': 3\n", 3, "`a` is given twice, first on line 1"},
      {"a: 1\n---\nb: 2\n", 2, "second document"},
      {"a: \"open\nb: 2\n", 3, "starts on line 1"},
      {"a:\n\tb: 1\n", 2, "not tabs"},
      {"a: ! grep x\n", 1, "as a tag"},
      {"a: &a [*a]\n", 1, "no finished anchor"},
      {"a: {{x}}\n", 1, "plain text"},
      {"a: 1\nb: caf\xE9 x\n", 2, "UTF-8"},
      {"a:\u00A01\nb: 2\n", 2, "line 1 has a no-break space"},
      {"<<: 1\n", 1, "takes a map"},
  };
  for (const auto& [text, line, message] : cases) {
    const Diagnostic found = refusal_of(text);
    EXPECT_EQ(found.at.line, line) << text;
    EXPECT_THAT(found.message, HasSubstr(message));
  }
  EXPECT_EQ(loaded("---\na: 1\n---\n").dump(), R"({"a":1})");
}

TEST(Yaml, RefusesBombsAndDepth) {
  std::string bomb = "k0: &k0 [x, x]\n";
  std::string tower = bomb;
  for (int level = 1; level < 150; ++level) {
    const std::string head = "k" + std::to_string(level) + ": &k" + std::to_string(level);
    const std::string below = "*k" + std::to_string(level - 1);
    bomb += head + " [" + below + ", " + below + "]\n";
    tower += head + " [" + below + "]\n";
  }
  for (const auto& text : {bomb, tower, std::string(1'000'000, '['), std::string(kLoopFileLimit + 1, 'x')})
    EXPECT_EQ(refusal_of(text).code, "limit");
  EXPECT_TRUE(loaded(std::string(kYamlDepthLimit, '[') + std::string(kYamlDepthLimit, ']')).is_array());
}

TEST(YamlProperty, ReadsBackAnyValueHoweverItIsSaved) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const Json value = random_value(random, 3);
    for (const auto& text : {value.dump(), value.dump(1, '\t'), value.dump(2, ' ', /*ensure_ascii=*/true),
                             block_style(value, "", "\n"), "\xEF\xBB\xBF" + block_style(value, "", "\r\n")}) {
      ASSERT_EQ(loaded(text), value) << text;
    }
  }
}

TEST(YamlProperty, DamagedTextGivesATreeOrOneReason) {
  constexpr std::string_view kMarks = "[]{}&*!|>:,-?'\"\n\t #%\xFF";
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string text = "a: &a {b: [1, 'two']}\nc:\n  <<: *a\n  d: |\n    text\ne:\n  - !!int 3\n";
    for (int damage = 0; damage < 3; ++damage)
      text[random() % text.size()] = kMarks[random() % kMarks.size()];
    Diagnostics problems;
    const auto root = load_yaml(text, problems);
    ASSERT_EQ(problems.size(), root ? 0U : 1U) << text;
    ASSERT_TRUE(root ? loaded(to_json(*root).dump()) == to_json(*root) : problems[0].at.line > 0) << text;
  }
}

TEST(DidYouMean, FindsSlipsAndNothingElse) {
  const base::Strings keys{"max_iterations", "mode", "name"};
  EXPECT_EQ(did_you_mean("maxIterations", keys), "; did you mean `max_iterations`?");
  EXPECT_EQ(did_you_mean("mdoe", keys), "; did you mean `mode`?");
  EXPECT_EQ(did_you_mean("budget", keys), "");
}

}  // namespace
}  // namespace bulkhead::policy
