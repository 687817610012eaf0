#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using Key = EndToEnd;

TEST_F(Key, IsMadeOnceAndOnlyItsPublicHalfIsPrinted) {
  const Outcome first = bulkhead({"key"});
  EXPECT_THAT(first.out, testing::StartsWith("-----BEGIN PUBLIC KEY-----\n")) << first;
  EXPECT_THAT(first.out, testing::Not(testing::HasSubstr("PRIVATE")));
  EXPECT_EQ(bulkhead({"key", "--json"}).json().at("public_key"), first.out);
}

TEST_F(Key, IsNotMadeByVerifying) {
  halted(bulkhead({"verify", "--json", repo}), 13, "objective_unverified");
  EXPECT_FALSE(exists(state));
}

}  // namespace
}  // namespace bulkhead::test
