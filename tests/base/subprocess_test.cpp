#include "base/subprocess.h"

#include <fcntl.h>
#include <stdio_ext.h>

#include <csignal>
#include <cstdio>

#include <gtest/gtest.h>

namespace bulkhead::base {
namespace {

Command shell(const std::string& script) {
  return {.argv = {"sh", "-c", script}};
}

TEST(Subprocess, CapturesBothStreamsAndTheStatus) {
  const std::string input(1 << 20, 'x');
  const Completed done = run(shell("cat; echo warning >&2; exit 3"), {.input = input});
  EXPECT_EQ(done.status, 3);
  EXPECT_TRUE(done.out == input);
  EXPECT_EQ(done.err, "warning\n");
}

TEST(Subprocess, GetsOnlyTheVariablesAndFolderGiven) {
  EXPECT_EQ(run({.argv = {"env"}, .env = {{"ONLY", "this"}}}).out, "ONLY=this\n");
  EXPECT_EQ(run({.argv = {"pwd"}, .cwd = "/usr"}).out, "/usr\n");
}

TEST(Subprocess, GetsOnlyTheDescriptorsGiven) {
  const Fd inheritable(::fcntl(make_pipe().read.get(), F_DUPFD, 20));
  const Pipe given = make_pipe();
  Command command = shell("ls /proc/$$/fd; true");
  command.extra = {given.write.get()};
  EXPECT_EQ(run(command).out, "0\n1\n2\n3\n");
}

TEST(Subprocess, StartsWithDefaultSignalHandling) {
  // This process ignores SIGPIPE.
  EXPECT_EQ(run(shell("kill -PIPE $$")).status, 128 + SIGPIPE);
}

TEST(Subprocess, AMissingProgramThrows) {
  EXPECT_THROW(run({.argv = {"bulkhead-no-such-program"}}), std::system_error);
  EXPECT_THROW(run({.argv = {"/nonexistent/program"}}), std::system_error);
}

TEST(Subprocess, AFailedStartLeavesNoZombieAndFlushesNothing) {
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::tmpfile(), ::fclose);
  std::fputs("buffered", stream.get());
  const std::string children = read_file("/proc/thread-self/children");
  EXPECT_THROW(run({.argv = {"/etc/passwd"}}), std::system_error);
  EXPECT_THROW(run({.argv = {"true"}, .cwd = "/nonexistent"}), std::system_error);
  EXPECT_EQ(read_file("/proc/thread-self/children"), children);
  // A child that called exit would have emptied the buffer, which it shares.
  EXPECT_EQ(::__fpending(stream.get()), 8U);
}

TEST(Subprocess, ATimeoutEndsItsChildrenToo) {
  Pipe held = make_pipe();
  Command command = shell("sleep 100 & wait");
  command.extra = {held.write.get()};
  EXPECT_TRUE(run(command, {.timeout = std::chrono::milliseconds(100)}).timed_out);
  held.write.reset();
  EXPECT_TRUE(readable(held.read.get(), 20'000));
}

TEST(Subprocess, EndlessOutputStopsAtTheLimit) {
  EXPECT_THROW(run({.argv = {"yes"}}, {.output_limit = 1000}), std::length_error);
}

TEST(Subprocess, AChildEndsWithItsOwner) {
  pid_t pid = 0;
  {
    const Child child({.argv = {"sleep", "100"}});
    pid = child.pid();
    EXPECT_EQ(::kill(pid, 0), 0);
  }
  EXPECT_EQ(::kill(pid, 0), -1);
}

TEST(Subprocess, WaitingTwiceGivesTheSameStatus) {
  Child child({.argv = {"sleep", "100"}});
  child.signal(SIGTERM);
  EXPECT_EQ(child.wait(), 128 + SIGTERM);
  EXPECT_EQ(child.wait(), 128 + SIGTERM);
}

}  // namespace
}  // namespace bulkhead::base
