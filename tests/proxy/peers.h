#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "proxy/io/tls.h"

// Blocking clients and servers that send exactly the bytes that a test gives them.
namespace bulkhead::test {

base::Fd bind_socket(const std::string& address, std::uint16_t port, bool udp = false);

class Wire {
 public:
  explicit Wire(base::Fd socket);
  static Wire dial(const std::string& address, std::uint16_t port, bool udp = false);

  // False when the handshake fails.
  bool start_tls(proxy::Owned<SSL> session);
  void send(std::string_view bytes);
  void finish_sending();

  // Each returns less when the peer closes, or is silent for twenty seconds.
  std::string read_some();
  std::string read_until(std::string_view ending);
  std::string read_to_end();
  // A head, and the body that it announces, framing included.
  std::string read_message();

  int fd() const { return socket_.get(); }

 private:
  bool fill();
  std::string take(std::size_t count);

  base::Fd socket_;
  proxy::Owned<SSL> session_;
  std::string input_;
};

// Serves each connection on a thread of its own.
class Server {
 public:
  using Handler = std::function<void(Wire&)>;
  using Responder = std::function<std::string(const std::string& request)>;

  explicit Server(Handler handler, const std::string& address = "127.0.0.1");
  // Speaks HTTP; under TLS as `name`, if there is an authority.
  Server(Responder respond, proxy::Authority* authority, const std::string& name,
         const std::string& address = "127.0.0.1");
  ~Server();

  std::uint16_t port() const { return port_; }
  base::Strings requests() const;
  std::size_t connections() const;

 private:
  void accept_all(const Handler& handler);

  mutable std::mutex mutex_;
  base::Strings requests_;
  std::list<Wire> wires_;
  std::vector<std::jthread> threads_;
  base::Fd listener_;
  std::uint16_t port_ = 0;
  std::jthread acceptor_;
};

std::string ok_response(const std::string& body, const std::string& more_fields = "");

}  // namespace bulkhead::test
