#include <csignal>

#include "tests/e2e/hosts/shared_host.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class PerUser : public SharedHost {
 protected:
  void limit(const std::string& keys, const std::string& rest = "") const {
    set_policy("per_user: {folder: " + shared_folder("users").string() + ", " + keys + "}\n" + rest);
  }
  std::string phase(const std::string& id) const {
    return bulkhead_as(alice, {"status", "--json", id}).json().value("phase", "");
  }
  void enqueue(const std::string& id, const std::string& agent) const {
    ASSERT_EQ(bulkhead_as(alice, joined(quick_run(id, agent), {"--detach"})).status, 0);
    ASSERT_TRUE(eventually([&] { return phase(id) == "queued"; }));
  }
};

TEST_F(PerUser, RunsQueueInOrderAndACrashFreesTheSlot) {
  limit("concurrent_runs: 1");
  Started first = start_sleeper(alice, "first");
  enqueue("second", "sleep " + unique_seconds());
  enqueue("third", "true");
  enqueue("fourth", "true");
  EXPECT_THAT(bulkhead_as(alice, {"status", "third"}).out, HasSubstr("behind 2 of yours"));
  EXPECT_EQ(bulkhead_as(alice, {"watch", "--once", "--stall-timeout", "1ms", "third"}).status, 0);
  succeeded(bulkhead_as(bob, quick_run("unhindered")));
  EXPECT_EQ(bulkhead_as(alice, {"stop", "--json", "third"}).json()["halt_reason"], "interrupted");

  first.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return phase("second") == "running"; }));
  EXPECT_EQ(phase("fourth"), "queued");
  EXPECT_EQ(bulkhead_as(alice, {"stop", "second"}).status, 0);
  ASSERT_TRUE(eventually([&] { return phase("fourth") == "halted"; }));
  succeeded(bulkhead_as(alice, {"resume", "--json", "third"}));
  EXPECT_EQ(bulkhead_as(alice, {"verify", "third"}).status, 0);
}

TEST_F(PerUser, AttemptsAndTheirParallelStagesShareOneSlotWithoutDeadlock) {
  limit("concurrent_runs: 1");
  const std::string stage = ":\n      goal: g\n      each cycle: act, then observe\n      check: true\n";
  base::write_file(alice.home / "a.loop",
                   "pipeline p:\n  stages in parallel:\n    stage a" + stage + "    stage b" + stage, 0644);
  const Outcome race = bulkhead_as(alice, {"run", "--json", "--no-repo", "a.loop", "--exec", "true",
                                           "--attempts", "2", "--finish-attempts"});
  for (const base::Json summary = succeeded(race); const base::Json& attempt : summary["attempts"])
    EXPECT_EQ(attempt["halt_reason"], "success_condition_met");
  EXPECT_THAT(race.err, HasSubstr("queued"));
}

TEST_F(PerUser, ExecWaitsTooWhateverItsStateFolder) {
  limit("concurrent_runs: 1");
  Started first = start_sleeper(alice, "first");
  const base::Strings exec{"env", "BULKHEAD_STATE_DIR=elsewhere", bulkhead_program(), "exec", "--", "echo",
                           "ran"};
  const auto waiting = [&](std::size_t count) {
    return eventually([&] { return files_beneath(temp.path() / "users/61001/queue").size() == count + 1; });
  };
  Started impatient = start_as(alice, exec);
  Started patient = start_as(alice, exec);
  ASSERT_TRUE(waiting(2));
  impatient.signal(SIGINT);
  const Outcome interrupted = impatient.wait();
  EXPECT_EQ(interrupted.status, 130);
  EXPECT_EQ(interrupted.out, "");
  EXPECT_THAT(interrupted.err, HasSubstr("queued"));
  first.signal(SIGTERM);
  EXPECT_EQ(patient.wait().out, "ran\n");
}

TEST_F(PerUser, TheDaysSpendOutlastsRunsAndStateFolders) {
  // A call reserves $0.20, and this reply's 20 tokens cost as much.
  const TestModel model(env, {std::string(80, 'x')});
  limit("daily_usd: 0.5", "budget: {prices: ['test-model=0,10000']}");
  const auto asking = [&](const std::string& id, const std::string& agent = kAskModel + "| grep 200") {
    return joined(quick_run(id, agent), model.flags());
  };
  EXPECT_TRUE(refused_by(bulkhead_as(alice, joined(asking("cheap"), {"--price", "test-model=0,0"})),
                         "budget.prices"));
  const base::Strings renaming{"--login",        "bedrock",   "--login-cmd",   "echo token",
                               "--cloud-region", "us-east-1", "--cloud-model", "claude-haiku-4-5=dear"};
  EXPECT_TRUE(refused_by(bulkhead_as(alice, joined(asking("renamed"), renaming)), "budget.usd"));
  succeeded(bulkhead_as(alice, asking("one")));
  base::remove_tree(alice.state());
  EXPECT_EQ(bulkhead_as(alice, joined(joined({"exec", "--zone", "agent"}, model.flags()),
                                      {"--", "sh", "-c", kAskModel}))
                .out,
            "200\n");
  base::Strings red = asking("two");
  std::ranges::replace(red, std::string("true"), std::string("false"));
  EXPECT_TRUE(refused_by(bulkhead_as(alice, red), "per_user.daily_usd", 18));
  EXPECT_EQ(json_lines(model.request_log()).size(), 2U);
  succeeded(bulkhead_as(bob, asking("his")));

  base::write_file(temp.path() / "users/61001/spend.json", R"({"v":1,"day":"2020-01-01","usd":0.5})");
  bulkhead_as(alice, {"resume", "two"});
  EXPECT_GT(json_lines(model.request_log()).size(), 3U) << "the next day it goes on";
}

TEST_F(PerUser, AnotherUserCannotTakeOrResetAnAccount) {
  limit("concurrent_runs: 1");
  const base::Path taken = temp.path() / "users/61001";
  ASSERT_EQ(start_as(bob, {"mkdir", "-m", "777", taken}).wait().status, 0);
  Started first = start_sleeper(alice, "first");
  EXPECT_TRUE(is_empty(taken));
  ASSERT_EQ(start_as(bob, {"rmdir", taken}).wait().status, 0);
  enqueue("second", "true");
  EXPECT_EQ(bulkhead_as(alice, {"stop", "second"}).status, 0);

  shared_folder("users", 0777);
  EXPECT_TRUE(refused_by(bulkhead_as(alice, quick_run("third")), "per_user.folder"));
}

}  // namespace
}  // namespace bulkhead::test
