#include "zones/native/launcher/early_namespaces.h"

#include <fcntl.h>
#include <sched.h>

#include <array>

#include "base/files.h"
#include "zones/native/launcher/network.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {
namespace {

[[noreturn]] void make_namespaces(const base::Channel& launcher, const Identity& identity) noexcept {
  try {
    base::checked("unshare", [] { return ::unshare(CLONE_NEWNET); });
    bring_up_loopback();
    std::vector<base::Fd> made;
    made.push_back(base::open_file("/proc/self/ns/net", O_RDONLY));
    if (identity.started_by_root()) made.push_back(identity.make_zone_namespace());
    launcher.send("", loans_of(made));
    ::_exit(0);
  } catch (const std::exception&) {
    ::_exit(1);
  }
}

}  // namespace

EarlyNamespaces::EarlyNamespaces(const Identity& identity) {
  auto [ours, theirs] = base::Channel::pair();
  maker_ = base::checked("fork", [] { return ::fork(); });
  if (maker_ == 0) make_namespaces(theirs, identity);
  from_maker_ = std::move(ours);
}

EarlyNamespaces::Made EarlyNamespaces::take() {
  if (from_maker_.fd() < 0) return {};
  auto message = from_maker_.receive(0);
  from_maker_.close();
  if (!message) return {};
  message->fds.resize(2);
  return {std::move(message->fds[0]), std::move(message->fds[1])};
}

}  // namespace bulkhead::zones
