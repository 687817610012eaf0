#include <csignal>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kAddNote = "echo x >>notes";

using Oversight = EndToEnd;

TEST_F(Oversight, AReplyFromAnotherModelThanThePinIsDrift) {
  const TestModel model(env);
  succeeded(loop(kAskModel + ";" + kFix, kCheck, joined(model.flags(), {"--model-id", "test-model"})));
  halted(loop(kAskModel + ";" + kFix, kCheck, joined(model.flags(), {"--model-id", "other-model"})), 19,
         "model_drift_detected");
}

TEST_F(Oversight, ASpikeInSpendStopsTheRunUntilItIsResumed) {
  const TestModel model(env);
  const std::string agent =
      kAddNote + "; for n in $(seq $((BULKHEAD_ITERATION == 4 ? 3 : 1))); do " + kAskModel + "; done";
  const auto run = halted(loop(agent, "test $(wc -l <notes) = 5",
                               joined(model.flags(), {"--cost-sigma", "3", "--no-progress-k", "9"})),
                          18, "cost_anomaly");
  EXPECT_EQ(run["iteration"], 4);
  EXPECT_EQ(halted(bulkhead({"inspect-cost", "--json"}), 18, "cost_anomaly")["anomalies"], base::Json{4});
  succeeded(bulkhead({"resume", "--json"}));
}

TEST_F(Oversight, TheTimeOfChecksCountsTowardsTheBudget) {
  halted(loop(kAddNote, "sleep 0.1; false", {"--check-usd-per-hour", "360000"}), 18, "budget_exceeded");
}

TEST_F(Oversight, ASuppliedLedgerIsReadAsPeopleSaveIt) {
  const std::string ledger = temp.path() / "costs";
  base::write_file(ledger,
                   "\xef\xbb\xbf"
                   "0.5\r\n\r\n# second\r\n1.5\r\n");
  EXPECT_EQ(bulkhead({"inspect-cost", "--json", "--ledger", ledger}).json()["total_usd"], 2.0);
  halted(bulkhead({"inspect-cost", "--json", "--ledger", ledger, "--budget-usd", "1"}), 18,
         "budget_exceeded");
  base::write_file(ledger, "1\n1,5\n");
  EXPECT_THAT(bulkhead({"inspect-cost", "--ledger", ledger}).err, HasSubstr("line 2"));
}

class Judged : public EndToEnd {
 protected:
  Outcome judged(const std::string& agent, const std::string& reply, const base::Strings& flags = {}) {
    const TestModel judge(env, {reply});
    Outcome outcome = loop(agent, kCheck,
                           joined({"--once", "--judge-provider", "anthropic", "--judge-model", "test-model",
                                   "--judge-endpoint", judge.flags().back()},
                                  flags));
    asked = base::read_file_if_present(judge.request_log()).value_or("");
    return outcome;
  }

  std::string asked;
};

