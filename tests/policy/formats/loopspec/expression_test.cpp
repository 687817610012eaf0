#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "base/system.h"
#include "policy/formats/loopspec/cron.h"
#include "policy/formats/loopspec/template.h"

namespace bulkhead::policy::loopspec {
namespace {

Scope scope_from(const base::Json& context) {
  Scope scope;
  for (const auto& [root, value] : context.items()) scope.roots[root] = Value::from_json(value);
  for (const auto& [name, value] : scope.roots["state"].members()) scope.state[name] = value;
  return scope;
}

std::string text_of(const std::string& expression) {
  static const Scope scope =
      scope_from(base::Json::parse(R"({"state": {"o": {"a": [1, null]}, "s": "é😀"}})"));
  return Expression::parse(expression).evaluate(scope).text();
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(LoopSpecExpression, AgreesWithTheCorpus) {
  const auto corpus = base::env("BULKHEAD_CORPUS");
  if (!corpus) GTEST_SKIP() << "BULKHEAD_CORPUS is not set";
  const auto cases = base::Json::parse(base::read_file(base::Path(*corpus) / "loopspec/expressions.json"));
  ASSERT_FALSE(cases.empty());
  for (const base::Json& example : cases) {
    if (example.value("note", "").starts_with("upstream defect")) continue;
    const std::string source = example["expr"];
    SCOPED_TRACE(source);
    const auto evaluate = [&, scope = scope_from(example["context"])] {
      return example["mode"] == "template" ? Value(Template::parse(source).render(scope))
                                           : Expression::parse(source).evaluate(scope);
    };
    if (example.contains("error")) {
      EXPECT_THROW(evaluate(), Error);
      continue;
    }
    const Value value = evaluate();
    EXPECT_EQ(value.json(), example["value"]);
    EXPECT_EQ(value.text(), example.value("text", value.text()));
    EXPECT_EQ(value.truthy(), example.value("truthy", value.truthy()));
  }
}

TEST(LoopSpecExpression, FollowsJavaScript) {
  EXPECT_EQ(text_of("1 + 2 * 3 + 'a'"), "7a");
  EXPECT_EQ(text_of("0 || state.o.a.length"), "2");
  EXPECT_EQ(text_of("state.o.b == null"), "false");
  EXPECT_EQ(text_of("state.s.length"), "3");
  EXPECT_EQ(text_of("'😀' < '\xef\xbc\xa1'"), "true");
  EXPECT_EQ(text_of("1 / 1000000"), "0.000001");
  EXPECT_EQ(text_of("15 / 100000000"), "1.5e-7");
  EXPECT_EQ(text_of("100000000000000000000"), "100000000000000000000");
  EXPECT_EQ(text_of("'inf' * 1"), "NaN");
}

TEST(LoopSpecExpression, ObjectsKeepTheirContentAndInheritNothing) {
  EXPECT_EQ(text_of("state.o + ''"), R"({"a":[1,null]})");
  EXPECT_EQ(text_of("'a' in state.o"), "true");
  EXPECT_EQ(text_of("'toString' in state.o"), "false");
}

TEST(LoopSpecExpression, NumbersReadBackFromTheirText) {
  std::mt19937_64 random(7);
  for (int round = 0; round < 2000; ++round) {
    const Value number(
        std::ldexp(static_cast<double>(random() >> 11), static_cast<int>(random() % 200) - 120));
    EXPECT_EQ(Value(number.text()).number(), number.number()) << number.text();
  }
}

TEST(LoopSpecExpression, SizeAndDepthAreLimited) {
  EXPECT_EQ(text_of(repeated("(", 200) + "1" + repeated(")", 200)), "1");
  EXPECT_EQ(text_of("1" + repeated("+1", 200)), "201");
  EXPECT_THROW(text_of(repeated("(", 20000) + "1" + repeated(")", 20000)), Error);
  EXPECT_THROW(text_of(repeated("!", 20000) + "1"), Error);
  EXPECT_THROW(text_of("1" + repeated("+1", 20000)), Error);
  EXPECT_THROW(text_of("'" + std::string(kExpressionSizeLimit, 'a') + "'"), Error);
}

TEST(LoopSpecValue, CannotGrowWithoutBoundBySharingItself) {
  const auto grow = [](int copies) {
    Value value(1.0);
    for (int round = 0; round < 1000; ++round)
      value = Value(Value::Kind::list, Value::Members(copies, {"", value}));
  };
  EXPECT_THROW(grow(1), Error);
  EXPECT_THROW(grow(2), Error);
}

TEST(LoopSpecValue, AppendLeavesCopiesAlone) {
  Value list(Value::Kind::list, {});
  const Value before = list;
  list.append(Value(true));
  EXPECT_EQ(list.text(), "true");
  EXPECT_EQ(before.text(), "");
}

TEST(LoopSpecPath, FollowsKeysAndIndexes) {
  const Value result = Value::from_json(base::Json::parse(R"([{"a": [5, 6], "n": null}])"));
  const auto at = [&](const char* path) { return follow_path(result, parse_json_path(path).value()).text(); };
  EXPECT_EQ(at("$[0].a[1]"), "6");
  EXPECT_EQ(at("$.length"), "1");
  EXPECT_EQ(at("$[0].n"), "undefined");
  for (const char* path : {"$.a[*]", "$.a[-1]", "$.a[0][0]", "$.a["})
    EXPECT_FALSE(parse_json_path(path)) << path;
}

TEST(LoopSpecCron, BecomesCalendarEvents) {
  using testing::ElementsAre;
  EXPECT_THAT(cron_to_calendar("0 7 * * *"), ElementsAre("*-*-* 07:00:00"));
  EXPECT_THAT(cron_to_calendar("30 */20 1-2 * 6 0,5-7"), ElementsAre("Fri,Sat,Sun *-06-* 01,02:00,20,40:30"));
  EXPECT_THAT(cron_to_calendar("0 0 1 * 1"), ElementsAre("*-*-01 00:00:00", "Mon *-*-* 00:00:00"));
  for (const char* bad : {"", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "* * * * MON", "* * 0 * *"})
    EXPECT_THROW(cron_to_calendar(bad), Error) << bad;
}

}  // namespace
}  // namespace bulkhead::policy::loopspec
