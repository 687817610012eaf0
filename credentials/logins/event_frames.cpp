#include "credentials/logins/event_frames.h"

#include <zlib.h>

#include <array>

// A frame is its whole length, its headers' length, a checksum of those two, the headers, the payload, and a
// checksum of everything before it. Numbers are big-endian.
namespace bulkhead::credentials {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::size_t kPreludeBytes = 3 * kWordBytes;
constexpr std::size_t kLargestFrame = 25 << 20;

constexpr std::size_t kBytesType = 6;
constexpr std::size_t kStringType = 7;
// By type: true, false, four integers, bytes and strings (which state their own size), a time and a UUID.
constexpr std::array<std::size_t, 10> kValueSizes{0, 0, 1, 2, 4, 8, 0, 0, 8, 16};

std::size_t big_endian(std::string_view bytes) {
  std::size_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

bool ends_in_its_checksum(std::string_view bytes) {
  const std::size_t covered = bytes.size() - kWordBytes;
  return ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), covered) ==
         big_endian(bytes.substr(covered));
}

bool read_frame_headers(std::string_view bytes, EventFrame& frame) {
  bool whole = true;
  const auto take = [&](std::size_t size) {
    whole = whole && size <= bytes.size();
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(taken.size());
    return taken;
  };
  while (!bytes.empty()) {
    const std::string name(take(big_endian(take(1))));
    const std::size_t type = big_endian(take(1));
    if (type >= kValueSizes.size()) return false;
    const bool sized = type == kBytesType || type == kStringType;
    const std::string_view value = take(sized ? big_endian(take(2)) : kValueSizes.at(type));
    if (type == kStringType) frame.headers[name] = value;
  }
  return whole;
}

}  // namespace

std::vector<EventFrame> EventFrames::feed(std::string_view piece) {
  if (malformed_) return {};
  std::vector<EventFrame> frames;
  std::string_view unread = held_.append(piece);
  while (auto frame = take_frame(unread)) frames.push_back(std::move(*frame));
  held_.erase(0, held_.size() - unread.size());
  return frames;
}

std::optional<EventFrame> EventFrames::take_frame(std::string_view& bytes) {
  if (bytes.size() < kPreludeBytes) return std::nullopt;
  const std::size_t size = big_endian(bytes.substr(0, kWordBytes));
  const std::size_t payload_at = kPreludeBytes + big_endian(bytes.substr(kWordBytes, kWordBytes));
  malformed_ = !ends_in_its_checksum(bytes.substr(0, kPreludeBytes)) || size > kLargestFrame ||
               size < payload_at + kWordBytes;
  if (malformed_ || bytes.size() < size) return std::nullopt;

  EventFrame frame{.payload = std::string(bytes.substr(payload_at, size - payload_at - kWordBytes))};
  malformed_ = !ends_in_its_checksum(bytes.substr(0, size)) ||
               !read_frame_headers(bytes.substr(kPreludeBytes, payload_at - kPreludeBytes), frame);
  if (malformed_) return std::nullopt;
  bytes.remove_prefix(size);
  return frame;
}

}  // namespace bulkhead::credentials
