#include <csignal>

#include <gmock/gmock.h>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kWaitsToBeTold =
    "if grep -q 'Go on'; then " + kFix + "; else date +%N >waiting; sleep 0.2; fi";
const base::Strings kPatient{"--max-iterations", "900", "--no-progress-k", "900"};

class Attempts : public EndToEnd {
 protected:
  static std::vector<Json> column(const Json& race, const std::string& key) {
    std::vector<Json> values;
    for (const Json& attempt : race["attempts"]) values.push_back(attempt[key]);
    return values;
  }

  static std::string by_attempt(const base::Strings& scripts) {
    std::string text = "case $BULKHEAD_ATTEMPT in";
    for (std::size_t at = 0; at < scripts.size(); ++at)
      text += " " + std::to_string(at + 1) + ") " + scripts[at] + ";;";
    return text + " esac";
  }

  const std::string seconds = unique_seconds();
  int sleepers() const { return count_processes({"sleep", seconds}); }
};

TEST_F(Attempts, TheFirstSuccessStopsTheRestAndStandsForTheRace) {
  write({{"uncommitted", "work\n"}});
  const Json race =
      succeeded(loop(by_attempt({"sleep " + seconds, kFix}), kCheck,
                     {"--attempts", "2", "--run-id", "r", "--dirty", "include", "--setup", "true"}));
  EXPECT_EQ(race["run_id"], "r-2");
  EXPECT_THAT(column(race, "halt_reason"), ElementsAre("interrupted", "success_condition_met"));
  EXPECT_EQ(bulkhead({"status", "--json", "r-1"}).json()["base_commit"], race["base_commit"]);
  EXPECT_EQ(bulkhead({"verify", "r-1"}).status, 0);
  EXPECT_THAT(bulkhead({"diff"}).out, HasSubstr("b/calc.sh"));
  EXPECT_THAT(bulkhead({"report", "r", "--markdown"}).out,
              AllOf(HasSubstr("| 1 | r-2 |"), HasSubstr("| 2 | r-1 |")));
  EXPECT_EQ(succeeded(bulkhead({"resume", "--json"}))["run_id"], "r-2");

  EXPECT_THAT(bulkhead({"gc", "r"}).out, AllOf(HasSubstr("r-1: kept"), HasSubstr("r-2: kept")));
  EXPECT_EQ(bulkhead({"promote", "--json", "r"}).json()["run_id"], "r-2");
  EXPECT_THAT(bulkhead({"gc", "r"}).out, AllOf(HasSubstr("r-1: removed"), HasSubstr("r-2: removed")));
  EXPECT_EQ(bulkhead({"gc", "r", "--receipts"}).status, 0);
  EXPECT_TRUE(is_empty(state / "races"));
}

TEST_F(Attempts, SuccessBeatsReviewWhichBeatsFailuresAndATieGoesToTheSmallerDiff) {
  const Json race = succeeded(
      loop(by_attempt({"touch forbidden; " + kFix, "echo 'exit 1' >calc.sh", "echo >>notes",
                       kFix + "; mkdir .husky; echo true >.husky/pre-commit", kFix + "; seq 9 >extra", kFix}),
           kCheck, {"--attempts", "6", "--finish-attempts", "--once", "--blocked-path", "forbidden"}));
  EXPECT_THAT(column(race, "rank"), ElementsAre(6, 5, 4, 3, 2, 1)) << race["attempts"];
}

TEST_F(Attempts, AKilledRaceLeavesNothingRunningAndResumes) {
  const std::string agent = "if [ -e begun ]; then " + kFix + "; else touch begun; sleep " + seconds + "; fi";
  Started run = start({"run", "--exec", agent, "--check", kCheck, "--attempts", "2", "--finish-attempts"});
  ASSERT_TRUE(eventually([&] { return sleepers() == 2; }));
  run.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return sleepers() == 0; }));
  EXPECT_THAT(column(succeeded(bulkhead({"resume", "--json"})), "halt_reason"),
              Each("success_condition_met"));
}

TEST_F(Attempts, ADetachedRaceIsStoppedByItsIdAndAnAttemptByItsOwn) {
  const std::string id = loop("sleep " + seconds, kCheck, {"--attempts", "2", "--detach"}).json()["run_id"];
  EXPECT_TRUE(eventually([&] { return sleepers() == 2; }));
  EXPECT_EQ(bulkhead({"stop", id + "-1"}).status, 0);
  EXPECT_EQ(sleepers(), 1);
  EXPECT_EQ(bulkhead({"status", "--json"}).json()["phase"], "running");
  EXPECT_THAT(column(bulkhead({"stop", "--json", id}).json(), "halt_reason"), Each("interrupted"));
  EXPECT_EQ(sleepers(), 0);
}

TEST_F(Attempts, SteeringARaceReachesEachAttemptThatIsStillGoing) {
  loop(kWaitsToBeTold, kCheck,
       joined(kPatient, {"--attempts", "3", "--finish-attempts", "--detach", "--run-id", "r"}));
  EXPECT_EQ(bulkhead({"steer", "r", "--budget-usd", "3"}).err, "");
  for (const char* attempt : {"r-1", "r-2", "r-3"})
    EXPECT_THAT(base::read_file(state / "runs" / attempt / "events.jsonl"), HasSubstr("/budget/usd"));

  EXPECT_EQ(bulkhead({"stop", "r-2"}).status, 0);
  const Outcome steered = bulkhead({"steer", "--note", "Go on"});
  EXPECT_EQ(steered.status, 0) << steered;
  EXPECT_THAT(steered.err, HasSubstr("r-2 is unchanged"));
  ASSERT_TRUE(eventually([&] { return !bulkhead({"status", "--json"}).json()["halt_reason"].is_null(); }));
  EXPECT_THAT(column(bulkhead({"status", "--json"}).json(), "halt_reason"),
              ElementsAre("success_condition_met", "interrupted", "success_condition_met"));
  EXPECT_THAT(bulkhead({"steer", "r", "--note", "late"}).err, HasSubstr("is not running"));
}

TEST_F(Attempts, AFollowUpCanBeRacedAndARaceFollowedUp) {
  succeeded(loop(by_attempt({"false", kFix}), kCheck, {"--attempts", "2", "--run-id", "r"}));
  const Json race =
      succeeded(bulkhead({"run", "--json", "--from", "r", "--attempts", "2", "--finish-attempts", "--exec",
                          by_attempt({"seq 9 >more", "seq 2 >more"})}));
  EXPECT_THAT(column(race, "rank"), ElementsAre(2, 1));
  EXPECT_EQ(race["follows"]["run_id"], "r-2");
  EXPECT_THAT(bulkhead({"diff"}).out, AllOf(HasSubstr("b/calc.sh"), HasSubstr("b/more")));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(Attempts, WhatCannotRaceIsRefusedAndLeavesNothing) {
  EXPECT_THAT(loop(kFix, kCheck, {"--attempts", "0"}).err, HasSubstr("from 1 to"));
  EXPECT_THAT(loop(kFix, kCheck, {"--finish-attempts"}).err, HasSubstr("add --attempts"));
  succeeded(loop(kFix, kCheck, {"--run-id", "r-2"}));
  EXPECT_THAT(loop(kFix, kCheck, {"--attempts", "2", "--run-id", "r"}).err, HasSubstr("already a run r-2"));
  EXPECT_EQ(bulkhead({"list", "--json"}).json()["runs"].size(), 1);
}

}  // namespace
}  // namespace bulkhead::test
