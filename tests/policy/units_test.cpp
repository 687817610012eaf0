#include "policy/units.h"

#include <gtest/gtest.h>

namespace bulkhead::policy {
namespace {

using namespace std::chrono_literals;

TEST(Units, ReadsDurations) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("30m"), 30min);
  EXPECT_EQ(parse_duration("2d"), 48h);
  for (const char* text : {"", "s", "-1s", "1e3s", "1.2.3s", "infs", "1y", "99999999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Units, ReadsSizes) {
  EXPECT_EQ(parse_size("512"), 512);
  EXPECT_EQ(parse_size("1.5k"), 1536);
  for (const char* text : {"4g", "4G", "4gb", "4GiB"}) EXPECT_EQ(parse_size(text), 4ULL << 30) << text;
  for (const char* text : {"", "g", "-1k", "4x", "nan", "99999999t"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Units, RoundsForPeople) {
  EXPECT_EQ(format_duration(999ms), "999ms");
  EXPECT_EQ(format_duration(59'999ms), "59.9s");
  EXPECT_EQ(format_duration(61s), "1m 1s");
  EXPECT_EQ(format_duration(8h), "8h");
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(3 << 19), "1.5 MiB");
  EXPECT_EQ(format_usd(10), "$10.00");
  EXPECT_EQ(format_usd(0.0012), "$0.0012");
}

}  // namespace
}  // namespace bulkhead::policy
