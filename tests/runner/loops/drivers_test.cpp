#include <random>

#include "runner/loops/check_fixpoint.h"
#include "runner/loops/loopflow/driver.h"
#include "runner/loops/loopspec/driver.h"
#include "tests/runner/fake_run.h"

namespace bulkhead::runner {
namespace {

using policy::HaltReason;

// Each format runs the same job: a turn adds a letter to a file, and the check wants `goal` of them.
class Drivers : public FakeRun, public testing::WithParamInterface<std::string> {
 protected:
  Drivers() {
    commands["agent"] = [](const Call& call) {
      const auto phase = call.step.env.find("BULKHEAD_PHASE");
      if (phase == call.step.env.end() || phase->second == "act") call.write("n", call.read("n") + "x");
      return 0;
    };
    commands["check"] = [this](const Call& call) {
      call.print(call.read("n"));
      return call.read("n").size() >= goal ? 0 : 1;
    };
    if (GetParam() == "LoopSpec") {
      use_loop_file("spec.yaml", R"(
loopspec: '0.1'
id: letters
pattern: react
state: {vars: {status: {type: int, init: 1}}}
body:
  - {id: work, kind: agent, harness: claude-code, prompt: add}
  - {id: try, kind: shell, cmd: check, save: {status: $.code}}
terminate: {signal: oracle, until: state.status == 0}
caps: {max_iterations: 10, on_cap_exceeded: fail}
)");
      driver = drive_loopspec;
    } else if (GetParam() == "LoopFlow") {
      use_loop_file("letters.loop", R"(
loop "letters":
  goal: enough letters
  done when "check" passes
  allow edits automatically
)");
      driver = loopflow::drive;
    }
    settings.loop.max_iterations = 10;
  }

  std::size_t goal = 3;
  Driver driver = drive_check_fixpoint;
};

TEST_P(Drivers, StopAtTheCapAndGoOnOnceItIsRaised) {
  settings.loop.max_iterations = 2;
  const RunState capped = session(driver);
  EXPECT_EQ(capped.halt_reason, HaltReason::max_iterations_reached) << capped.message;
  EXPECT_EQ(capped.limit, policy::Limit::iterations);
  EXPECT_EQ(result_file(capped, "n"), "xx");

  settings.loop.max_iterations = 5;
  const RunState done = session(driver);
  EXPECT_TRUE(done.succeeded()) << done.message;
  EXPECT_EQ(done.iteration, 3);
  EXPECT_EQ(result_file(done, "n"), "xxx");
}

TEST_P(Drivers, AHaltAtAnyPointOfAReplayLeavesTheResultAsItWas) {
  std::mt19937 random(14);
  for (int round = 0; round < 3; ++round) {
    start_afresh();
    settings.loop.max_iterations = 1 + static_cast<int>(random() % 4);
    goal = 1 + random() % 6;
    int effects = 0;
    const RunState first = session(driver, [&](int count) { effects = count; });
    const base::Strings ran_at_first = ran;
    for (int point = 1; point <= effects; ++point) {
      const RunState again = session(driver, [&](int count) {
        if (count == point) throw policy::Halt(HaltReason::model_drift_detected, "stopped");
      });
      EXPECT_EQ(again.commit, first.commit) << point;
      if (point < effects) {
        EXPECT_EQ(again.result, first.result) << point;
      }
    }
    EXPECT_EQ(ran, ran_at_first);
  }
}

TEST_P(Drivers, ACrashAfterEveryEffectStillEndsInTheSameWork) {
  RunState state;
  for (int point = 1; !state.halt_reason; ++point) {
    state = session(driver, [&](int count) {
      if (count == point) throw Crash();
    });
  }
  EXPECT_TRUE(state.succeeded()) << state.message;
  EXPECT_EQ(result_file(state, "n"), "xxx");
}

INSTANTIATE_TEST_SUITE_P(Formats, Drivers, testing::Values("loop.yml", "LoopSpec", "LoopFlow"));

}  // namespace
}  // namespace bulkhead::runner
