#include "base/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace bulkhead::base {
namespace {

using Length = std::uint32_t;

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Channel::kMaxFds * sizeof(int))> space{};
};

void adopt_descriptors(msghdr& header, std::vector<Fd>& fds) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
      fds.emplace_back(fd);
    }
  }
}

// False when the peer closed first.
bool receive_exactly(int socket, void* into, std::size_t size, std::vector<Fd>& fds) {
  for (std::size_t done = 0; done < size;) {
    Control control;
    iovec rest{static_cast<char*>(into) + done, size - done};
    msghdr header{.msg_iov = &rest,
                  .msg_iovlen = 1,
                  .msg_control = control.space.data(),
                  .msg_controllen = control.space.size()};
    const ssize_t count = checked("receive a message", [&] {
      const ssize_t result = ::recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
      return result == -1 && errno == ECONNRESET ? 0 : result;
    });
    if (count == 0) return false;
    adopt_descriptors(header, fds);
    if ((header.msg_flags & MSG_CTRUNC) != 0) throw std::length_error("a message lost its descriptors");
    done += count;
  }
  return true;
}

}  // namespace

std::pair<Channel, Channel> Channel::pair() {
  std::array<int, 2> ends{};
  checked("create a channel",
          [&] { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()); });
  return {Channel(Fd(ends[0])), Channel(Fd(ends[1]))};
}

void Channel::send(std::string_view bytes, std::span<const int> fds) const {
  if (fds.size() > kMaxFds || bytes.size() > UINT32_MAX) throw std::length_error("a message is too large");
  const auto length = static_cast<Length>(bytes.size());
  std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
  frame += bytes;

  Control control;
  iovec rest{frame.data(), frame.size()};
  msghdr header{.msg_iov = &rest, .msg_iovlen = 1};
  if (!fds.empty()) {
    header.msg_control = control.space.data();
    header.msg_controllen = CMSG_SPACE(fds.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(fds.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  while (rest.iov_len > 0) {
    const auto sent = checked("send a message", [&] { return ::sendmsg(fd(), &header, MSG_NOSIGNAL); });
    rest = {static_cast<char*>(rest.iov_base) + sent, rest.iov_len - sent};
    header.msg_control = nullptr;
    header.msg_controllen = 0;
  }
}

std::optional<Channel::Message> Channel::receive(std::size_t limit) const {
  Message message;
  Length length = 0;
  if (!receive_exactly(fd(), &length, sizeof length, message.fds)) return std::nullopt;
  if (length > limit) throw std::length_error("a message is too large");
  message.bytes.resize(length);
  if (!receive_exactly(fd(), message.bytes.data(), length, message.fds)) return std::nullopt;
  return message;
}

}  // namespace bulkhead::base
