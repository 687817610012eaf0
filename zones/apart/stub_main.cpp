// bulkhead-stub stands in for shells, git and interpreters in an agent's zone. It has the program run in the
// zone of the agent's commands, passes signals on, and ends as that did. See crossing.h.

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/channel.h"
#include "zones/apart/crossing.h"

namespace bulkhead::zones {
namespace {

constexpr int kCannotRun = 126;

bool is_covered_name(std::string_view path) {
  return std::ranges::count(kCoveredPrograms, last_part(path)) > 0;
}

[[noreturn]] void become_covered(const std::string& place, char** argv) {
  ::execv((std::string(kCoveredFolder) + place).c_str(), argv);
  base::throw_errno("run " + place);
}

[[noreturn]] void become_next_on_path(char** argv) {
  const std::string name = last_part(argv[0]);
  const std::string search = base::env("PATH").value_or("");
  for (const auto folder : base::split(search, ':')) {
    if (folder == kStubLinks || !folder.starts_with('/')) continue;
    // An interpreter finds its library by this argument, and would otherwise look beside the link.
    std::string program = std::string(folder) + "/" + name;
    argv[0] = program.data();
    ::execv(program.c_str(), argv);
  }
  throw std::runtime_error(name + ": not found in the agent's zone");
}

CommandRequest request_for(char** argv, const AgentStart& agent) {
  CommandRequest request{.cwd = std::filesystem::current_path(), .umask = ::umask(0)};
  for (; *argv != nullptr; ++argv) {
    std::string& word = request.argv.emplace_back(*argv);
    for (const std::string& value : agent.withheld) {
      for (std::size_t at = 0; (at = word.find(value, at)) != std::string::npos; at += 3)
        word.replace(at, value.size(), "***");
    }
  }
  if (request.argv[0].starts_with(kStubLinks)) request.argv[0] = last_part(request.argv[0]);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const auto is_in_it = [&](const std::string& value) { return setting.find(value) != setting.npos; };
    if (std::ranges::count(agent.env, setting) == 0 && std::ranges::none_of(agent.withheld, is_in_it))
      request.set.emplace_back(setting);
  }
  for (const std::string& setting : agent.env) {
    std::string name(name_of_variable(setting));
    if (std::getenv(name.c_str()) == nullptr) request.unset.push_back(std::move(name));
  }
  return request;
}

// A terminal controls one session at a time, and the command's is to have it. Letting go raises SIGHUP.
void give_up_terminal() {
  if (::getsid(0) != ::getpid() || ::tcgetsid(STDIN_FILENO) != ::getpid()) return;
  const auto before = ::signal(SIGHUP, SIG_IGN);
  ::ioctl(STDIN_FILENO, TIOCNOTTY);
  ::signal(SIGHUP, before);
}

base::Fd catch_signals() {
  sigset_t all;
  ::sigfillset(&all);
  base::checked("block signals", [&] { return ::sigprocmask(SIG_BLOCK, &all, nullptr); });
  return base::Fd(base::checked("signalfd", [&] { return ::signalfd(-1, &all, SFD_CLOEXEC); }));
}

base::Channel call_other_zone() {
  base::Fd socket(
      base::checked("create a socket", [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  const sockaddr_un address = crossing_address();
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    base::throw_errno("reach the zone where commands run");
  return base::Channel(std::move(socket));
}

int await_status(const base::Channel& init, int signals) {
  for (;;) {
    std::array<pollfd, 2> watched{{{init.fd(), POLLIN}, {signals, POLLIN}}};
    base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), -1); });
    if (watched[0].revents != 0) {
      const auto reply = init.receive(sizeof(int));
      return reply ? decode<int>(reply->bytes) : W_EXITCODE(0, SIGKILL);
    }
    signalfd_siginfo caught{};
    base::checked("read a signal", [&] { return ::read(signals, &caught, sizeof caught); });
    try {
      init.send(encode(static_cast<int>(caught.ssi_signo)));
    } catch (const std::system_error&) {
      continue;  // the command has just ended, and its status is waiting
    }
  }
}

int end_as(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  sigset_t fatal;
  ::sigemptyset(&fatal);
  ::sigaddset(&fatal, WTERMSIG(status));
  ::signal(WTERMSIG(status), SIG_DFL);
  ::kill(::getpid(), WTERMSIG(status));
  ::sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
  return 128 + WTERMSIG(status);
}

int cross(char** argv, const AgentStart& agent) {
  constexpr std::array kStreams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  for (const int stream : kStreams) {
    if (::fcntl(stream, F_GETFD) == -1) base::open_file("/dev/null", O_RDWR).release();
  }
  give_up_terminal();
  const base::Fd signals = catch_signals();
  const base::Channel init = call_other_zone();
  init.send(encode(request_for(argv, agent)), kStreams);
  // The agent must see a stream end when the command closes it.
  for (const int stream : kStreams) ::close(stream);
  return end_as(await_status(init, signals.get()));
}

int stand_in(char** argv) {
  const auto agent = decode<AgentStart>(base::read_file(kAgentStartFile));
  const std::string place = std::filesystem::read_symlink("/proc/self/exe");
  // The agent's own first process may be a script, or pass through several on its way to the program.
  const bool is_agent = agent.pid == ::getpid();
  if (place == kStub && is_agent) become_next_on_path(argv);
  // Busybox is a shell and also `cp`.
  const bool is_other_program = !is_covered_name(place) && !is_covered_name(argv[0]);
  if (place != kStub && (is_agent || is_other_program)) become_covered(place, argv);
  return cross(argv, agent);
}

}  // namespace
}  // namespace bulkhead::zones

int main(int argc, char** argv) {
  try {
    return argc > 0 ? bulkhead::zones::stand_in(argv) : bulkhead::zones::kCannotRun;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead: %s\n", error.what());
    return bulkhead::zones::kCannotRun;
  }
}
