#include "base/system.h"

#include <cstdlib>
#include <random>

#include <gtest/gtest.h>

namespace bulkhead::base {
namespace {

using Clock = std::chrono::system_clock;

TEST(Environment, AnEmptyVariableIsUnset) {
  ::setenv("BULKHEAD_TEST_VALUE", "a=b", 1);
  EXPECT_EQ(env("BULKHEAD_TEST_VALUE"), "a=b");
  EXPECT_EQ(own_environment().at("BULKHEAD_TEST_VALUE"), "a=b");
  ::setenv("BULKHEAD_TEST_VALUE", "", 1);
  EXPECT_EQ(env("BULKHEAD_TEST_VALUE"), std::nullopt);
}

TEST(FindProgram, PassesOverRelativeEntriesAndPlainFiles) {
  const TempDir folder;
  write_file(folder.path() / "tool", "", 0700);
  write_file(folder.path() / "notes", "", 0600);
  const std::string original = env("PATH").value();
  ::setenv("PATH", relative(folder.path()).c_str(), 1);
  EXPECT_EQ(find_program("tool"), std::nullopt);
  ::setenv("PATH", folder.path().c_str(), 1);
  EXPECT_EQ(find_program("tool"), folder.path() / "tool");
  EXPECT_EQ(find_program("notes"), std::nullopt);
  ::setenv("PATH", original.c_str(), 1);
}

TEST(RandomBytes, HaveTheLengthAskedAndDiffer) {
  EXPECT_EQ(random_bytes(1000).size(), 1000);
  EXPECT_NE(random_bytes(16), random_bytes(16));
}

TEST(Timestamp, IsRfc3339AndRoundTrips) {
  EXPECT_EQ(timestamp(Clock::time_point(std::chrono::milliseconds(951'782'400'007))),
            "2000-02-29T00:00:00.007Z");
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const Clock::time_point time(std::chrono::milliseconds(random() % 4'000'000'000'000));
    EXPECT_EQ(parse_timestamp(timestamp(time)), time);
  }
}

TEST(Timestamp, RefusesOtherText) {
  for (const char* text : {"", "yesterday", "2000-02-29T00:00:00.007Zx", "9999-01-01T00:00:00.000Z"}) {
    EXPECT_FALSE(parse_timestamp(text)) << text;
  }
}

}  // namespace
}  // namespace bulkhead::base
