#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "policy/net/address.h"
#include "proxy/io/loop.h"
#include "proxy/io/tls.h"
#include "proxy/limits.h"

namespace bulkhead::proxy {

enum class Side { zone, server };

// One peer failed or broke the protocol. It costs that connection; any other exception stops the proxy.
class PeerError : public std::runtime_error {
 public:
  PeerError(Side side, const std::string& what)
      : std::runtime_error((side == Side::zone ? "the client " : "the server ") + what), side_(side) {}
  Side side() const { return side_; }

 private:
  Side side_;
};

// The peer did what it would do again: unlike a broken connection, this does not pass with time.
class LastingFault : public PeerError {
 public:
  using PeerError::PeerError;
};

class UntrustedCertificate : public LastingFault {
 public:
  explicit UntrustedCertificate(const std::string& why)
      : LastingFault(Side::server, "has an untrusted certificate (" + why + ")") {}
};

// A TCP connection, in the clear or under TLS. One task may read while another writes. Failures are
// thrown as PeerError.
class Stream {
 public:
  // The socket must be non-blocking.
  Stream(base::Fd socket, Side side);

  static Task<std::unique_ptr<Stream>> dial(policy::Address address, std::uint16_t port);

  // Adds at least one byte to the input; false once the peer has finished sending.
  Task<bool> read();
  std::string_view input() const { return input_; }
  void consume(std::size_t count) { input_.erase(0, count); }

  // After the `last` bytes, the peer sees the stream end. The bytes must outlive the task.
  Task<> write(std::string_view bytes, bool last = false);
  // Makes waiting and later reads and writes end at once.
  void abort();

  // Unconsumed input is the start of the handshake.
  Task<> start_tls(Owned<SSL> session);
  bool is_tls() const { return session_ != nullptr; }

  // Whether the peer is still there and has sent nothing.
  bool is_quiet() const;
  bool has_hung_up() const;
  // The longest that one wait for the peer may take.
  void set_timeout(Timeout timeout) { timeout_ = timeout; }
  Side side() const { return side_; }
  Socket& socket() { return socket_; }

  [[noreturn]] void fail(const std::string& what) const { throw PeerError(side_, what); }
  [[noreturn]] void fail_for_good(const std::string& what) const { throw LastingFault(side_, what); }
  [[noreturn]] void fail_with_errno() const;

 private:
  // The outcome of one attempt that does not block.
  struct Attempt {
    enum class Needs { nothing, input, room };
    Needs needs = Needs::nothing;
    std::size_t count = 0;
  };

  Attempt try_read();
  Attempt try_write(std::string_view bytes, bool last);
  Attempt plain_outcome(ssize_t result, Attempt::Needs blocked) const;
  Attempt tls_outcome(int result) const;
  Task<> wait_for(Attempt::Needs needs);

  Socket socket_;
  Side side_;
  Owned<SSL> session_;
  Timeout timeout_ = kSilenceTimeout;
  std::string input_;
  unsigned reads_ = 0;
  bool peer_spoke_last_ = false;
};

}  // namespace bulkhead::proxy
