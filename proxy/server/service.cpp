#include "proxy/server/service.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "proxy/control/tool_calls.h"
#include "proxy/server/session.h"

namespace bulkhead::proxy {
namespace {

constexpr std::chrono::milliseconds kAcceptRetryTime{50};
constexpr int kAcceptsPerTurn = 32;

// Serves one zone's sockets. Destroying it ends and logs all of the zone's connections.
class StepServer {
 public:
  StepServer(RunState& run, const StepStart& start, bool lends_secrets, std::vector<base::Fd> sockets)
      : state_(run, start, lends_secrets) {
    listeners_.add(accept(std::move(sockets.at(0)), Door::explicit_proxy));
    listeners_.add(state_.dns.serve(std::move(sockets.at(1))));
    for (std::size_t index = 2; index < sockets.size(); ++index) add_port(std::move(sockets[index]));
  }

  void add_port(base::Fd listening) { listeners_.add(accept(std::move(listening), Door::transparent)); }

 private:
  Task<> accept(base::Fd listening, Door door) {
    Socket listener(std::move(listening));
    const int on = 1;
    // Accepted sockets inherit it.
    ::setsockopt(listener.fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // The way to a zone is loopback, where a host's default such as BBR would pace packets for nothing.
    constexpr std::string_view kUnpaced = "reno";
    ::setsockopt(listener.fd(), IPPROTO_TCP, TCP_CONGESTION, kUnpaced.data(), kUnpaced.size());
    for (;;) {
      co_await listener.readable();
      for (int count = 0; count < kAcceptsPerTurn; ++count) {
        while (connections_.running() >= kMaxConnections) co_await connections_.one_finished();
        base::Fd client(::accept4(listener.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (client) {
          connections_.add(serve_connection(state_, std::move(client), door));
          continue;
        }
        // Out of descriptors, the listener stays readable.
        if (errno != EAGAIN) co_await Event(kAcceptRetryTime);
        break;
      }
    }
  }

  StepState state_;
  TaskGroup connections_;
  TaskGroup listeners_;
};

Report running_totals(const RunState& run) {
  return {.spend = run.broker ? run.broker->spent() : credentials::Spend(), .refused = run.log.refused()};
}

Report finish_step(RunState& run) {
  Report report = running_totals(run);
  report.counts = run.log.end_step();
  if (run.broker) report.turn = run.broker->end_turn();
  return report;
}

void report_tool_calls(RunState& run, base::Fd socket) {
  run.broker.value().pass_tool_calls_to(
      [channel = std::make_shared<base::Channel>(std::move(socket))](const credentials::ToolCall& call) {
        report_tool_call(*channel, call);
      });
}

Task<> obey(const base::Channel& channel, RunState& run) {
  Socket orders(
      base::Fd(base::checked("copy a channel", [&] { return ::fcntl(channel.fd(), F_DUPFD_CLOEXEC, 0); })));
  std::optional<StepServer> step;
  std::optional<StepServer> commands;
  for (;;) {
    co_await orders.readable();
    // Waiting made it non-blocking, but a Channel moves whole messages.
    base::checked("set up a channel", [&] { return ::fcntl(channel.fd(), F_SETFL, 0); });
    if (!base::readable(channel.fd())) continue;
    auto message = channel.receive(kMaxMessageBytes);
    if (!message) break;

    const auto order = static_cast<Order>(message->bytes.at(0));
    if (order == Order::begin) {
      const StepStart start = decode_step_start(message->bytes.substr(1));
      commands.reset();
      step.reset();
      run.log.begin_step(start.zone, start.iteration);
      step.emplace(run, start, start.grant == policy::Grant::agent, std::move(message->fds));
    } else if (order == Order::join) {
      // Secrets are lent for tools such as `gh`, which are commands.
      commands.emplace(run, decode_step_start(message->bytes.substr(1)), true, std::move(message->fds));
    } else if (order == Order::watch) {
      report_tool_calls(run, std::move(message->fds.at(0)));
    } else if (order == Order::amend) {
      run.amend(decode_config(message->bytes.substr(1)));
      if (!message->fds.empty()) run.verifier.replace_roots(std::move(message->fds[0]));
      channel.send(encode(running_totals(run)));
    } else if (order == Order::listen) {
      auto& zone = static_cast<Order>(message->bytes.at(1)) == Order::join ? commands : step;
      if (zone) zone->add_port(std::move(message->fds.at(0)));
    } else if (order == Order::end) {
      commands.reset();
      step.reset();
      channel.send(encode(finish_step(run)));
    } else {
      channel.send(encode(running_totals(run)));
    }
  }
  commands.reset();
  step.reset();
  run.log.end_step();
}

}  // namespace

void serve(base::Fd control, const std::function<std::string()>& confine) {
  const base::Channel channel(std::move(control));
  auto message = channel.receive(kMaxMessageBytes);
  if (!message) return;
  message->fds.resize(2);
  RunState run(decode_config(message->bytes), std::move(message->fds[0]), std::move(message->fds[1]));
  const std::string layers = confine();
  channel.send(encode(Ready{run.authority ? run.authority->certificate_pem() : "", layers}));
  channel.send(encode(running_totals(run)));

  Task<> orders = obey(channel, run);
  run_until_done(orders);
  run.log.sync();
}

}  // namespace bulkhead::proxy
