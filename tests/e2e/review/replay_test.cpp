#include "tests/e2e/review/fixture.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class Replay : public Reviewing {
 protected:
  Outcome replay_export(const base::Strings& flags = {}) const {
    return bulkhead(joined({"replay", "--json", exported, "--key", operator_key}, flags));
  }

  base::Path tools = temp.path() / "tools";
};

TEST_F(Replay, NeedsNoAgentAndNoKey) {
  const TestModel model(env);
  succeeded(loop(kFix, kCheck, model.flags()));
  env.erase("ANTHROPIC_API_KEY");
  const Outcome outcome = bulkhead({"replay", "--json"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json().at("checks").at(0).at("replayed"), "passes");
  EXPECT_EQ(bulkhead({"audit", "--json"}).json().at("audited"), 1);
}

TEST_F(Replay, ComparesVerdicts) {
  base::make_private_dirs(tools);
  const std::string check = "test -e done -a -e " + (tools / "switch").string();
  halted(loop("touch done", check, {"--once", "--mount-ro", tools}), 12, "max_iterations_reached");
  EXPECT_EQ(bulkhead({"replay"}).status, 0);
  base::write_file(tools / "switch", "");
  halted(bulkhead({"replay", "--json"}), 13, "objective_unverified");
}

TEST_F(Replay, TakesItsCommandsFromTheReceiptAlone) {
  const auto run = succeeded(loop(kFix));
  auto settings = base::Json::parse(base::read_file(dir_of(run) / "settings.json"));
  settings["check"]["command"] = "false";
  base::write_file(dir_of(run) / "settings.json", settings.dump());
  EXPECT_EQ(bulkhead({"replay"}).status, 0);
  base::write_file(dir_of(run) / "events.jsonl", "");
  halted(bulkhead({"replay", "--json"}), 13, "objective_unverified");
}

TEST_F(Replay, AnExportWorksInAnotherClone) {
  write({{"uncommitted", "work\n"}});
  succeeded(loop(kFix, kCheck + " && test -e uncommitted", {"--dirty", "include"}));
  hand_over();
  const base::Path clone = temp.path() / "clone";
  git({"clone", "--quiet", repo, clone});
  base::remove_tree(repo);
  base::remove_tree(state);
  cwd = home;
  EXPECT_THAT(replay_export().out, HasSubstr("--repo"));
  const Outcome outcome = replay_export({"--repo", clone});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Replay, AReceiptFromElsewhereOpensNothing) {
  base::make_private_dirs(tools);
  env["WORD"] = "mine";
  const base::Strings grants{"--mount-ro", tools, "--env", "WORD"};
  succeeded(loop(kFix, kCheck + " && { test -n \"$WORD\" || test -d " + tools.string() + "; }", grants));
  EXPECT_EQ(bulkhead({"replay"}).status, 0);
  hand_over();
  EXPECT_EQ(halted(replay_export(), 13, "objective_unverified").at("withheld").size(), 2U);
  EXPECT_EQ(replay_export(grants).status, 0);
}

TEST_F(Replay, WhatALoopFilePinsIsPinnedElsewhereToo) {
  commit({{"loop.yml", "version: 1\nisolation:\n  hermetic:\n    seed: 7\n    timezone: UTC\n"}});
  succeeded(bulkhead(
      {"run", "loop.yml", "--json", "--exec", kFix, "--check", kCheck + " && test $SEED$TZ = 7UTC"}));
  EXPECT_THAT(finding_ids(bulkhead({"report", "--json"}).json()),
              testing::Not(testing::Contains("widened_grant")));
  hand_over();
  const Outcome outcome = replay_export();
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Replay, ALoopFlowRunIsReplayedByTheOraclesThatItNames) {
  commit({{"fix.loop", "loop \"fix\":\n  goal: the tests pass\n  done when \"" + kCheck +
                           "\" passes\n  allow edits automatically\n"}});
  succeeded(bulkhead({"run", "fix.loop", "--json", "--exec", kFix}));
  const Outcome outcome = bulkhead({"replay"});
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Replay, SetUpReachesOnlyWhatTheReplayerAllows) {
  const WebOrigin origin;
  const base::Strings grants{"--setup-allow", "api.test:" + std::to_string(origin.port()), "--egress-resolve",
                             "api.test=127.0.0.1"};
  succeeded(loop(kFix, kCheck, joined({"--setup", "curl -sf " + origin.url()}, grants)));
  hand_over();
  const std::size_t before = origin.seen().size();
  halted(replay_export(), 30, "workspace_invalid");
  EXPECT_EQ(origin.seen().size(), before);
  EXPECT_EQ(replay_export(grants).status, 0);
}

TEST_F(Replay, ReexecuteSamplesTheSameBaselineOnceConfirmed) {
  write({{"uncommitted", "work\n"}});
  const auto run = succeeded(loop("test -e uncommitted && " + kFix, kCheck, {"--dirty", "include"}));
  commit({{"calc.sh", "exit 1\n"}});
  EXPECT_EQ(bulkhead({"reexecute", "--samples", "2"}).status, 2);
  const Outcome outcome = bulkhead({"reexecute", "--json", "--samples", "2", "--confirm"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json().at("matches"), 2);
  EXPECT_EQ(bulkhead({"status", "--json"}).json().at("base_commit"), run.at("base_commit"));
  EXPECT_EQ(bulkhead({"audit", "--json"}).json().at("audited"), 3);
}

}  // namespace
}  // namespace bulkhead::test
