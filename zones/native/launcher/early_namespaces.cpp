#include "zones/native/launcher/early_namespaces.h"

#include <fcntl.h>
#include <sched.h>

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

// While the controller keeps the other core busy, the kernel queues a new child behind its parent, and is
// slow to move it once that core is free. It is only a matter of speed, so a refusal is no error.
void send_to_another_core(pid_t child) {
  cpu_set_t others;
  if (::sched_getaffinity(0, sizeof others, &others) != 0 || CPU_COUNT(&others) < 2) return;
  CPU_CLR(::sched_getcpu(), &others);
  ::sched_setaffinity(child, sizeof others, &others);
}

}  // namespace

EarlyNamespaces::EarlyNamespaces(const Identity& identity) {
  auto [ours, theirs] = base::Channel::pair();
  maker_ = base::checked("fork", [] { return ::fork(); });
  if (maker_ == 0) make_namespaces(theirs, identity);
  send_to_another_core(maker_);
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
