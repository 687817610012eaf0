// What the proxy costs: memory for open streams, delay for each piece of one, and time for each step.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <semaphore>

#include <fmt/core.h>

#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

using Clock = std::chrono::steady_clock;

class ProxyBench : public ProxyTest {
 protected:
  // Answers with a stream that gets one more event each time that `more` returns true.
  Server::Handler event_stream(const std::function<bool(Wire&)>& more) {
    return [this, more, issuer = authority()](Wire& wire) {
      std::unique_lock lock(mutex_);
      auto session = issuer->impersonate(*policy::Host::parse("api.test"));
      lock.unlock();
      wire.start_tls(std::move(session));
      wire.read_message();
      wire.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n");
      do {
        wire.send("data: " + std::string(200, 'x') + "\n\n");
      } while (more(wire));
    };
  }

  Wire open_stream(const std::string& where) const {
    Wire wire = enter_tls(where);
    wire.send("GET /events HTTP/1.1\r\n\r\n");
    EXPECT_THAT(wire.read_until("\n\n"), has_status(200));
    return wire;
  }

  double peak_megabytes() const {
    const std::string status = base::read_file(fmt::format("/proc/{}/status", proxy_pid()));
    return std::stod(status.substr(status.find("VmHWM:") + 6)) * 1024 / 1e6;
  }

  static void report_times(std::string_view what, const std::function<void()>& action) {
    std::vector<double> times;
    for (int count = 0; count < 2000; ++count) {
      const auto start = Clock::now();
      action();
      times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
    std::ranges::sort(times);
    fmt::print("{}: median {:.3f} ms, 99th percentile {:.3f} ms\n", what, times[times.size() / 2],
               times[times.size() * 99 / 100]);
  }

 private:
  std::mutex mutex_;
};

TEST_F(ProxyBench, AThousandOpenStreams) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  const Server origin(
      event_stream([](Wire& wire) { return base::readable(wire.fd(), -1) && !wire.read_some().empty(); }));
  const std::string where = allow(origin);
  begin();
  const double idle = peak_megabytes();
  std::vector<Wire> streams;
  while (streams.size() < 1000) streams.push_back(open_stream(where));
  fmt::print("the proxy's resident memory: {:.1f} MB idle, {:.1f} MB with 1,000 inspected streams\n", idle,
             peak_megabytes());
  EXPECT_LT(peak_megabytes(), 100);
  EXPECT_EQ(end().size(), streams.size());
}

TEST_F(ProxyBench, DelayOfAStreamsPiece) {
  std::counting_semaphore wanted(0);
  std::atomic<bool> running = true;
  const Server origin(event_stream([&](Wire&) {
    wanted.acquire();
    return running.load();
  }));
  const std::string where = allow(origin);
  begin();
  Wire stream = open_stream(where);
  report_times("from server to client, both ends' TLS included", [&] {
    wanted.release();
    stream.read_until("\n\n");
  });
  running = false;
  wanted.release();
}

TEST_F(ProxyBench, ConnectingAndDisconnectingAStep) {
  report_times("a step with no grants, binding its sockets included", [&] {
    begin();
    gateway->disconnect();
  });
}

}  // namespace
}  // namespace bulkhead::test
