#include <csignal>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class ModelAccess : public EndToEnd {
 protected:
  base::Strings minting(const std::string& revoke) {
    env.erase("ANTHROPIC_API_KEY");
    base::write_file(temp.path() / "vault", kRealKey + "\n");
    return joined(model.flags(),
                  {"--mint-cmd", "cat " + (temp.path() / "vault").string(), "--revoke-cmd", revoke});
  }

  TestModel model{env, {"a scripted answer"}};
};

TEST_F(ModelAccess, TheLlmHarnessGoesThroughTheProxyAndTheMeter) {
  const base::Json run = halted(bulkhead(joined({"run", "--json", "--once", "--agent", "llm", "--prompt",
                                                 "Say hello.", "--check", "true"},
                                                model.flags())),
                                11, "human_required");
  EXPECT_EQ(run["agent_message"], "a scripted answer");
  EXPECT_GT(run["cost"]["output_tokens"], 0);
  EXPECT_EQ(proxy_log(run, "allow").at(0)["path"], "/v1/messages");
  EXPECT_THAT(base::read_file(model.request_log()), HasSubstr("Say hello."));
}

TEST_F(ModelAccess, AnAgentsQueryForItsSettingsIsNoFinding) {
  const auto report_after = [&](const std::string& path) {
    const std::string ask = "curl -s -H \"x-api-key: $ANTHROPIC_API_KEY\" https://api.anthropic.com" + path;
    EXPECT_EQ(proxy_log(succeeded(loop(ask + ";" + kFix, kCheck, model.flags())), "deny").size(), 1U);
    return bulkhead({"report", "--json"}).out;
  };
  EXPECT_THAT(report_after("/api/claude_code/settings"), testing::Not(HasSubstr("egress_refused")));
  EXPECT_THAT(report_after("/v1/files"), HasSubstr("egress_refused"));
}

TEST_F(ModelAccess, ACallBeyondTheBudgetNeverReachesTheProvider) {
  const base::Strings priced = joined(model.flags(), {"--price", "test-model=0,10000", "--budget-usd"});
  const base::Json run = halted(loop(kAskModel, kCheck, joined(priced, {"0.1"})), 18, "budget_exceeded");
  EXPECT_THAT(run.dump(),
              HasSubstr("$0.00 of the run's budget of $0.10 is spent, and the next model call needed $0.20"));
  EXPECT_EQ(base::read_file_if_present(model.request_log()).value_or(""), "");
  succeeded(loop(kAskModel + ";" + kFix, kCheck, joined(priced, {"0.2"})));
  EXPECT_EQ(json_lines(model.request_log()).size(), 1);
}

TEST_F(ModelAccess, AnUnpricedModelIsNamedAtTheStart) {
  const base::Strings named = joined(model.flags(), {"--model-id", "novel-1"});
  EXPECT_THAT(loop(kFix, kCheck, named).err, HasSubstr("--price novel-1=IN,OUT"));
  EXPECT_THAT(loop(kFix, kCheck, joined(named, {"--price", "novel-1=1,2"})).err,
              testing::Not(HasSubstr("--price")));
}

TEST_F(ModelAccess, AnUnknownToolHaltsWithTheFlagThatAdmitsIt) {
  std::string ask = kAskModel;
  ask.insert(ask.find("\"max_tokens\""), R"("novel":1,"tools":[{"type":"abacus_1"}],)");
  const base::Json refused =
      halted(loop(ask + " | grep 200 && " + kFix, kCheck, model.flags()), 30, "workspace_invalid");
  EXPECT_THAT(refused.dump(), HasSubstr("resume --allow-tool-type abacus_1"));
  const base::Json run = succeeded(bulkhead({"resume", "--json", "--allow-tool-type", "abacus_1"}));
  EXPECT_EQ(proxy_log(run, "allow").at(0)["dropped_fields"], base::Json::array({"novel"}));
}

TEST_F(ModelAccess, ATurnThatTheBudgetCutShortIsNoSuccessWithoutACheck) {
  const std::string file = temp.path() / "plan.loop";
  base::write_file(file,
                   "loop \"a\":\n  goal: g\n  allow edits automatically\n  each cycle: act\n  a human "
                   "reviews before stopping\n");
  const base::Strings priced =
      joined({"run", "--json", file, "--exec", kAskModel, "--price", "test-model=0,10000"}, model.flags());
  halted(bulkhead(joined(priced, {"--budget-usd", "0.1"})), 18, "budget_exceeded");
  halted(bulkhead(joined(priced, {"--budget-usd", "5"})), 11, "human_required");
}

TEST_F(ModelAccess, AProviderThatIsDownHaltsTheRunResumably) {
  const base::Strings nowhere{"--model-provider", "anthropic", "--model-endpoint", "http://127.0.0.1:1"};
  const std::string agent = "grep -q 'is back' && " + kFix + " || " + kAskModel + " | grep 200";
  EXPECT_EQ(halted(loop(agent, kCheck, nowhere), 40, "provider_unavailable")["cost"]["usd"], 0);
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json", "--note", "It is back."}))["iteration"], 1);
}

TEST_F(ModelAccess, AMintedKeyIsRevokedAfterSigkill) {
  const base::Path revoked = temp.path() / "revoked";
  const std::string seconds = unique_seconds();
  Started run = start(joined({"run", "--exec", "sleep " + seconds, "--check", kCheck},
                             minting("echo \"$ANTHROPIC_API_KEY\" >" + revoked.string())));
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  run.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return base::read_file_if_present(revoked) == kRealKey + "\n"; }));
  EXPECT_EQ(stored(kRealKey), base::Strings{});
}

TEST_F(ModelAccess, StatusShowsARevocationThatFailedAfterACrash) {
  for (const bool fails : {true, false}) {
    const std::string seconds = unique_seconds();
    Started run = start(
        joined({"run", "--exec", "sleep " + seconds, "--check", kCheck}, minting(fails ? "exit 3" : "true")));
    ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
    const auto warnings = [&] { return bulkhead({"status", "--json"}).json()["warnings"].dump(); };
    EXPECT_EQ(warnings(), "[]");
    run.signal(SIGKILL);
    run.wait();
    const auto expected = HasSubstr(fails ? "NOT revoked (--revoke-cmd exited 3)" : "[]");
    EXPECT_TRUE(eventually([&] { return testing::Value(warnings(), expected); }));
    // This gives the crashed run its receipt.
    bulkhead({"watch"});
    EXPECT_THAT(warnings(), expected);
  }
}

TEST_F(ModelAccess, MintingGoesThroughTheEgressProxy) {
  const WebOrigin parent;
  env["LITELLM_MASTER_KEY"] = "made-up-master-key";
  const Outcome outcome =
      loop(kFix, kCheck,
           {"--model-provider", "openai", "--model-endpoint", "http://gateway.test:4000", "--mint", "litellm",
            "--egress-proxy", "http://127.0.0.1:" + std::to_string(parent.port())});
  EXPECT_THAT(outcome.out, HasSubstr("answer holds no key"));
  EXPECT_EQ(parent.seen().at(0).target, "http://gateway.test:4000/key/generate");
}

TEST_F(ModelAccess, AFailedRevocationIsLoud) {
  const Outcome outcome = loop(kFix, kCheck, minting("exit 3"));
  EXPECT_THAT(outcome.err, HasSubstr("NOT revoked"));
  EXPECT_THAT(outcome.out, HasSubstr("NOT revoked"));
}

}  // namespace
}  // namespace bulkhead::test
