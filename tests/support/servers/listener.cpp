#include "tests/support/servers/listener.h"

#include <httplib.h>

namespace bulkhead::test {

Listener::Listener(httplib::Server& server)
    : server_(server),
      port_(server.set_tcp_nodelay(true).set_keep_alive_timeout(1).bind_to_any_port("127.0.0.1")) {
  if (port_ < 0) throw std::runtime_error("a test's server could not listen");
  thread_ = std::thread([this] { server_.listen_after_bind(); });
  // Until then, stop() would do nothing.
  while (!server_.is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Listener::~Listener() {
  server_.stop();
  thread_.join();
}

}  // namespace bulkhead::test
