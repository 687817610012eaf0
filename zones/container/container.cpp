#include "zones/container/container.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <filesystem>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "policy/halt.h"

namespace bulkhead::zones {
namespace {

// An image's first start may have to copy all of it.
constexpr int kLongestStartMs = 15 * 60 * 1000;
constexpr int kLongestRemovalMs = 60 * 1000;
constexpr std::size_t kShownMessageBytes = 2000;

base::Fd listen_for_init(const base::Path& path, int backlog) {
  base::Fd socket(
      base::checked("create a socket", [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  // An address holds only 107 bytes, which the folder's own path may exceed.
  const base::Fd folder = base::open_file(path.parent_path(), O_PATH);
  const sockaddr_un address = unix_address(base::name_of(folder.get()) + "/" + path.filename().string());
  const std::string what = "listen at " + path.string();
  base::checked(what, [&] {
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  });
  base::checked(what, [&] { return ::listen(socket.get(), backlog); });
  // Init may be another user. The private folder keeps everyone else out.
  std::filesystem::permissions(path, std::filesystem::perms(0666));
  return socket;
}

}  // namespace

Container::Container(const ContainerLaunch& launch)
    : engine_(launch.argv.front()),
      name_(launch.name),
      socket_(launch.socket),
      listener_(listen_for_init(socket_, launch.plan.bridged ? SOMAXCONN : 1)),
      messages_(base::checked("memfd_create", [] { return ::memfd_create("engine", MFD_CLOEXEC); })),
      bridged_(launch.plan.bridged) {
  base::Command command = engine_command(launch.argv);
  command.err = messages_.get();
  client_ = base::Child(command);
}

Container::~Container() {
  stop_listening();
  bridge_ = {};
  try {
    const bool ended = base::readable(client_.pidfd(), kLongestRemovalMs);
    if (!ended) client_.signal(SIGKILL);
    // A client that failed or was killed may have left its container.
    if (client_.wait() != 0)
      base::run(engine_command({engine_, "rm", "--force", "--volumes", name_}),
                {.timeout = std::chrono::milliseconds(kLongestRemovalMs)});
  } catch (const std::exception&) {
    return;  // its init has lost its channel, so nothing runs in it
  }
}

void Container::stop_listening() {
  listener_.reset();
  ::unlink(socket_.c_str());
}

std::optional<base::Channel> Container::connect(int cancel_fd) {
  std::array<pollfd, 3> watched{{{cancel_fd, POLLIN}, {listener_.get(), POLLIN}, {client_.pidfd(), POLLIN}}};
  base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), kLongestStartMs); });
  base::Fd init;
  if (watched[0].revents == 0 && watched[1].revents != 0)
    init.reset(
        base::checked("accept", [&] { return ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC); }));
  if (!bridged_ || !init) stop_listening();
  if (watched[0].revents != 0) return std::nullopt;
  if (!init) fail();
  return base::Channel(std::move(init));
}

base::Channel Container::bridge(const base::Channel& init) {
  auto [ours, theirs] = base::Channel::pair();
  bridge_ = base::Child({.argv = {base::helper_program("bulkhead-bridge")},
                         .cwd = "/",
                         .extra = {theirs.fd(), init.fd(), listener_.get()}});
  listener_.reset();
  return std::move(ours);
}

void Container::fail() const {
  base::readable(client_.pidfd(), kLongestRemovalMs);
  std::string said(kShownMessageBytes, '\0');
  said.resize(std::max<ssize_t>(::pread(messages_.get(), said.data(), said.size(), 0), 0));
  throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                     fmt::format("{} could not start a zone: {}", engine_,
                                 said.empty() ? "it gave no reason" : base::trim(said)));
}

}  // namespace bulkhead::zones
