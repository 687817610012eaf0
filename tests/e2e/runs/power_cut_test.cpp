// A power cut is played by killing a run, and then spoiling files that it had not synced.

#include <csignal>

#include "base/chained_log.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

class PowerCut : public EndToEnd {
 protected:
  // Leaves the run "r" dead in its fourth iteration, with nothing synced since its first.
  void SetUp() override {
    const std::string seconds = unique_seconds();
    const std::string agent =
        "n=$BULKHEAD_ITERATION; echo turn $n; seq $n >notes; [ $n != 1 ] || sleep 1; "
        "[ $n != 4 ] || [ -e " +
        mended.string() + "/yes ] || sleep " + seconds;
    create_directory(mended);
    Started run = start({"run", "--run-id", "r", "--exec", agent, "--check", "grep 4 notes",
                         "--no-progress-k", "9", "--mount-ro", mended});
    ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
    run.signal(SIGKILL);
    run.wait();
    base::write_file(mended / "yes", "");

    // A slow host has synced again since.
    std::vector<base::Json> written = json_lines(journal);
    ASSERT_TRUE(turn(1).value("synced", false));
    remove(journal);
    remove(dir / "bookmark.json");
    base::ChainedLog log(journal);
    for (base::Json& event : written) {
      for (const char* key : {"v", "seq", "prev"}) event.erase(key);
      if (event.value("iteration", 0) > 1) event.erase("synced");
      log.append(event);
    }
  }

  std::vector<base::Json> events(const std::string& type) const {
    auto all = json_lines(journal);
    std::erase_if(all, [&](const base::Json& event) { return event["type"] != type; });
    return all;
  }

  base::Json turn(int iteration) const {
    for (const base::Json& step : events("step")) {
      if (step["role"] == "agent" && step["iteration"] == iteration) return step;
    }
    throw std::runtime_error("there is no such turn");
  }

  base::Path object(const std::string& name) const {
    const std::string id(base::trim(git({"--git-dir", dir / "git", "rev-parse", name})));
    return dir / "git/objects" / id.substr(0, 2) / id.substr(2);
  }

  static void zero(const base::Path& file) {
    base::write_file_atomically(file, std::string(file_size(file), '\0'), 0444);
  }

  void expect_resumed_from(int iteration) {
    const std::size_t steps_before = events("step").size();
    const base::Json run = succeeded(bulkhead({"resume", "--json", "r"}));
    EXPECT_EQ(events("step").at(steps_before)["iteration"], iteration);
    EXPECT_EQ(result_file(run, "notes"), "1\n2\n3\n4\n");
    EXPECT_EQ(bulkhead({"verify", "r"}).status, 0);
  }

  base::Path mended = temp.path() / "mended";
  base::Path dir = state / "runs/r";
  base::Path journal = dir / "events.jsonl";
};

TEST_F(PowerCut, NothingIsRedoneWhenNothingWasLost) {
  expect_resumed_from(4);
  EXPECT_THAT(events("effects_lost"), testing::IsEmpty());
}

TEST_F(PowerCut, AMissingCommitIsMadeAgain) {
  remove(object(turn(3)["commit"]));
  expect_resumed_from(3);
}

TEST_F(PowerCut, ASpoiltFileIsMadeAgainWithAllThatFollowedIt) {
  zero(object(turn(2)["commit"].get<std::string>() + ":notes"));
  expect_resumed_from(2);
}

TEST_F(PowerCut, ALostOutputIsMadeAgain) {
  const base::Path output = dir / "outputs" / turn(2)["stdout"]["sha256"].get<std::string>();
  base::write_file(output, std::string(file_size(output), '\0'));
  expect_resumed_from(2);
  ASSERT_EQ(events("effects_lost").size(), 1U);
  EXPECT_EQ(events("effects_lost")[0]["commit"], turn(1)["commit"]);
}

TEST_F(PowerCut, WatchSignsTheLastWholeCommit) {
  remove(object(turn(3)["commit"]));
  EXPECT_EQ(bulkhead({"watch", "--json", "r"}).json()["commit"], turn(2)["commit"]);
  EXPECT_EQ(bulkhead({"verify", "r"}).status, 0);
  expect_resumed_from(3);
}

TEST_F(PowerCut, WhatWasSyncedIsNotWithdrawn) {
  remove(dir / "outputs" / turn(1)["stdout"]["sha256"].get<std::string>());
  EXPECT_EQ(bulkhead({"resume", "--json", "r"}).json()["halt_reason"], "invariant_failed");
}

}  // namespace
}  // namespace bulkhead::test
