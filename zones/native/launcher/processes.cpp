#include "zones/native/launcher/processes.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <memory>
#include <vector>

#include "base/exec_list.h"

namespace bulkhead::zones {
namespace {

// Prepared in full by the parent, whose memory the child shares until it execs.
struct Launch {
  std::vector<char*> argv;
  Processes::Streams streams;
  const Surroundings& surroundings;
  int error = 0;
  bool entered = true;
};

int become_program(void* argument) noexcept {
  auto& launch = *static_cast<Launch*>(argument);
  sigset_t none;
  ::sigemptyset(&none);
  bool arranged = ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0 && ::setsid() != -1;
  for (int slot = 0; slot < 3; ++slot) arranged = arranged && ::dup2(launch.streams[slot], slot) != -1;
  const Surroundings& around = launch.surroundings;
  const pid_t self = ::getpid();
  if (around.umask) ::umask(*around.umask);
  if (around.pid_file >= 0) arranged = arranged && ::pwrite(around.pid_file, &self, sizeof self, 0) != -1;
  launch.entered = around.cwd.empty() || ::chdir(around.cwd.c_str()) == 0;
  // gVisor refuses a higher bound.
  if (arranged && launch.entered && ::close_range(3, INT_MAX, 0) == 0) {
    ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    ::execvp(launch.argv[0], launch.argv.data());
  }
  launch.error = errno;
  ::_exit(errno == ENOENT && launch.entered ? 127 : 126);
}

}  // namespace

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Processes::Processes(base::Strings environment, int stop_fd, policy::Duration timeout)
    : environment_(std::move(environment)),
      stop_fd_(stop_fd),
      deadline_(std::chrono::steady_clock::now() + timeout) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  base::checked("block SIGCHLD", [&] { return ::sigprocmask(SIG_BLOCK, &signals, nullptr); });
  child_ended_.reset(base::checked("signalfd", [&] { return ::signalfd(-1, &signals, SFD_CLOEXEC); }));
}

pid_t Processes::start(base::Strings argv, const Streams& streams, Surroundings surroundings) {
  Launch launch{base::null_terminated(argv), streams, surroundings};
  // execvp copies the argument list onto the stack to run a script that has no #! line.
  const std::size_t stack_size = (64 << 10) + argv.size() * 16;
  const auto stack = std::make_unique_for_overwrite<char[]>(stack_size);
  // execvp looks for the program on the caller's PATH, so the step's variables stand in for this process's.
  std::vector<char*> variables = base::null_terminated(surroundings.env ? *surroundings.env : environment_);
  char** const own = std::exchange(environ, variables.data());
  const pid_t pid =
      ::clone(become_program, stack.get() + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  environ = own;
  if (pid == -1) base::throw_errno("start " + argv[0]);
  if (!launch.entered) {
    base::write_all(streams[2], "bulkhead: can't enter " + surroundings.cwd.substr(0, 1000) + "\n");
  } else if (launch.error != 0) {
    const std::string reason =
        launch.error == ENOENT ? "not found in the zone; put its folder on PATH, or show it with --mount-ro"
                               : std::strerror(launch.error);
    base::write_all(streams[2], "bulkhead: " + argv[0].substr(0, 1000) + ": " + reason + "\n");
  }
  started_[pid] = std::nullopt;
  return pid;
}

std::optional<int> Processes::status(pid_t pid) const {
  const std::optional<int>& ended = started_.at(pid);
  return ended ? std::optional(shell_status(*ended)) : std::nullopt;
}

bool Processes::wait(policy::Duration longest, std::span<pollfd> also) {
  const auto left = std::chrono::ceil<policy::Duration>(deadline_ - std::chrono::steady_clock::now());
  const auto timeout_ms =
      static_cast<int>(std::clamp<std::int64_t>(std::min(longest, left).count(), 0, INT_MAX));
  std::vector<pollfd> watched{{stop_fd_, POLLIN}, {child_ended_.get(), POLLIN}};
  watched.insert(watched.end(), also.begin(), also.end());
  base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), timeout_ms); });
  std::copy(watched.begin() + 2, watched.end(), also.begin());
  if (watched[1].revents != 0) {
    signalfd_siginfo signal{};
    base::checked("read a signal", [&] { return ::read(child_ended_.get(), &signal, sizeof signal); });
    reap(WNOHANG);
  }
  return watched[0].revents == 0 && !out_of_time();
}

std::uint64_t Processes::kill_all() {
  // -1 is every other process of the zone. None can escape by forking: the kernel holds forks back meanwhile.
  ::kill(-1, SIGKILL);
  return reap(0);
}

std::uint64_t Processes::reap(int flags) {
  std::uint64_t count = 0;
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, flags | __WALL)) > 0; ++count) {
    const auto found = started_.find(pid);
    if (found == started_.end() || found->second || WIFSTOPPED(status)) continue;
    found->second = status;
  }
  return count;
}

}  // namespace bulkhead::zones
