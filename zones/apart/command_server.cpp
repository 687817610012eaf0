#include "zones/apart/command_server.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <list>

#include "zones/apart/crossing.h"

namespace bulkhead::zones {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kReportedArgvBytes = 32 << 10;
constexpr std::size_t kReportedCwdBytes = 4 << 10;
// A stub that stalls within a message holds up the others for no longer than this.
constexpr timeval kLongestMessage{.tv_sec = 5};

int socket_option(int fd, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  return ::getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

// A socket keeps the network namespace that it was made in, so any that could be connected anew would lead
// to the model. A folder would lead to the agent's own files.
bool leads_nowhere_else(const base::Fd& stream) {
  struct stat info{};
  if (::fstat(stream.get(), &info) != 0) return false;
  if (!S_ISSOCK(info.st_mode))
    return S_ISFIFO(info.st_mode) || S_ISREG(info.st_mode) || S_ISCHR(info.st_mode);
  sockaddr_un peer{};
  socklen_t size = sizeof peer;
  return socket_option(stream.get(), SO_DOMAIN) == AF_UNIX &&
         socket_option(stream.get(), SO_TYPE) == SOCK_STREAM &&
         ::getpeername(stream.get(), reinterpret_cast<sockaddr*>(&peer), &size) == 0;
}

base::Strings variables_for(const CommandRequest& request, const base::Strings& own) {
  base::Strings env = request.set;
  for (const std::string& setting : own) {
    const std::string_view name = name_of_variable(setting);
    if (std::ranges::count(request.unset, name) + std::ranges::count(request.set, name, name_of_variable) ==
        0)
      env.push_back(setting);
  }
  return env;
}

// Padding must not push what a command really does out of the record, so both ends are kept.
base::Strings cut_short(const base::Strings& argv) {
  base::Strings kept;
  std::size_t room = kReportedArgvBytes;
  for (const std::string& word : argv) {
    if (word.size() + sizeof(std::size_t) > room) {
      const std::string_view last = argv.back();
      kept.push_back(word.substr(0, room / 2) + "..." +
                     std::string(last.substr(last.size() - std::min(last.size(), room / 2))));
      break;
    }
    room -= word.size() + sizeof(std::size_t);
    kept.push_back(word);
  }
  return kept;
}

class CommandServer {
 public:
  CommandServer(const base::Channel& controller, const StepPlan& step, Processes& processes)
      : controller_(controller), step_(step), processes_(processes) {}

  void serve(int listener) {
    for (;;) {
      std::vector<pollfd> watched{{listener, POLLIN}};
      for (const Call& call : calls_) watched.push_back({call.stub.fd(), POLLIN});
      if (!processes_.wait(step_.timeout, watched)) return;
      auto polled = watched.begin();
      for (Call& call : calls_) {
        if ((++polled)->revents != 0) hear(call);
        if (call.pid != 0 && processes_.status(call.pid)) finish(call, processes_.forget(call.pid));
      }
      calls_.remove_if([](const Call& call) { return call.pid == 0 && call.stub.fd() < 0; });
      if (watched[0].revents != 0) accept(listener);
    }
  }

 private:
  struct Call {
    base::Channel stub;
    pid_t pid = 0;  // while the command runs
    std::uint64_t number = 0;
    Clock::time_point started;
  };

  void accept(int listener) {
    base::Fd socket(base::checked("accept a command",
                                  [&] { return ::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC); }));
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kLongestMessage, sizeof kLongestMessage);
    calls_.push_back({base::Channel(std::move(socket))});
  }

  // The agent is not trusted either, and what it sends may be anything.
  void hear(Call& call) {
    CommandRequest request;
    std::optional<base::Channel::Message> message;
    try {
      message = call.stub.receive(call.pid == 0 ? kCommandRequestLimit : sizeof(int));
      if (message && call.pid != 0) {
        ::kill(-call.pid, decode<int>(message->bytes));
        return;
      }
      if (message) request = decode<CommandRequest>(message->bytes);
    } catch (const std::exception&) {
      message.reset();
    }
    if (message && !request.argv.empty() && message->fds.size() == 3)
      return start(call, request, message->fds);
    if (call.pid != 0) ::kill(-call.pid, SIGKILL);
    call.stub.close();
  }

  void start(Call& call, CommandRequest& request, const std::vector<base::Fd>& streams) {
    call.number = ++count_;
    call.started = Clock::now();
    controller_.send(encode(Report{.kind = Report::Kind::command_started,
                                   .text = request.cwd.substr(0, kReportedCwdBytes),
                                   .number = call.number,
                                   .argv = cut_short(request.argv)}));
    // This zone's image may keep the program in another folder than the agent's does.
    if (::access(request.argv[0].c_str(), F_OK) != 0) request.argv[0] = last_part(request.argv[0]);
    try {
      if (!std::ranges::all_of(streams, leads_nowhere_else))
        throw std::runtime_error("a command's streams must be pipes, files or terminals");
      call.pid = processes_.start(
          request.argv, {streams[0].get(), streams[1].get(), streams[2].get()},
          {.env = variables_for(request, step_.env), .cwd = request.cwd, .umask = request.umask});
    } catch (const std::exception& error) {
      const std::string line = "bulkhead: " + std::string(error.what()).substr(0, 1000) + "\n";
      [[maybe_unused]] const auto written = ::write(streams[2].get(), line.data(), line.size());
      finish(call, W_EXITCODE(126, 0));
    }
  }

  void finish(Call& call, int wait_status) {
    controller_.send(
        encode(Report{.kind = Report::Kind::command_ended,
                      .status = shell_status(wait_status),
                      .number = call.number,
                      .took = std::chrono::round<policy::Duration>(Clock::now() - call.started)}));
    // One short write to an empty buffer. A stub that has gone needs no answer.
    const base::Channel stub = std::exchange(call.stub, {});
    call.pid = 0;
    try {
      if (stub.fd() >= 0) stub.send(encode(wait_status));
    } catch (const std::system_error&) {
      return;
    }
  }

  const base::Channel& controller_;
  const StepPlan& step_;
  Processes& processes_;
  std::list<Call> calls_;
  std::uint64_t count_ = 0;
};

}  // namespace

void serve_commands(const base::Channel& controller, const StepPlan& step, int listener,
                    Processes& processes) {
  controller.send(encode(Report{Report::Kind::serving}));
  CommandServer(controller, step, processes).serve(listener);
}

}  // namespace bulkhead::zones
