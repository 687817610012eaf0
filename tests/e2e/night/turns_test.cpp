// However a turn ends, its work is kept and the loop goes on.

#include <csignal>

#include "tests/e2e/night/services.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kHasWork = "test -s work";

class EveryFormat : public EndToEnd, public testing::WithParamInterface<Format> {
 protected:
  base::Strings job(const std::string& agent, const base::Strings& flags = {}) const {
    return joined(job_arguments(GetParam(), temp.path(), agent, kHasWork), flags);
  }
};

TEST_P(EveryFormat, ATurnThatRunsOutOfTimeIsChecked) {
  EXPECT_EQ(succeeded(bulkhead(job("echo 1 >work; sleep 60", {"--step-timeout", "1s"})))["iteration"], 1);
}

TEST_P(EveryFormat, ATurnThatFailsGoesOnOnlyIfItDidSomething) {
  EXPECT_EQ(succeeded(bulkhead(job("test -e part && echo 1 >work || { touch part; exit 3; }")))["iteration"],
            2);
  halted(bulkhead(job("exit 3")), 40, "execution_failure");
}

TEST_P(EveryFormat, ATurnOutlivesTheControllersDeathAndGc) {
  const base::Strings rest{"sleep", unique_seconds()};
  Started run =
      start(job("test -e part && cp part work || { echo 1 >part; " + base::shell_command(rest) + "; }"));
  ASSERT_TRUE(eventually([&] { return count_processes(rest) == 1; }));
  run.signal(SIGKILL);
  run.wait();
  ASSERT_TRUE(eventually([&] { return count_processes(rest) == 0; }));
  EXPECT_EQ(bulkhead({"gc"}).status, 0);
  EXPECT_THAT(bulkhead({"diff"}).out, HasSubstr("b/part"));
  const base::Json resumed = succeeded(bulkhead({"resume", "--json"}));
  EXPECT_EQ(resumed["iteration"], 1);
  EXPECT_EQ(result_file(resumed, "work"), "1\n");
}

TEST_P(EveryFormat, NotesLastTheRunAndAreNoPartOfTheResult) {
  const base::Json run =
      succeeded(bulkhead(job(R"(cp "$BULKHEAD_NOTES" work; echo remember >"$BULKHEAD_NOTES")")));
  EXPECT_EQ(result_file(run, "work"), "remember\n");
  EXPECT_THAT(bulkhead({"diff"}).out, Not(HasSubstr("notes")));
}

INSTANTIATE_TEST_SUITE_P(Night, EveryFormat,
                         testing::Values(Format::flags, Format::loopspec, Format::loopflow));

class Turns : public EndToEnd {
 protected:
  // Kills the run in a turn that has done that, and has left the file `part`. A resumed turn finishes the
  // job.
  void crash_after(const std::string& edit, const base::Strings& flags) {
    const base::Strings rest{"sleep", unique_seconds()};
    const std::string agent =
        "test -e part && echo 1 >work || { " + edit + "; touch part; " + base::shell_command(rest) + "; }";
    Started run = start(joined({"run", "--check", kHasWork, "--exec", agent}, flags));
    ASSERT_TRUE(eventually([&] { return count_processes(rest) == 1; }));
    run.signal(SIGKILL);
    run.wait();
  }

  // The prompt of the turn after `first`.
  std::string told_after(const std::string& first, const base::Strings& flags = {}) {
    const std::string agent = "if [ $BULKHEAD_ITERATION = 1 ]; then " + first + "; else cat >work; fi";
    return result_file(succeeded(loop(agent, kHasWork, flags)), "work");
  }
};

TEST_F(Turns, ThePromptHasTheLastReplyTheHistoryAndTheNotes) {
  const std::string told =
      told_after(R"(touch tried; echo "it is the parser"; echo "see line 9" >"$BULKHEAD_NOTES")");
  EXPECT_THAT(told, HasSubstr("1. Changed tried, saying \"it is the parser\". The check exited 1"));
  EXPECT_THAT(told, HasSubstr("see line 9"));
  EXPECT_THAT(told, Not(HasSubstr("Trouble")));
}

