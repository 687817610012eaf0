#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"

namespace bulkhead::base {

// Whole messages, with descriptors attached, between two of bulkhead's processes. Blocking.
class Channel {
 public:
  struct Message {
    std::string bytes;
    std::vector<Fd> fds;
  };

  static constexpr std::size_t kMaxFds = 250;

  Channel() = default;
  explicit Channel(Fd stream_socket) : socket_(std::move(stream_socket)) {}
  static std::pair<Channel, Channel> pair();

  // Throws std::system_error when the peer is gone.
  void send(std::string_view bytes, std::span<const int> fds = {}) const;
  // Nothing once the peer has closed. Throws std::length_error for a message beyond `limit`.
  std::optional<Message> receive(std::size_t limit) const;

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

 private:
  Fd socket_;
};

}  // namespace bulkhead::base
