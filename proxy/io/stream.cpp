#include "proxy/io/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace bulkhead::proxy {
namespace {

// A peer that is always ready must not starve the others.
constexpr unsigned kReadsPerTurn = 16;

int start_connecting(int socket, const policy::Address& address, std::uint16_t port) {
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto connect = [&](auto& peer, auto& field) {
    address.bytes().copy(reinterpret_cast<char*>(&field), sizeof field);
    return ::connect(socket, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0 ? 0 : errno;
  };
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  return address.is_v4() ? connect(v4, v4.sin_addr) : connect(v6, v6.sin6_addr);
}

}  // namespace

Stream::Stream(base::Fd socket, Side side)
    : socket_(std::move(socket)), side_(side), session_(nullptr, SSL_free) {}

Task<std::unique_ptr<Stream>> Stream::dial(policy::Address address, std::uint16_t port) {
  base::Fd socket(
      ::socket(address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  int error = socket ? start_connecting(socket.get(), address, port) : errno;
  auto stream = std::make_unique<Stream>(std::move(socket), Side::server);
  if (error == EINPROGRESS) {
    const bool answered = co_await stream->socket_.writable(kDialTimeout);
    socklen_t size = sizeof error;
    if (!answered || ::getsockopt(stream->socket_.fd(), SOL_SOCKET, SO_ERROR, &error, &size) != 0)
      error = ETIMEDOUT;
  }
  if (error != 0) stream->fail(std::string("can't be reached: ") + std::strerror(error));
  co_return stream;
}

Task<bool> Stream::read() {
  if (++reads_ % kReadsPerTurn == 0) co_await take_turns();
  for (;;) {
    const Attempt attempt = try_read();
    if (attempt.needs == Attempt::Needs::nothing) co_return attempt.count > 0;
    if (input_.empty()) input_.shrink_to_fit();
    co_await wait_for(attempt.needs);
  }
}

Task<> Stream::write(std::string_view bytes, bool last) {
  while (!bytes.empty()) {
    const Attempt attempt = try_write(bytes, last);
    if (attempt.needs != Attempt::Needs::nothing) {
      co_await wait_for(attempt.needs);
    } else if (attempt.count == 0) {
      fail("closed the connection");
    }
    bytes.remove_prefix(attempt.count);
  }
  if (!last) co_return;
  if (session_) SSL_shutdown(session_.get());
  ::shutdown(socket_.fd(), SHUT_WR);
}

void Stream::abort() {
  ::shutdown(socket_.fd(), SHUT_RDWR);
}

Task<> Stream::start_tls(Owned<SSL> session) {
  session_ = std::move(session);
  SSL* tls = session_.get();
  BIO* early = BIO_new(BIO_s_mem());
  if (early == nullptr || SSL_set_wfd(tls, socket_.fd()) != 1) throw std::bad_alloc();
  BIO_write(early, input_.data(), static_cast<int>(input_.size()));
  SSL_set0_rbio(tls, early);
  input_.clear();

  const Timeout usual = std::exchange(timeout_, kHandshakeTimeout);
  for (;;) {
    ERR_clear_error();
    const Attempt attempt = tls_outcome(SSL_do_handshake(tls));
    if (attempt.needs == Attempt::Needs::nothing) break;
    // Every handshake wants more than the peer can have sent unasked, so this is always reached.
    if (attempt.needs == Attempt::Needs::input && early != nullptr) {
      if (SSL_set_rfd(tls, socket_.fd()) != 1) throw std::bad_alloc();
      early = nullptr;
    }
    co_await wait_for(attempt.needs);
  }
  if (SSL_is_init_finished(tls) != 1) fail("closed the connection during the TLS handshake");
  timeout_ = usual;
}

bool Stream::is_quiet() const {
  return input_.empty() && !(session_ && SSL_has_pending(session_.get()) == 1) &&
         !base::readable(socket_.fd());
}

bool Stream::has_hung_up() const {
  pollfd state{.fd = socket_.fd(), .events = POLLRDHUP};
  return ::poll(&state, 1, 0) == 1;
}

void Stream::fail_with_errno() const {
  fail(std::string("broke the connection: ") + std::strerror(errno));
}

Stream::Attempt Stream::try_read() {
  static std::array<char, 64 << 10> scratch;
  if (session_) ERR_clear_error();
  const Attempt attempt = session_ ? tls_outcome(SSL_read(session_.get(), scratch.data(), scratch.size()))
                                   : plain_outcome(::recv(socket_.fd(), scratch.data(), scratch.size(), 0),
                                                   Attempt::Needs::input);
  input_.append(scratch.data(), attempt.count);
  if (attempt.count > 0) peer_spoke_last_ = true;
  return attempt;
}

Stream::Attempt Stream::try_write(std::string_view bytes, bool last) {
  peer_spoke_last_ = false;
  if (!session_) {
    // Held back, the last bytes travel in one packet with the end of the stream.
    const int flags = MSG_NOSIGNAL | (last ? MSG_MORE : 0);
    return plain_outcome(::send(socket_.fd(), bytes.data(), bytes.size(), flags), Attempt::Needs::room);
  }
  ERR_clear_error();
  return tls_outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

Stream::Attempt Stream::plain_outcome(ssize_t result, Attempt::Needs blocked) const {
  if (result >= 0) return {.count = static_cast<std::size_t>(result)};
  if (errno != EAGAIN) fail_with_errno();
  return {blocked};
}

Stream::Attempt Stream::tls_outcome(int result) const {
  if (result > 0) return {.count = static_cast<std::size_t>(result)};
  switch (SSL_get_error(session_.get(), result)) {
    case SSL_ERROR_WANT_READ:
      return {Attempt::Needs::input};
    case SSL_ERROR_WANT_WRITE:
      return {Attempt::Needs::room};
    case SSL_ERROR_ZERO_RETURN:
      return {};
    case SSL_ERROR_SYSCALL:
      fail_with_errno();
    default:
      break;
  }
  if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    throw UntrustedCertificate(X509_verify_cert_error_string(verdict));
  }
  const char* reason = ERR_reason_error_string(ERR_get_error());
  fail(std::string("failed at TLS: ") + (reason != nullptr ? reason : "no reason given"));
}

Task<> Stream::wait_for(Attempt::Needs needs) {
  // A peer with Nagle's algorithm holds the rest of its message until the start is acknowledged, which
  // the kernel would put off for 40 ms in the hope of a reply. TLS has messages that reads don't show.
  const int on = 1;
  if (needs == Attempt::Needs::input && (peer_spoke_last_ || session_)) {
    ::setsockopt(socket_.fd(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }
  Event ready = needs == Attempt::Needs::input ? socket_.readable(timeout_) : socket_.writable(timeout_);
  const bool in_time = co_await ready;
  if (!in_time) fail("was silent for too long");
}

}  // namespace bulkhead::proxy