TEST_F(Turns, TheAgentIsToldWhatEndedItsTurnAndWhatWasLeftOut) {
  const std::string told =
      told_after("touch tried; truncate -s 1100M core; sleep 60", {"--step-timeout", "1s"});
  EXPECT_THAT(told, HasSubstr("--step-timeout"));
  EXPECT_THAT(told, testing::ContainsRegex("Left out of the result: [^\n]*core"));
}

TEST_F(Turns, NotesThatAreALinkAreNotFollowed) {
  base::write_file(temp.path() / "private", "a host's file");
  EXPECT_THAT(told_after("ln -s " + (temp.path() / "private").string() + R"( "$BULKHEAD_NOTES")"),
              Not(HasSubstr("a host's file")));
}

TEST_F(Turns, ATurnThatFailsCannotClaimABaselineThatWasGreen) {
  halted(loop("echo $BULKHEAD_ITERATION >work; exit 3", "true", {"--max-iterations", "2"}), 12,
         "max_iterations_reached");
}

TEST_F(Turns, WorkRecordedAfterACrashStillMeetsTheGuards) {
  crash_after("touch a.lock", {"--blocked-path", "*.lock"});
  halted(bulkhead({"resume", "--json"}), 13, "blocked_path_modified");
}
TEST_F(Turns, WorkRecordedAfterACrashHasNothingOfSetUps) {
  commit({{"placeholder", "x\n"}});
  crash_after("echo 1 >made", {"--setup", "rm placeholder; echo 1 >made"});
  EXPECT_THAT(bulkhead({"diff", "--stat"}).out, HasSubstr("1 file changed"));
}

TEST_F(Turns, NothingGoesOnWhileATurnCannotBeRecorded) {
  crash_after("true", {"--run-id", "r"});
  const base::Path folder = std::filesystem::directory_iterator(state / "runs/r/scratch")->path();
  rename(folder / "work", folder / "away");
  const base::Json stopped = halted(bulkhead({"resume", "--json"}), 30, "workspace_invalid");
  EXPECT_THAT(stopped["warnings"].dump(), HasSubstr(folder.string()));
  rename(folder / "away", folder / "work");
  EXPECT_EQ(result_file(succeeded(bulkhead({"resume", "--json"})), "part"), "");
}

TEST_F(Turns, AnAttemptThatWasUndoneCanStillBeSeen) {
  const std::string agent = "echo 1 >attempt";
  const std::string check =
      "echo 1..2; echo not ok - a; test -e attempt && echo not ok - b || echo ok - b; false";
  const Outcome outcome = loop(agent, check, {"--once"});
  EXPECT_THAT(outcome.err, HasSubstr("diff --iteration 1"));
  EXPECT_EQ(bulkhead({"diff"}).out, "");
  EXPECT_THAT(bulkhead({"diff", "--iteration", "1"}).out, HasSubstr("b/attempt"));
  EXPECT_EQ(bulkhead({"diff", "--iteration", "2"}).status, 2);
}

TEST_F(Turns, SetUpRunsAgainOnlyIfItsProductWasRemoved) {
  commit({{".gitignore", "deps/\n"}});
  const auto setups = [&](const std::string& agent) {
    const base::Json run = succeeded(loop(agent + "; echo 1 >work", "test -e deps/a && " + kHasWork,
                                          {"--setup", "mkdir -p deps; touch deps/a"}));
    return std::ranges::count_if(
        json_lines(base::Path(run["run_dir"]) / "events.jsonl"),
        [](const base::Json& event) { return event["type"] == "step" && event["role"] == "setup"; });
  };
  EXPECT_EQ(setups("rm deps/a"), setups("true") + 1);
}

TEST_F(Turns, AStalledRunGoesOnWithANote) {
  const Outcome stalled = loop("grep -q 'the hint' && echo 1 >work; true", kHasWork);
  halted(stalled, 17, "same_failure_repeated");
  EXPECT_THAT(stalled.err, HasSubstr("--note TEXT"));
  halted(bulkhead({"resume", "--json"}), 17, "same_failure_repeated");
  succeeded(bulkhead({"resume", "--json", "--note", "Take the hint."}));
}

}  // namespace
}  // namespace bulkhead::test
