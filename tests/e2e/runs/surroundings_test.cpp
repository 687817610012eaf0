// What a caller can pass on by accident: signal handling, streams, a umask, a folder that is gone.

#include <fcntl.h>
#include <sys/ioctl.h>

#include <csignal>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class Surroundings : public EndToEnd {
 protected:
  static base::Strings repair(const base::Strings& flags = {}) {
    return joined({"run", "--exec", kFix, "--check", kCheck}, flags);
  }

  // The script starts bulkhead as "$@".
  Started start_from(const std::string& script, const base::Strings& arguments) const {
    const auto argv = joined({"sh", "-c", script, "sh", bulkhead_program()}, arguments);
    return Started({.argv = argv, .env = env, .cwd = cwd});
  }

  base::Child start_writing_to(const base::Fd& output, const base::Strings& arguments) const {
    const auto argv = joined({bulkhead_program()}, arguments);
    return base::Child({.argv = argv, .env = env, .cwd = cwd, .out = output.get(), .err = output.get()});
  }

  int status_behind_closed_pipe(const base::Strings& arguments) const {
    const base::Fd unread = base::make_pipe().write;
    return start_writing_to(unread, arguments).wait();
  }
};

TEST_F(Surroundings, ARunSucceedsWhateverItInherits) {
  for (const char* script : {R"(exec env --ignore-signal "$@")", R"(exec env --block-signal "$@")",
                             R"(exec "$@" <&- >&- 2>&-)", R"(umask 777; exec "$@")", R"(TMPDIR= exec "$@")",
                             R"(TMPDIR=.. exec "$@")", R"(TMPDIR=/etc/passwd TMP=/nonexistent exec "$@")"}) {
    const Outcome outcome = start_from(script, repair()).wait();
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome;
    EXPECT_EQ(bulkhead({"verify"}).status, 0) << script;
  }
}

TEST_F(Surroundings, AnUnusableTmpdirIsNamed) {
  env["TMPDIR"] = "/nonexistent";
  const Outcome outcome = loop(kFix);
  succeeded(outcome);
  EXPECT_THAT(outcome.err, HasSubstr("TMPDIR=/nonexistent is ignored"));
}

TEST_F(Surroundings, ARemovedFolderIsNamed) {
  const Outcome outcome = start_from(R"(mkdir gone; cd gone; rmdir ../gone; exec "$@")", {"list"}).wait();
  EXPECT_EQ(outcome.status, 30);
  EXPECT_THAT(outcome.err, HasSubstr("the current folder is gone"));
}

TEST_F(Surroundings, ASignalThatTheCallerBlockedStillEndsAFollower) {
  const base::Strings agent{"sleep", unique_seconds()};
  const Started run =
      start({"run", "--run-id", "r", "--exec", base::shell_command(agent), "--check", "false"});
  ASSERT_TRUE(eventually([&] { return count_processes(agent) == 1; }));
  Started follower = start_from(R"(exec env --block-signal "$@")", {"logs", "-f", "r"});
  ASSERT_TRUE(eventually([&] { return count_processes({bulkhead_program(), "logs", "-f", "r"}) == 1; }));
  follower.signal(SIGTERM);
  EXPECT_EQ(follower.wait().status, 128 + SIGTERM);
  EXPECT_EQ(bulkhead({"stop", "r"}).status, 0);
}

TEST_F(Surroundings, AClosedPipeChangesNoExitStatus) {
  for (const base::Strings& arguments : {repair({"--json"}), {"diff"}, {"logs"}, {"run", "--help"}})
    EXPECT_EQ(status_behind_closed_pipe(arguments), 0) << base::shell_command(arguments);
}

TEST_F(Surroundings, AClosedPipeDoesNotEndTheHook) {
  const base::Strings run = repair({"--on-halt", "set -e; echo sending; echo still >&2; touch ../sent"});
  EXPECT_EQ(status_behind_closed_pipe(run), 0);
  EXPECT_TRUE(exists(temp.path() / "sent"));
  EXPECT_THAT(bulkhead(run).err, HasSubstr("sending\nstill\n"));
}

TEST_F(Surroundings, AClosedPipeDoesNotEndADetachedRun) {
  EXPECT_EQ(status_behind_closed_pipe(repair({"--detach", "--run-id", "d"})), 0);
  bulkhead({"logs", "-f", "d"});
  EXPECT_EQ(bulkhead({"status", "--json", "d"}).json()["halt_reason"], "success_condition_met");
}

TEST_F(Surroundings, AFullNonBlockingPipeIsWaitedFor) {
  succeeded(loop("seq 20000 >numbers", "test -e numbers"));
  base::Pipe pipe = base::make_pipe();
  const int capacity = ::fcntl(pipe.write.get(), F_SETPIPE_SZ, 4096);
  ASSERT_EQ(::fcntl(pipe.write.get(), F_SETFL, O_NONBLOCK), 0);
  base::Child diff = start_writing_to(pipe.write, {"diff"});
  pipe.write.reset();
  ASSERT_TRUE(eventually([&] {
    int waiting = 0;
    return ::ioctl(pipe.read.get(), FIONREAD, &waiting) == 0 && waiting == capacity;
  }));
  EXPECT_THAT(base::read_all(pipe.read.get(), 1 << 20, "the diff"), HasSubstr("+20000\n"));
  EXPECT_EQ(diff.wait(), 0);
}

}  // namespace
}  // namespace bulkhead::test
