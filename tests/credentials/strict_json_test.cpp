#include "credentials/dialects/strict_json.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "base/json.h"

namespace bulkhead::credentials {
namespace {

const std::string kEveryKindOfValue =
    R"({"a":[1,-2,-0,0.1,0.30000000000000004,1e-7,18446744073709551615,1.5e29,true,null],)"
    R"("b\n\u0000":{"":"é\u00e9\ud83d\ude00\"\\\/\b\f\r\t\u001f\u007f"},"c":[[],{}] })";

// The general library is the reference: what one accepts, the other reads and writes alike.
void expect_agreement(const std::string& text) {
  const auto strict = parse_strictly(text);
  if (!strict) return;
  const auto reference = base::parse_json(text);
  ASSERT_TRUE(reference) << text;
  // It rounds an integer over 64 bits, which is then the only difference.
  const std::string written = write_afresh(*strict);
  EXPECT_EQ(base::to_text(base::parse_json(written).value()), base::to_text(*reference)) << text;
  if (std::ranges::none_of(strict->flatten(), &base::Json::is_binary)) {
    EXPECT_EQ(written, base::to_text(*reference)) << text;
  }
}

TEST(StrictJson, KeepsEveryValueExactly) {
  std::string escapes;
  while (escapes.size() < 20'000) escapes += R"(\ud83d\ude00x\né)";
  for (const std::string& text : {kEveryKindOfValue, "\xEF\xBB\xBF" + kEveryKindOfValue + "\r\n",
                                  std::string("12"), "{\"" + escapes + "\":\"" + escapes + "\"}"}) {
    EXPECT_TRUE(parse_strictly(text)) << text;
    expect_agreement(text);
  }
}

TEST(StrictJson, SpellsEveryByteAsTheGeneralLibraryDoes) {
  for (int byte = 0; byte < 128; ++byte) {
    const base::Json text = std::string(1025, static_cast<char>(byte)) + "é";
    EXPECT_EQ(write_afresh(text), base::to_text(text)) << byte;
  }
}

TEST(StrictJson, KeepsIntegersOver64Bits) {
  const std::string text = R"({"id":18446744073709551617,"more":[-123456789012345678901234567890]})";
  EXPECT_EQ(write_afresh(parse_strictly(text).value()), text);
  EXPECT_FALSE(count_of(parse_strictly(text).value(), "id"));
}

TEST(StrictJson, RefusesWhatParsersReadDifferently) {
  for (const std::string text :
       {R"({"a":1,"\u0061":2})", "{} {}", "[1,]", "[1/**/]", "[1e999]", "[NaN]", "[01]", R"(["\ud83d"])",
        R"(["\ude00"])", "[\"\xC0\x80\"]", "[\"\n\"]", "[", ""}) {
    EXPECT_FALSE(parse_strictly(text)) << text;
  }
  EXPECT_FALSE(parse_strictly(std::string("{}\0{}", 5)));
}

TEST(StrictJson, HasLimitsOnDepthAndValues) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_strictly(nested(base::kJsonDepthLimit)));
  EXPECT_FALSE(parse_strictly(nested(base::kJsonDepthLimit + 1)));
  std::string many = "[";
  for (std::size_t count = 0; count < kJsonValueLimit; ++count) many += "[],";
  EXPECT_FALSE(parse_strictly(many + "[]]"));
}

TEST(StrictJson, AgreesOnDamagedText) {
  std::mt19937 random(5);
  for (int round = 0; round < 5000; ++round) {
    std::string text = kEveryKindOfValue;
    const std::size_t at = random() % text.size();
    text[at] = round % 2 == 0 ? static_cast<char>(random()) : text[random() % text.size()];
    expect_agreement(text);
  }
}

}  // namespace
}  // namespace bulkhead::credentials
