#include "zones/bridge/inner_end.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>

#include <array>
#include <csignal>
#include <thread>

#include "zones/bridge/tunnel.h"
#include "zones/native/launcher/init.h"

namespace bulkhead::zones {
namespace {

using Call = base::Channel (*)();

constexpr int kMemorySampleMs = 50;

// A failure costs one client its connection, and no more.
void carry_connection(base::Fd client, Call call) noexcept {
  try {
    Opening opening;
    socklen_t size = sizeof opening.destination;
    ::getsockname(client.get(), reinterpret_cast<sockaddr*>(&opening.destination), &size);
    const base::Channel bridge = call();
    bridge.send(encode(opening));
    pump_sockets(client.get(), bridge.fd());
  } catch (const std::exception&) {
    return;
  }
}

void carry_datagram(int socket, Port port, Call call) {
  Opening opening{
      {.sin_family = AF_INET, .sin_port = htons(port.number), .sin_addr = {htonl(INADDR_LOOPBACK)}},
      std::string(kLargestDatagram, '\0')};
  sockaddr_in client{};
  auto* const address = reinterpret_cast<sockaddr*>(&client);
  socklen_t size = sizeof client;
  const ssize_t got = ::recvfrom(socket, opening.datagram.data(), kLargestDatagram, 0, address, &size);
  if (got <= 0) return;
  opening.datagram.resize(got);
  const base::Channel bridge = call();
  bridge.send(encode(opening));
  if (const auto answer = bridge.receive(kLargestDatagram))
    ::sendto(socket, answer->bytes.data(), answer->bytes.size(), 0, address, size);
}

[[noreturn]] void carry_port(base::Fd socket, Port port, Call call) noexcept {
  for (;;) {
    try {
      if (port.udp) {
        carry_datagram(socket.get(), port, call);
      } else {
        base::Fd client(
            base::checked("accept", [&] { return ::accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC); }));
        std::thread(carry_connection, std::move(client), call).detach();
      }
    } catch (const std::exception&) {
      // Out of descriptors or threads, for now.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

// gVisor's master does not end when the terminal is last closed, so this ends when told to, once it is empty.
void carry_screen(const std::stop_token& stop, const base::Fd& master, const base::Channel& outer) noexcept {
  std::array<char, 4096> chunk;
  try {
    for (bool last = false; !last;) {
      last = stop.stop_requested();
      while (base::readable(master.get(), kMemorySampleMs)) {
        const ssize_t size = ::read(master.get(), chunk.data(), chunk.size());
        if (size <= 0) return;
        base::write_all(outer.fd(), {chunk.data(), static_cast<std::size_t>(size)});
      }
    }
  } catch (const std::exception&) {
    return;  // the bridge has gone
  }
}

std::uint64_t memory_in_use() {
  struct sysinfo kernel{};
  base::checked("sysinfo", [&] { return ::sysinfo(&kernel); });
  return (kernel.totalram - kernel.freeram) * kernel.mem_unit;
}

// Plays the controller's part for serve_step.
class InnerEnd {
 public:
  InnerEnd(const base::Channel& bridge, const StepPlan& step, Call call)
      : bridge_(bridge), step_(step), call_(call), streams_{call(), call(), call()} {}

  // Returns the step's ends.
  std::vector<base::Fd> open_pipes() {
    std::vector<base::Fd> theirs;
    for (std::size_t slot = 0; slot < streams_.size() && !step_.terminal; ++slot) {
      base::Pipe pipe = base::make_pipe();
      carry_stream(slot, std::move(slot == 0 ? pipe.write : pipe.read));
      theirs.push_back(std::move(slot == 0 ? pipe.read : pipe.write));
    }
    return theirs;
  }

  void attend(const base::Channel& init, std::uint64_t memory_bytes) {
    bool stopping = false;
    bool out_of_memory = false;
    for (;;) {
      std::array<pollfd, 2> watched{{{init.fd(), POLLIN}, {stopping ? -1 : bridge_.fd(), POLLIN}}};
      base::checked("poll", [&] { return ::poll(watched.data(), watched.size(), kMemorySampleMs); });
      out_of_memory = out_of_memory || memory_in_use() > memory_bytes;
      if (watched[0].revents != 0) {
        auto message = init.receive(kReportLimit);
        if (!message) return;
        Report report = decode<Report>(message->bytes);
        if (report.kind != Report::Kind::confined) {
          if (out_of_memory) report.kind = Report::Kind::out_of_memory;
          return bridge_.send(encode(report));
        }
        take_over(std::move(message->fds));
        if (!stopping) init.send("");
      } else if (!stopping && (out_of_memory || watched[1].revents != 0)) {
        stopping = true;
        ::shutdown(init.fd(), SHUT_WR);
      }
    }
  }

 private:
  void carry_stream(std::size_t slot, base::Fd own) {
    std::jthread carrier([slot, own = std::move(own), outer = std::move(streams_.at(slot))]() mutable {
      pump(slot == 0 ? outer.fd() : own.get(), slot == 0 ? own.get() : outer.fd());
      own.reset();
      outer.close();
    });
    // Input may never end, but all output must be out before the container goes.
    if (slot == 0) return carrier.detach();
    outputs_.push_back(std::move(carrier));
  }

  void take_over(std::vector<base::Fd> fds) {
    for (std::size_t index = 0; index < step_.ports.size() && !step_.ports[index].is_spare(); ++index)
      std::thread(carry_port, std::move(fds.at(index)), step_.ports[index], call_).detach();
    if (!step_.terminal) return;
    carry_stream(0, base::Fd(::fcntl(fds.back().get(), F_DUPFD_CLOEXEC, 0)));
    outputs_.emplace_back(carry_screen, std::move(fds.back()), std::move(streams_[1]));
    streams_[2].close();
  }

  const base::Channel& bridge_;
  const StepPlan& step_;
  Call call_;
  std::array<base::Channel, 3> streams_;
  std::vector<std::jthread> outputs_;
};

}  // namespace

void serve_step_over_bridge(const base::Channel& bridge, const StepPlan& step, std::uint64_t memory_bytes,
                            Call call) {
  // A thread that took SIGCHLD would keep it from init's signalfd. Programs start with none blocked.
  sigset_t all;
  ::sigfillset(&all);
  base::checked("block signals", [&] { return ::sigprocmask(SIG_BLOCK, &all, nullptr); });
  InnerEnd end(bridge, step, call);
  auto ends = base::Channel::pair();
  const std::jthread attendant([&] { end.attend(ends.first, memory_bytes); });
  // Closed before the thread is joined, so that it ends whatever happens here.
  const base::Channel controller = std::move(ends.second);
  serve_step(controller, step, end.open_pipes());
}

}  // namespace bulkhead::zones
