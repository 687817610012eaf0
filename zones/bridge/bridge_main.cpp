// bulkhead-bridge stands for the init of a container that has a kernel of its own: see tunnel.h. The proxy's
// sockets are in a network namespace of its own, so whatever address the zone names, it reaches only those.

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <semaphore>
#include <thread>

#include "base/channel.h"
#include "zones/bridge/tunnel.h"
#include "zones/confine.h"
#include "zones/native/launcher/network.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {
namespace {

constexpr int kMostConnections = 400;
constexpr int kLongestAnswerMs = 1000;

std::counting_semaphore<kMostConnections> free_places(kMostConnections);

void leave_the_network() {
  base::checked("create a network namespace for the proxy's sockets",
                [] { return ::unshare(CLONE_NEWNET | (::geteuid() == 0 ? 0 : CLONE_NEWUSER)); });
  bring_up_loopback();
}

void carry(const base::Channel& zone) {
  const auto message = zone.receive(2 * kLargestDatagram);
  if (!message) return;
  const auto opening = decode<Opening>(message->bytes);
  const bool udp = !opening.datagram.empty();
  const base::Fd socket(::socket(AF_INET, udp ? SOCK_DGRAM : SOCK_STREAM, 0));
  const auto* address = reinterpret_cast<const sockaddr*>(&opening.destination);
  if (::connect(socket.get(), address, sizeof opening.destination) != 0) return;
  if (!udp) return pump_sockets(zone.fd(), socket.get());
  base::write_all(socket.get(), opening.datagram);
  if (!base::readable(socket.get(), kLongestAnswerMs)) return;
  std::string answer(kLargestDatagram, '\0');
  answer.resize(base::checked("read", [&] { return ::read(socket.get(), answer.data(), answer.size()); }));
  zone.send(answer);
}

void carry_in_place(base::Fd connection) noexcept {
  try {
    carry(base::Channel(std::move(connection)));
  } catch (const std::exception&) {
    connection.reset();  // the zone sent nonsense, or left
  }
  free_places.release();
}

[[noreturn]] void carry_connections() {
  for (;;) {
    free_places.acquire();
    base::Fd connection(
        base::checked("accept", [] { return ::accept(kBridgeListenerFd, nullptr, nullptr); }));
    std::thread(carry_in_place, std::move(connection)).detach();
  }
}

// Whether the first is readable, once either is.
bool first_of(int first, int second) {
  std::array<pollfd, 2> watched{{{first, POLLIN}, {second, POLLIN}}};
  base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), -1); });
  return watched[0].revents != 0;
}

// False if the controller has given up on the step. A socket stands for a terminal's master.
bool hand_over(const base::Channel& controller, const StepPlan& step, std::vector<base::Fd>& streams) {
  if (step.egress) leave_the_network();
  std::vector<base::Fd> owned;
  owned.reserve(step.ports.size() + 1);
  for (const Port port : step.ports) {
    // A port that was opened here later would have no counterpart inside the other kernel.
    if (!port.is_spare()) owned.push_back(bind_port(port));
  }
  if (step.terminal) {
    const auto [master, ours] = base::Channel::pair();
    owned.emplace_back(::dup(master.fd()));
    while (streams.size() < 3) streams.emplace_back(::dup(ours.fd()));
  }
  controller.send(encode(Report{Report::Kind::confined}), loans_of(owned));
  return controller.receive(0).has_value();
}

// Init makes these connections before it starts anything else. Returns the threads that carry output.
std::vector<std::jthread> carry_streams(const base::Channel& init, std::vector<base::Fd> streams) {
  std::vector<std::jthread> outputs;
  for (std::size_t slot = 0; slot < streams.size() && first_of(kBridgeListenerFd, init.fd()); ++slot) {
    base::Fd inner(base::checked("accept", [] { return ::accept(kBridgeListenerFd, nullptr, nullptr); }));
    std::jthread carrier([slot, inner = std::move(inner), outer = std::move(streams[slot])] {
      pump(slot == 0 ? outer.get() : inner.get(), slot == 0 ? inner.get() : outer.get());
    });
    if (slot == 0) {
      carrier.detach();
    } else {
      outputs.push_back(std::move(carrier));
    }
  }
  return outputs;
}

void serve(const base::Channel& controller, const base::Channel& init) {
  const base::Fd self(static_cast<int>(::syscall(SYS_pidfd_open, ::getpid(), 0)));
  controller.send(encode(Report{Report::Kind::ready}), std::array{self.get()});
  auto request = controller.receive(kPlanLimit);
  if (!request) return;
  const auto step = decode<StepPlan>(request->bytes);
  if (step.hands_over() && !hand_over(controller, step, request->fds)) return;
  confine_service({});
  init.send(request->bytes);
  std::vector<std::jthread> outputs = carry_streams(init, std::move(request->fds));
  // Without egress this process is still in the host's network, and must dial nothing.
  if (step.egress) std::thread(carry_connections).detach();
  if (!first_of(init.fd(), controller.fd())) ::shutdown(init.fd(), SHUT_WR);
  const auto report = init.receive(kReportLimit);
  outputs.clear();
  if (report) controller.send(report->bytes);
}

}  // namespace
}  // namespace bulkhead::zones

int main() {
  using namespace bulkhead;
  const base::Channel controller{base::Fd(zones::kBridgeControllerFd)};
  std::signal(SIGPIPE, SIG_IGN);
  try {
    zones::serve(controller, base::Channel(base::Fd(zones::kBridgeInitFd)));
  } catch (const std::exception& error) {
    controller.send(zones::encode(zones::Report{zones::Report::Kind::failed, error.what()}));
  }
  // Threads are still at work, and must not see the destructors run.
  ::_exit(0);
}
