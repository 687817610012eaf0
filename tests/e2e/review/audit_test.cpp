#include <csignal>

#include "tests/e2e/review/fixture.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class Audit : public Reviewing {
 protected:
  base::Json audited(const base::Strings& arguments = {}, int status = 0) const {
    const Outcome outcome = bulkhead(joined({"audit", "--json"}, arguments));
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.json().at("runs");
  }
};

TEST_F(Audit, FindsWhatDeservesALookAndOnlyThat) {
  const WebOrigin origin;
  succeeded(loop(kFix));
  succeeded(loop("head -c 2000000 /dev/zero | curl -s -H content-type:a/b --data-binary @- " + origin.url() +
                     "; curl -s http://other.test/; touch Makefile",
                 "true", joined(origin.flags(), {"--egress-tunnel", "git.test:22"})));
  const base::Json runs = audited();
  // Which layers there are depends on the host.
  EXPECT_THAT(finding_ids(runs.at(0)), testing::Each(testing::AnyOf("layer_missing", "cpu_unlimited")));
  EXPECT_THAT(finding_ids(runs.at(1)),
              IsSupersetOf({"egress_refused", "large_upload", "tunnel", "widened_grant", "green_at_baseline",
                            "check_files_changed"}));
  EXPECT_THAT(finding_ids(audited({"--upload-limit", "3m"}).at(1)), Not(Contains("large_upload")));
  audited({"--fail-on", "warning"}, 13);
}

TEST_F(Audit, AKeyThatWasNotRevokedFailsTheRun) {
  const TestModel model(env);
  loop(kFix, kCheck, joined(model.flags(), {"--mint-cmd", "echo made-up", "--revoke-cmd", "exit 3"}));
  EXPECT_THAT(finding_ids(audited({}, 13).at(0)), Contains("key_not_revoked"));
}

TEST_F(Audit, TellsALiveRunFromOneThatNeverEnded) {
  const std::string seconds = unique_seconds();
  Started running = start({"run", "--exec", "sleep " + seconds, "--check", kCheck});
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  EXPECT_THAT(finding_ids(audited().at(0)), Contains("in_progress"));
  running.signal(SIGKILL);
  running.wait();
  EXPECT_THAT(finding_ids(audited({}, 13).at(0)), Contains("never_ended"));
}

TEST_F(Audit, FiltersNeverHideARunThatFailsVerification) {
  const auto run = succeeded(loop("curl -s http://other.test/; " + kFix));
  const base::Json found = audited().at(0);
  const std::string day = found.at("started").get<std::string>().substr(0, 10);
  EXPECT_EQ(audited({"--since", day, "--until", day, "--user", found.at("user"), "--host", found.at("host"),
                     "--contacted", "other.test"})
                .size(),
            1U);
  for (const auto& [flag, value] : Files{{"--since", "2200-01-01"},
                                         {"--until", "1d"},
                                         {"--user", "-"},
                                         {"--host", "-"},
                                         {"--contacted", "third.test"}}) {
    EXPECT_EQ(audited({flag, value}).size(), 0U) << flag;
  }
  EXPECT_EQ(bulkhead({"audit", "--since", "2027-02-30"}).status, 2);
  std::filesystem::remove(dir_of(run) / "receipt.json");
  EXPECT_THAT(finding_ids(audited({"--until", "1d"}, 13).at(0)), Contains("verification_failed"));
}

TEST_F(Audit, TakesManySigners) {
  succeeded(loop(kFix));
  hand_over();
  succeeded(loop(kFix));
  ASSERT_EQ(bulkhead({"export", "--to", exported.parent_path() / "team" / "second"}).status, 0);
  const base::Strings everything{exported.parent_path(), "--keys", signers};
  EXPECT_EQ(audited(everything, 13).at(1).at("verified"), false);
  base::write_file(signers / "second.pem", bulkhead({"key"}).out);
  EXPECT_EQ(audited(everything).size(), 2U);
  EXPECT_EQ(bulkhead({"audit", signers}).status, 2);
}

TEST_F(Audit, ZoneTextIsNoFormulaAndNoLink) {
  succeeded(loop("mkdir '=[a](b),\"c'; touch '=[a](b),\"c/Makefile'; " + kFix));
  EXPECT_THAT(bulkhead({"audit", "--format", "csv"}).out, HasSubstr(R"(,"'=[a](b),""c/Makefile")"));
  const base::Json sarif = bulkhead({"audit", "--format", "sarif"}).json();
  const base::Json& result = sarif.at("runs").at(0).at("results").at(0);
  EXPECT_EQ(result.at("ruleId"), "check_files_changed");
  EXPECT_THAT(result.at("message").at("text").get<std::string>(), HasSubstr(R"(=\[a\](b))"));
}

}  // namespace
}  // namespace bulkhead::test
