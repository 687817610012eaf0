#pragma once

#include <string>
#include <thread>

namespace httplib {
class Server;
}

namespace bulkhead::test {

// Serves on a free port of the loopback for as long as it lives. The server must have its routes by then.
class Listener {
 public:
  explicit Listener(httplib::Server& server);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  httplib::Server& server_;
  int port_;
  std::thread thread_;
};

}  // namespace bulkhead::test
