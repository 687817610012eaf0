#include "runner/record/skim.h"

#include <array>
#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "runner/record/field.h"

namespace bulkhead::runner {
namespace {

using base::Json;

Json random_member(std::mt19937& random, int depth) {
  const std::array<Json, 9> plain{nullptr, true, 7, -3, 0.5, "", "a", R"(\","a":{[)", "é\n}"};
  if (depth > 0 && (depth > 3 || random() % 3 != 0)) return plain.at(random() % plain.size());
  Json object = Json::object();
  for (const char* key : {"a", "b", "c"}) {
    if (random() % 4 != 0) object[key] = random_member(random, depth + 1);
  }
  return depth > 0 && random() % 2 == 0 ? Json::array({object, 1}) : object;
}

TEST(Skim, ReadsWhatTheParserReads) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const Json object = random_member(random, 0);
    const std::string text = base::to_text(object, round % 2 == 0 ? -1 : 2);
    const Skim skim(text);
    for (const char* key : {"a", "b", "c", "d"}) {
      const Field parsed = Field(object)[key];
      ASSERT_EQ(skim.value(key), parsed.json()) << key << " of " << text;
      ASSERT_EQ(skim.has(key), parsed.present()) << key << " of " << text;
      ASSERT_EQ(skim.text(key), parsed.text()) << key << " of " << text;
      ASSERT_EQ(skim.count(key), parsed.count()) << key << " of " << text;
    }
  }
}

TEST(Skim, ARepeatedMemberIsItsLaterValue) {
  EXPECT_EQ(Skim(R"({"a":1,"a":2})").count("a"), 2U);
}

TEST(Skim, AnObjectThatIsCutShortLacksItsLastMember) {
  const std::string text = R"({"a":"x\"","b":{"a":"y"}})";
  for (std::size_t size = 0; size < text.size(); ++size) {
    const Skim skim(std::string_view(text).substr(0, size));
    EXPECT_THAT(skim.text("a"), testing::AnyOf("", "x\""));
    EXPECT_FALSE(skim.has("b"));
    EXPECT_TRUE(skim.whole().is_null());
  }
}

}  // namespace
}  // namespace bulkhead::runner
