// Trouble that passes by itself is waited out, and other trouble is not.

#include <csignal>

#include "tests/e2e/night/services.h"

namespace bulkhead::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Answer = Services::Answer;

class Waiting : public EndToEnd {
 protected:
  // The first call gets this answer, and the others are served.
  static Services::Script at_first(const Answer& answer) {
    return [answer](int earlier, const std::string&) { return earlier == 0 ? answer : Answer(); };
  }

  const std::string agent = kAskModel + " | grep -q 200 && " + kFix;
};

TEST_F(Waiting, UsesNoIterationAndNoStepTime) {
  Services services(env, at_first({429, {{"retry-after", "3"}}}));
  const auto started = std::chrono::steady_clock::now();
  succeeded(loop(agent, kCheck, joined(services.flags(), {"--once", "--step-timeout", "2s"})));
  EXPECT_GE(std::chrono::steady_clock::now() - started, 3s);
  EXPECT_EQ(services.model_calls(), 2);
}

TEST_F(Waiting, ShowsInStatusAndSurvivesACrash) {
  Services services(env, at_first({429, {{"retry-after", "4"}}}));
  Started run = start(joined({"run", "--exec", agent, "--check", kCheck}, services.flags()));
  ASSERT_TRUE(eventually([&] { return bulkhead({"status", "--json"}).json().contains("waiting"); }));
  const std::string until = bulkhead({"status", "--json"}).json()["waiting"]["until"];
  EXPECT_THAT(bulkhead({"status"}).out, HasSubstr("until " + until));
  run.signal(SIGKILL);
  run.wait();
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json"}))["iteration"], 1);
  EXPECT_GE(std::chrono::system_clock::now(), base::parse_timestamp(until).value());
  EXPECT_EQ(services.model_calls(), 2);
}

TEST_F(Waiting, StaysWithinItsCapsAndCanBeResumed) {
  for (const std::string cap : {"--max-wait", "--max-duration"}) {
    Services services(env, at_first({429, {{"retry-after", "600"}}}));
    const Outcome stopped = loop(agent, kCheck, joined(services.flags(), {cap, "5m"}));
    EXPECT_THAT(halted(stopped, 40, "provider_unavailable")["message"], HasSubstr(cap));
    EXPECT_THAT(stopped.err, HasSubstr(cap + " TIME"));
    succeeded(bulkhead({"resume", "--json"}));
  }
}

TEST_F(Waiting, IsNotForARejectedKey) {
  Services services(env, at_first({401}));
  EXPECT_THAT(halted(loop(agent, kCheck, services.flags()), 40, "execution_failure")["message"],
              HasSubstr("rejected the key"));
  EXPECT_EQ(services.model_calls(), 1);
}

TEST_F(Waiting, SetUpIsTriedAgainAfterAFaultOfTheNetworkOnly) {
  const Services hiccup(env, {}, at_first({503}));
  succeeded(loop(kFix, kCheck, hiccup.setup_flags()));
  const Services no_such_package(env, {}, at_first({404}));
  halted(loop(kFix, kCheck, no_such_package.setup_flags()), 30, "workspace_invalid");
}

}  // namespace
}  // namespace bulkhead::test
