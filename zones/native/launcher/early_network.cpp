#include "zones/native/launcher/early_network.h"

#include <fcntl.h>
#include <sched.h>

#include <array>

#include "base/files.h"
#include "zones/native/launcher/network.h"

namespace bulkhead::zones {
namespace {

[[noreturn]] void make_network(const base::Channel& launcher) noexcept {
  try {
    base::checked("unshare", [] { return ::unshare(CLONE_NEWNET); });
    bring_up_loopback();
    launcher.send("", std::array{base::open_file("/proc/self/ns/net", O_RDONLY).get()});
    ::_exit(0);
  } catch (const std::exception&) {
    ::_exit(1);
  }
}

}  // namespace

EarlyNetwork::EarlyNetwork() {
  auto [ours, theirs] = base::Channel::pair();
  maker_ = base::checked("fork", [] { return ::fork(); });
  if (maker_ == 0) make_network(theirs);
  from_maker_ = std::move(ours);
}

base::Fd EarlyNetwork::take() {
  if (from_maker_.fd() < 0) return {};
  auto message = from_maker_.receive(0);
  from_maker_.close();
  return message ? std::move(message->fds.at(0)) : base::Fd();
}

}  // namespace bulkhead::zones
