#include "runner/loops/loopspec/polling.h"

#include <ctime>

#include "runner/loops/loopspec/driver.h"
#include "tests/runner/fake_run.h"

namespace bulkhead::runner {
namespace {

// From 10:20:30 on Monday the 4th of January 2027, in whole seconds.
std::int64_t seconds_to_poll(const std::string& cron) {
  std::tm monday{.tm_sec = 30, .tm_min = 20, .tm_hour = 10, .tm_mday = 4, .tm_year = 127, .tm_isdst = -1};
  const auto now = std::chrono::system_clock::from_time_t(std::mktime(&monday));
  return std::chrono::floor<std::chrono::seconds>(until_next_poll({.cron = cron}, now)).count();
}

TEST(Polling, WaitsForTheNextTimeThatCronNames) {
  EXPECT_EQ(seconds_to_poll(""), 15 * 60);
  EXPECT_EQ(seconds_to_poll("* * * * * *"), 1);
  EXPECT_EQ(seconds_to_poll("*/5 * * * *"), 270);
  EXPECT_EQ(seconds_to_poll("30 20 10 * * 7"), 6 * 86400);
  EXPECT_EQ(seconds_to_poll("30 20 10 6 * 5"), 2 * 86400);
  EXPECT_EQ(seconds_to_poll("30 20 10 */2 * 5"), 11 * 86400);
  EXPECT_THROW(seconds_to_poll("0 0 30 2 *"), policy::loopspec::Error);
}

using EarlierLoopSpecRun = FakeRun;

TEST_F(EarlierLoopSpecRun, KeepsTheRulesThatItBeganWith) {
  commands["poll"] = [](const Call& call) {
    call.print("many");
    return 0;
  };
  use_loop_file("spec.yaml", R"(
loopspec: '0.1'
id: old
pattern: poll-until
schedule: {mode: watch}
state: {vars: {n: {type: int, init: 0}}}
body: [{id: poll, kind: shell, cmd: poll, save: {n: $.stdout}}]
gates: [{ask: Go on?, when: iteration == 1, auto_approve_in: [nonInteractive]}]
terminate: {signal: oracle, until: iteration >= 2}
)");
  session([](Engine& engine) -> Conclusion {
    engine.record_effect(records::LoopStarted{.time = base::timestamp()});
    throw Crash();
  });
  EXPECT_EQ(session(drive_loopspec).halt_reason, policy::HaltReason::human_required);
  answer_gate(true);
  const RunState done = session(drive_loopspec);
  EXPECT_TRUE(done.succeeded()) << done.message;
  EXPECT_EQ(done.result["state"]["n"], "many");
}

}  // namespace
}  // namespace bulkhead::runner
