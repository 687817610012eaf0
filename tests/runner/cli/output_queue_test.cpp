#include "runner/cli/output_queue.h"

#include <sys/wait.h>

#include <cstdio>

#include <gmock/gmock.h>

#include "base/fd.h"

namespace bulkhead::runner {
namespace {

// In a process of its own, since the queue takes over `stderr` for good.
[[noreturn]] void flood(int output, base::Fd printed) {
  ::dup2(output, STDERR_FILENO);
  {
    const LossyOutput lossy;
    for (int line = 0; line < 100'000; ++line)
      std::fprintf(stderr, "this is line %d of the progress\n", line);
  }
  std::fputs("the summary\n", stderr);
  printed.reset();
  flush_queued_output();
  ::_exit(0);
}

TEST(OutputQueue, DropsProgressWithANoteAndKeepsTheSummary) {
  base::Pipe output = base::make_pipe();
  base::Pipe printed = base::make_pipe();
  const pid_t child = ::fork();
  if (child == 0) flood(output.write.get(), std::move(printed.write));
  output.write.reset();
  printed.write.reset();
  EXPECT_TRUE(base::readable(printed.read.get(), 20'000));
  const std::string text = base::read_all(output.read.get(), 1 << 20, "the output");
  ::waitpid(child, nullptr, 0);
  EXPECT_THAT(text, testing::StartsWith("this is line 0 of"));
  EXPECT_THAT(text, testing::HasSubstr("lines of progress were dropped"));
  EXPECT_THAT(text, testing::EndsWith("\nthe summary\n"));
}

}  // namespace
}  // namespace bulkhead::runner
