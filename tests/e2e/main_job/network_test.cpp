#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using AcrossZones = EndToEnd;

TEST_F(AcrossZones, OnlyTheAgentReachesAnAllowedHost) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  const auto run =
      succeeded(loop("curl -sf " + origin.url() + "/agent >got; curl -s http://other.test/; true",
                     "! curl -sf -m 5 " + origin.url() + "/check && grep -q hello got", origin.flags()));
  ASSERT_EQ(origin.seen().size(), 1);
  EXPECT_EQ(origin.seen()[0].target, "/agent");

  const auto allowed = proxy_log(run, "allow");
  ASSERT_EQ(allowed.size(), 1);
  EXPECT_EQ(allowed[0].at("path"), "/agent");
  EXPECT_EQ(allowed[0].at("iteration"), 1);
  EXPECT_EQ(proxy_log(run, "deny").at(0).at("host"), "other.test");
}

TEST_F(AcrossZones, TheRealKeyReachesTheProviderAndIsNeverStored) {
  const TestModel model(env);
  const Outcome outcome = loop("(" + kAskModel + "; env) | tee seen",
                               R"(test -s seen && test -z "$ANTHROPIC_API_KEY")", model.flags());
  const auto run = succeeded(outcome);
  const std::string seen = result_file(run, "seen");
  EXPECT_THAT(seen, testing::StartsWith("200\n"));
  EXPECT_THAT(seen + outcome.out + outcome.err, testing::Not(testing::HasSubstr(kRealKey)));
  EXPECT_THAT(stored(kRealKey), testing::IsEmpty());

  const auto requests = json_lines(model.request_log());
  ASSERT_EQ(requests.size(), 1);
  EXPECT_EQ(requests[0].at("headers").at("x-api-key"), kRealKey);
  EXPECT_GT(run.at("cost").at("usd"), 0);
}

}  // namespace
}  // namespace bulkhead::test
