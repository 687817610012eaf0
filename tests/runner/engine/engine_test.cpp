#include "runner/engine/engine.h"

#include "tests/runner/fake_run.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

class EngineTest : public FakeRun {
 protected:
  EngineTest() {
    commands["edit"] = [](const Call& call) {
      call.write("n", call.read("n") + "x");
      call.print("edited");
      return 0;
    };
  }

  static Outcome edit(Engine& engine) {
    StepRequest request = shell_step("edit", "edit");
    request.edits = true;
    return engine.command(engine.work(), request);
  }
  static Conclusion stop() { return {HaltReason::human_required}; }
};

TEST_F(EngineTest, AFinishedStepIsReplayedAndNotRunAgain) {
  session([](Engine& engine) { return edit(engine), stop(); });
  const RunState state = session([](Engine& engine) {
    EXPECT_EQ(edit(engine).out, "edited");
    return edit(engine), Conclusion();
  });
  EXPECT_EQ(times_run("edit"), 2);
  EXPECT_EQ(result_file(state, "n"), "xx");
}

TEST_F(EngineTest, ADriverThatTakesAnotherWayIsStopped) {
  const RunState first = session([](Engine& engine) { return edit(engine), stop(); });
  const RunState asks_for_another =
      session([](Engine& engine) { return engine.begin_iteration(), Conclusion(); });
  EXPECT_EQ(asks_for_another.halt_reason, HaltReason::invariant_failed);
  const RunState ends_early = session([](Engine& /*engine*/) { return Conclusion(); });
  EXPECT_EQ(ends_early.halt_reason, HaltReason::workspace_invalid);
  EXPECT_EQ(ends_early.commit, first.commit);
}

TEST_F(EngineTest, AChoiceIsMadeOnceWhicheverWayItWent) {
  std::vector<bool> chosen;
  const auto driver = [&](bool first, bool second) {
    return [&, first, second](Engine& engine) {
      for (const bool wanted : {first, second}) {
        const auto decide = [&] { return wanted ? std::optional(records::CapRaised()) : std::nullopt; };
        chosen.push_back(engine.choose<records::CapRaised>(decide).has_value());
        engine.begin_iteration();
      }
      return stop();
    };
  };
  session(driver(true, false));
  session(driver(false, true));
  EXPECT_THAT(chosen, testing::ElementsAre(true, false, true, false));
}

TEST_F(EngineTest, APauseIsPassedAfterItsHaltButNotAfterACrash) {
  const auto driver = [](Engine& engine) {
    edit(engine);
    engine.pause(Halt(HaltReason::cost_anomaly, "look"));
    return Conclusion();
  };
  session(driver, [](int /*effects*/) { throw Crash(); });
  EXPECT_EQ(session(driver).halt_reason, HaltReason::cost_anomaly);
  EXPECT_TRUE(session(driver).succeeded());
}

TEST_F(EngineTest, AnOutwardStepWhoseEndNobodySawIsRepeatedOnlyOnceApproved) {
  const auto driver = [](Engine& engine) {
    engine.outward_command(engine.work(), shell_step("deploy", "deploy"), "the deployment");
    return Conclusion();
  };
  for (const bool approved : {true, false}) {
    start_afresh();
    commands["deploy"] = [](const Call& /*call*/) -> int { throw Crash(); };
    session(driver);
    commands["deploy"] = [](const Call& /*call*/) { return 0; };
    EXPECT_EQ(session(driver).halt_reason, HaltReason::human_required);
    answer_gate(approved);
    EXPECT_EQ(session(driver).halt_reason,
              approved ? HaltReason::success_condition_met : HaltReason::reviewer_rejected);
    EXPECT_EQ(times_run("deploy"), approved ? 2 : 1);
  }
}

TEST_F(EngineTest, LostEffectsAreDoneAgainUnderTheirOldNumbers) {
  const auto driver = [](Engine& engine) { return edit(engine), edit(engine), edit(engine), stop(); };
  session(driver);
  Journal(folder).log(records::EffectsLost{.kept = 1});
  EXPECT_EQ(result_file(session(driver), "n"), "xxx");
  EXPECT_EQ(times_run("edit"), 5);
  Journal journal(folder);
  EXPECT_EQ(EffectLog(journal).next_number(), 4);
}

TEST_F(EngineTest, ATimeHaltSaysWhichLimitItMet) {
  settings.loop.max_duration = policy::Duration(0);
  const RunState state = session([](Engine& engine) { return engine.begin_iteration(), Conclusion(); });
  EXPECT_EQ(state.halt_reason, HaltReason::budget_exceeded);
  EXPECT_EQ(state.limit, policy::Limit::duration);
}

}  // namespace
}  // namespace bulkhead::runner
