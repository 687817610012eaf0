#include "base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <tuple>

// Boost.Process 1.81 forgets to include these two when it uses std::filesystem.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
#define BOOST_PROCESS_USE_STD_FS
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
#include <boost/process/v2/process.hpp>

#include "base/exec_list.h"
#include "base/interrupts.h"

namespace bulkhead::base {
namespace {

namespace process = boost::process::v2;

// What Boost.Process calls in the child, between vfork and exec. The child still shares this process's
// memory, so everything is prepared beforehand and the hooks only make system calls.
class ChildSetup {
 public:
  explicit ChildSetup(const Command& command) : command_(command) {
    std::vector<int> wanted{command.in, command.out, command.err};
    wanted.insert(wanted.end(), command.extra.begin(), command.extra.end());
    const Fd nothing = open_file("/dev/null", O_RDWR);
    // Copies numbered above the child's slots, so that filling one slot can't overwrite another's source.
    for (const int fd : wanted) {
      sources_.emplace_back(checked(
          "dup", [&] { return ::fcntl(fd < 0 ? nothing.get() : fd, F_DUPFD_CLOEXEC, wanted.size()); }));
    }
  }

  process::error_code on_exec_setup(auto&&... /*launch*/) const {
    const bool ready = fill_slots() && (!command_.own_session || ::setsid() != -1) &&
                       (command_.cwd.empty() || ::chdir(command_.cwd.c_str()) == 0) && reset_signals();
    return {ready ? 0 : errno, process::system_category()};
  }

  // Older versions of Boost go on to call exit, which would run the parent's destructors.
  [[noreturn]] static void on_exec_error(auto&&... /*launch*/) { ::_exit(127); }

  int slots() const { return static_cast<int>(sources_.size()); }

 private:
  bool fill_slots() const {
    for (int slot = 0; slot < slots(); ++slot) {
      if (::dup2(sources_[slot].get(), slot) == -1) return false;
    }
    // Boost closes the rest too, but before 1.85 it can miss some, and it ignores a failure.
    ::closefrom(slots());
    return true;
  }

  static bool reset_signals() {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    const sigset_t none{};
    return ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0;
  }

  const Command& command_;
  std::vector<Fd> sources_;
};

// The default launcher forks, which copies the controller's page tables for every call of git.
std::pair<pid_t, Fd> start(const Command& command) {
  const std::string& name = command.argv.at(0);
  const auto program = name.find('/') == std::string::npos ? find_program(name) : Path(name);
  if (!program) throw std::system_error(ENOENT, std::generic_category(), "start " + name);
  Strings words = command.argv;
  Strings variables;
  for (const auto& [key, value] : command.env) variables.push_back(key + "=" + value);
  std::vector<char*> argv = null_terminated(words);
  const std::vector<char*> environment = null_terminated(variables);

  ChildSetup setup(command);
  process::posix::vfork_launcher launcher;
  launcher.env = environment.data();
  for (int slot = STDERR_FILENO + 1; slot < setup.slots(); ++slot) launcher.fd_whitelist.push_back(slot);
  // A context of its own: older versions have the child reset a context's descriptors, in the shared memory.
  boost::asio::io_context context;
  process::error_code error;
  try {
    launcher(context.get_executor(), error, *program, const_cast<const char**>(argv.data()), setup).detach();
    if (error) throw std::system_error(error.value(), std::generic_category(), "start " + name);
    const auto pidfd = checked("start " + name, [&] { return ::syscall(SYS_pidfd_open, launcher.pid, 0); });
    return {launcher.pid, Fd(static_cast<int>(pidfd))};
  } catch (const std::exception&) {
    // Boost reaps a child whose exec failed only since 1.88.
    const bool still_ours = launcher.pid > 0 && ::waitpid(launcher.pid, nullptr, WNOHANG) == 0;
    if (still_ours && ::kill(launcher.pid, SIGKILL) == 0) ::waitpid(launcher.pid, nullptr, 0);
    throw;
  }
}

// A file in memory can't block its writer or raise SIGPIPE, as a pipe could.
Fd input_file(std::string_view bytes) {
  Fd file(checked("memfd_create", [] { return ::memfd_create("input", MFD_CLOEXEC); }));
  write_all(file.get(), bytes);
  checked("rewind", [&] { return ::lseek(file.get(), 0, SEEK_SET); });
  return file;
}

void drain(pollfd& stream, std::string& into, std::size_t limit) {
  if (stream.revents == 0) return;
  std::array<char, 65536> buffer;
  const auto count = checked("read", [&] { return ::read(stream.fd, buffer.data(), buffer.size()); });
  if (count == 0) stream.fd = -1;
  into.append(buffer.data(), count);
  if (into.size() > limit)
    throw std::length_error("a program printed more than " + std::to_string(limit) + " bytes");
}

}  // namespace

Child::Child(const Command& command) {
  std::tie(pid_, pidfd_) = start(command);
}

Child& Child::operator=(Child&& other) noexcept {
  end();
  pid_ = other.pid_;
  pidfd_ = std::move(other.pidfd_);
  status_ = other.status_;
  return *this;
}

Child::~Child() {
  end();
}

void Child::end() noexcept {
  if (!pidfd_) return;
  signal(SIGKILL);
  while (::waitpid(pid_, nullptr, 0) == -1 && errno == EINTR) {
  }
  pidfd_.reset();
}

void Child::signal(int number) const {
  if (pidfd_) ::syscall(SYS_pidfd_send_signal, pidfd_.get(), number, nullptr, 0);
}

int Child::wait() {
  if (!pidfd_) return status_;
  int status = 0;
  checked("waitpid", [&] { return ::waitpid(pid_, &status, 0); });
  pidfd_.reset();
  return status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Completed run(Command command, const RunOptions& options) {
  using Clock = std::chrono::steady_clock;
  const Fd input = options.input.empty() ? Fd() : input_file(options.input);
  if (input) command.in = input.get();
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  if (command.out < 0) command.out = out.write.get();
  if (command.err < 0) command.err = err.write.get();
  Child child(command);
  out.write.reset();
  err.write.reset();

  Completed result;
  const auto started = Clock::now();
  std::array<pollfd, 4> watched{{{out.read.get(), POLLIN},
                                 {err.read.get(), POLLIN},
                                 {child.pidfd(), POLLIN},
                                 {interrupt_fd(), POLLIN}}};
  // Once the program has ended, only what is already written is read: a daemon may hold the pipes open.
  for (bool ended = false;;) {
    int wait_ms = ended ? 0 : -1;
    if (options.timeout && !ended) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(started + *options.timeout - Clock::now());
      wait_ms = static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 60'000));
      if (left.count() <= 0) {
        result.timed_out = true;
        ::kill(command.own_session ? -child.pid() : child.pid(), SIGKILL);
        break;
      }
    }
    if (checked("poll", [&] { return ::poll(watched.data(), watched.size(), wait_ms); }) == 0 && ended) break;
    if (watched[3].revents != 0) throw_if_interrupted();
    drain(watched[0], result.out, options.output_limit);
    drain(watched[1], result.err, options.output_limit);
    if (watched[2].revents != 0) {
      ended = true;
      watched[2].fd = -1;
    }
  }
  result.status = child.wait();
  return result;
}

}  // namespace bulkhead::base
