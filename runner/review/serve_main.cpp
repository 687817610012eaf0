// The server behind runner/review/serve.h. Its standard input is a channel, on which it gives its address and
// then asks for the page. It ends when that closes.

#include <httplib.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>

#include "base/channel.h"
#include "base/crypto.h"
#include "base/system.h"
#include "base/text.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kLongestRequest = 32 << 10;
constexpr std::size_t kLongestPage = 512 << 20;
constexpr std::chrono::seconds kTimeToAsk{5};

// Every user of this host can connect, and cpp-httplib would read a request of any length for any time.
class BoundedStream final : public httplib::Stream {
 public:
  explicit BoundedStream(int socket) : socket_(socket) {}

  bool is_readable() const override {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
    return room_ > 0 && left.count() > 0 && base::readable(socket_, static_cast<int>(left.count()));
  }
  bool is_writable() const override { return true; }

  ssize_t read(char* into, std::size_t size) override {
    const ssize_t count = is_readable() ? ::recv(socket_, into, std::min(size, room_), 0) : -1;
    if (count > 0) room_ -= count;
    return count;
  }
  // The server has given the socket a time limit for this.
  ssize_t write(const char* bytes, std::size_t size) override {
    return ::send(socket_, bytes, size, MSG_NOSIGNAL);
  }

  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }

 private:
  int socket_;
  std::size_t room_ = kLongestRequest;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kTimeToAsk;
};

class OneRequestServer final : public httplib::Server {
  bool process_and_close_socket(socket_t socket) override {
    const base::Fd owned(socket);
    BoundedStream stream(socket);
    bool closed = false;
    return process_request(stream, true, closed, [](httplib::Request& request) {
      // On loopback, compressing a large page costs seconds and saves nothing.
      request.headers.erase("Accept-Encoding");
      request.ranges.clear();
    });
  }
};

// A web site whose name has been pointed at 127.0.0.1 still sends that name. The port is free, for `ssh -L`.
bool names_loopback(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  const std::string name = host.substr(0, host.rfind(':'));
  return request.get_header_value_count("Host") == 1 && (name == "127.0.0.1" || name == "localhost");
}

class Site {
 public:
  explicit Site(const base::Channel& channel) : channel_(channel) {}

  const std::string& path() const { return path_; }

  void answer(const httplib::Request& request, httplib::Response& response) {
    if (!names_loopback(request) || !base::equal_in_constant_time(request.path, path_)) {
      response.status = 403;
      response.set_content("Open the whole address that `bulkhead report --serve` printed.\n", "text/plain");
    } else if (request.method != "GET" && request.method != "HEAD") {
      response.status = 405;
      response.set_header("Allow", "GET, HEAD");
    } else {
      response.status = 200;
      response.set_content(page(), "text/html; charset=utf-8");
    }
  }

 private:
  std::string page() {
    const std::lock_guard lock(mutex_);
    channel_.send("page");
    return channel_.receive(kLongestPage).value().bytes;
  }

  const base::Channel& channel_;
  const std::string path_ = "/" + base::to_hex(base::random_bytes(16));
  std::mutex mutex_;
};

int serve_page() {
  const base::Channel channel{base::Fd(STDIN_FILENO)};
  Site site(channel);
  OneRequestServer server;
  // The default would let another process share the port.
  server.set_socket_options([](socket_t /*socket*/) {});
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Content-Security-Policy", "frame-ancestors 'none'"},
                              {"Cross-Origin-Resource-Policy", "same-origin"},
                              {"Referrer-Policy", "no-referrer"},
                              {"X-Content-Type-Options", "nosniff"}});
  // Before routing, so that no request's body is read.
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    site.answer(request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  const int port = server.bind_to_any_port("127.0.0.1");
  if (port < 0) return 1;
  channel.send("http://127.0.0.1:" + std::to_string(port) + site.path());

  std::thread([] {
    pollfd closed{STDIN_FILENO, POLLRDHUP, 0};
    while (::poll(&closed, 1, -1) < 0 && errno == EINTR) continue;
    ::_exit(0);
  }).detach();
  return server.listen_after_bind() ? 0 : 1;
}

}  // namespace
}  // namespace bulkhead::runner::review

int main() {
  try {
    return bulkhead::runner::review::serve_page();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead-serve: %s\n", error.what());
    return 1;
  }
}
