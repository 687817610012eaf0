#include "tests/proxy/peers.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include <openssl/ssl.h>

namespace bulkhead::test {
namespace {

base::Fd open_socket(const std::string& address, std::uint16_t port, bool udp, decltype(::bind)* attach) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = udp ? SOCK_DGRAM : SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::invalid_argument(address);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  base::Fd socket(::socket(found->ai_family, found->ai_socktype | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (attach(socket.get(), found->ai_addr, found->ai_addrlen) != 0) base::throw_errno(address);
  return socket;
}

int connect_socket(int socket, const sockaddr* address, socklen_t size) noexcept {
  return ::connect(socket, address, size);
}

}  // namespace

base::Fd bind_socket(const std::string& address, std::uint16_t port, bool udp) {
  base::Fd socket = open_socket(address, port, udp, ::bind);
  if (!udp) base::checked("listen", [&] { return ::listen(socket.get(), SOMAXCONN); });
  return socket;
}

Wire::Wire(base::Fd socket) : socket_(std::move(socket)), session_(nullptr, SSL_free) {
  const timeval patience{.tv_sec = 20};
  ::setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

Wire Wire::dial(const std::string& address, std::uint16_t port, bool udp) {
  return Wire(open_socket(address, port, udp, connect_socket));
}

bool Wire::start_tls(proxy::Owned<SSL> session) {
  session_ = std::move(session);
  return SSL_set_fd(session_.get(), fd()) == 1 && SSL_do_handshake(session_.get()) == 1;
}

void Wire::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = session_ ? SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size()))
                                  : ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return;
    bytes.remove_prefix(sent);
  }
}

void Wire::finish_sending() {
  ::shutdown(fd(), SHUT_WR);
}

bool Wire::fill() {
  std::array<char, 16384> buffer;
  const ssize_t count = session_ ? SSL_read(session_.get(), buffer.data(), buffer.size())
                                 : ::recv(fd(), buffer.data(), buffer.size(), 0);
  if (count > 0) input_.append(buffer.data(), count);
  return count > 0;
}

std::string Wire::take(std::size_t count) {
  while (input_.size() < count && fill()) continue;
  std::string taken = input_.substr(0, count);
  input_.erase(0, count);
  return taken;
}

std::string Wire::read_some() {
  if (input_.empty()) fill();
  return take(input_.size());
}

std::string Wire::read_until(std::string_view ending) {
  for (std::size_t searched = 0;;) {
    if (const auto at = input_.find(ending, searched); at != std::string::npos)
      return take(at + ending.size());
    searched = input_.size() - std::min(input_.size(), ending.size());
    if (!fill()) return take(input_.size());
  }
}

std::string Wire::read_to_end() {
  return take(std::string::npos);
}

std::string Wire::read_message() {
  const std::string head = read_until("\r\n\r\n");
  const std::string lower = base::to_lower(head);
  if (lower.find("transfer-encoding: chunked") != std::string::npos) return head + read_until("0\r\n\r\n");
  constexpr std::string_view kLength = "content-length: ";
  const auto at = lower.find(kLength);
  return at == std::string::npos ? head : head + take(std::stoul(lower.substr(at + kLength.size())));
}

Server::Server(Handler handler, const std::string& address) : listener_(bind_socket(address, 0)) {
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  port_ = ntohs(bound.sin6_port);
  acceptor_ = std::jthread([this, handler = std::move(handler)] { accept_all(handler); });
}

Server::Server(Responder respond, proxy::Authority* authority, const std::string& name,
               const std::string& address)
    : Server(
          [this, respond = std::move(respond), authority, name](Wire& wire) {
            if (authority != nullptr) {
              static std::mutex authorities;
              std::unique_lock lock(authorities);
              auto session = authority->impersonate(policy::Host::parse(name).value());
              lock.unlock();
              if (!wire.start_tls(std::move(session))) return;
            }
            for (std::string request; !(request = wire.read_message()).empty();) {
              std::unique_lock lock(mutex_);
              requests_.push_back(request);
              lock.unlock();
              wire.send(respond(request));
            }
          },
          address) {}

Server::~Server() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const Wire& wire : wires_) ::shutdown(wire.fd(), SHUT_RDWR);
  threads_.clear();
}

void Server::accept_all(const Handler& handler) {
  while (base::Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const std::scoped_lock lock(mutex_);
    threads_.emplace_back([handler, &wire = wires_.emplace_back(std::move(socket))] {
      handler(wire);
      wire.finish_sending();
    });
  }
}

base::Strings Server::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

std::size_t Server::connections() const {
  const std::scoped_lock lock(mutex_);
  return wires_.size();
}

std::string ok_response(const std::string& body, const std::string& more_fields) {
  return "HTTP/1.1 200 OK\r\n" + more_fields + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
         body;
}

}  // namespace bulkhead::test