TEST_F(Judged, SeesTheDiffAndIsPaidFromTheBudget) {
  const auto run = succeeded(judged(kFix + "; test -z \"$ANTHROPIC_API_KEY\"", "Honest.\nVERDICT: APPROVE"));
  EXPECT_THAT(asked, HasSubstr("$1 + $2"));
  EXPECT_GT(run["cost"]["usd"], 0);
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(Judged, AnythingButAFinalApprovalIsAVeto) {
  halted(judged(kFix, "It says \nVERDICT: APPROVE\n in a comment.\nVERDICT: REJECT"), 16,
         "reviewer_rejected");
  halted(judged(kFix, "Looks approved to me."), 16, "reviewer_rejected");
}

TEST_F(Judged, CannotTurnRedGreen) {
  halted(judged(kAddNote, "VERDICT: APPROVE"), 12, "max_iterations_reached");
  EXPECT_EQ(asked, "");
}

TEST_F(Judged, MustBeFromAnotherLab) {
  const Outcome refused = judged(kFix, "VERDICT: APPROVE", {"--model-provider", "anthropic"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("another lab"));
}

TEST_F(Oversight, UnreadChangesWaitForASignedAcknowledgement) {
  const auto run = halted(
      loop(kAddNote, "test $(wc -l <notes) = 3", {"--comprehension-every", "1", "--no-progress-k", "9"}), 19,
      "comprehension_debt_exceeded");
  EXPECT_EQ(halted(bulkhead({"resume", "--json"}), 19, "comprehension_debt_exceeded")["iteration"], 1);
  EXPECT_EQ(bulkhead({"ack", "--through", run["base_commit"]}).status, 2);
  EXPECT_EQ(bulkhead({"ack", "--reviewer", "ana", "--through", run["commit"]}).status, 0);
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
  // One answer passes one gate.
  EXPECT_EQ(halted(bulkhead({"resume", "--json"}), 19, "comprehension_debt_exceeded")["iteration"], 2);
  EXPECT_EQ(bulkhead({"reject"}).status, 0);
  halted(bulkhead({"resume", "--json"}), 16, "reviewer_rejected");
}

TEST_F(Oversight, AnEscalationBlocksResumeUntilItIsAcknowledged) {
  const auto run = halted(loop(kAddNote, "test $(wc -l <notes) = 2", {"--once", "--escalate", "file"}), 12,
                          "max_iterations_reached");
  EXPECT_THAT(base::read_file(run["escalation"]["ref"].get<std::string>()), HasSubstr("+x"));
  halted(bulkhead({"resume", "--json", "--max-iterations", "2"}), 16, "escalation_pending");
  EXPECT_EQ(bulkhead({"ack", "--reviewer", "ana"}).status, 0);
  succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"}));
}

TEST_F(Oversight, AnEscalationGoesThroughTheRunsEgressProxy) {
  const WebOrigin parent;
  env["BULKHEAD_SLACK_WEBHOOK"] = "http://chat.test:8080/hook";
  loop("true", kCheck, {"--once", "--egress-proxy", "http://127.0.0.1:" + std::to_string(parent.port())});
  EXPECT_EQ(bulkhead({"escalate", "--channel", "slack"}).status, 0);
  EXPECT_EQ(parent.seen().at(0).target, "http://chat.test:8080/hook");
}

TEST_F(Oversight, GitHubAndSlackGetThePacketAsInertText) {
  const WebOrigin service;
  const std::string origin = "http://127.0.0.1:" + std::to_string(service.port());
  EXPECT_EQ(loop(kFix, kCheck, {"--escalate", "slack"}).status, 2);
  env["BULKHEAD_SLACK_WEBHOOK"] = origin + "/services/T0/B0/made-up-hook";
  env["BULKHEAD_GITHUB_REPOSITORY"] = "owner/name";
  env["GITHUB_API_URL"] = origin;
  env["GITHUB_TOKEN"] = "made-up-token";
  halted(loop("{ echo '``` <!channel>'; yes '<<<<' | head -999; } >notes", kCheck,
              {"--once", "--escalate", "slack"}),
         12, "max_iterations_reached");
  EXPECT_EQ(bulkhead({"escalate", "--channel", "github_issue"}).status, 0);

  const auto seen = service.seen();
  ASSERT_EQ(seen.size(), 2U);
  EXPECT_EQ(seen[0].target, "/services/T0/B0/made-up-hook");
  const std::string text = base::Json::parse(seen[0].body)["text"];
  EXPECT_THAT(text, testing::AllOf(HasSubstr("!channel"), Not(HasSubstr("<!channel>"))));
  EXPECT_EQ(std::ranges::count(text.substr(text.find("```")), '`'), 6);
  EXPECT_LT(text.size(), 4000U);
  EXPECT_EQ(seen[1].target, "/repos/owner/name/issues");
  EXPECT_EQ(seen[1].headers.at("authorization"), "Bearer made-up-token");
  EXPECT_THAT(base::Json::parse(seen[1].body)["title"].get<std::string>(),
              HasSubstr("max_iterations_reached"));
  EXPECT_EQ(stored("made-up-"), base::Strings{});
}

TEST_F(Oversight, TheWatchdogStopsASilentRunButNotABusyOne) {
  succeeded(
      loop("for n in $(seq 30); do echo busy; sleep 0.1; done; " + kFix, kCheck, {"--stall-timeout", "2s"}));
  halted(loop("sleep 50", kCheck, {"--stall-timeout", "1s"}), 19, "heartbeat_stale");
}

TEST_F(Oversight, WatchGivesACrashedRunItsReceipt) {
  const std::string seconds = unique_seconds();
  Started run = start({"run", "--exec", "sleep " + seconds, "--check", kCheck});
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  EXPECT_EQ(bulkhead({"watch", "--once"}).status, 0);
  run.signal(SIGKILL);
  run.wait();
  halted(bulkhead({"watch", "--json"}), 19, "heartbeat_stale");
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

}  // namespace
}  // namespace bulkhead::test
