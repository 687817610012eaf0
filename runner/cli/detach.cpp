#include "runner/cli/detach.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>

#include <fmt/format.h>

#include "base/json.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/terminal.h"

namespace bulkhead::runner {

Detachment::Detachment() {
  base::Pipe pipe = base::make_pipe();
  const pid_t child = base::checked("fork", [] { return ::fork(); });
  if (child == 0) {
    released_ = std::move(pipe.write);
    return;
  }
  pipe.write.reset();
  // The child has the terminal's Ctrl-C too, and reports it.
  std::signal(SIGINT, SIG_IGN);
  if (!base::read_all(pipe.read.get(), 1, "the background run's signal").empty()) ::_exit(0);
  int status = 0;
  base::checked("waitpid", [&] { return ::waitpid(child, &status, 0); });
  ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

void Detachment::release(Invocation& call, const std::string& id, std::string_view follows) {
  // The run has begun, so it must not wait for a caller who does not read.
  stop_waiting_for_readers();
  tell(fmt::format(
      "It goes on in the background: `bulkhead {1} {0}` follows it, `bulkhead stop {0}` stops it.", id,
      follows));
  call.print(id + "\n");
  call.finish(0);

  base::checked("setsid", [] { return ::setsid(); });
  const base::Fd nothing = base::open_file("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    base::checked("dup2", [&] { return ::dup2(nothing.get(), stream); });
  }
  write_to_caller(released_.get(), "1");  // the foreground process may have been killed meanwhile
  released_.reset();
}

}  // namespace bulkhead::runner
