#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace bulkhead::proxy {

// Reads big-endian fields. Past the end it gives zeros and empty text, and stays failed.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t count) {
    failed_ = failed_ || count > rest_.size();
    const std::string_view taken = failed_ ? std::string_view() : rest_.substr(0, count);
    rest_.remove_prefix(failed_ ? rest_.size() : count);
    return taken;
  }

  std::size_t number(std::size_t width) {
    std::size_t value = 0;
    for (const char byte : take(width)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  // Bytes that follow their own count.
  std::string_view counted(std::size_t width) { return take(number(width)); }

  std::size_t left() const { return rest_.size(); }
  bool failed() const { return failed_; }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

inline void append_big_endian(std::string& bytes, std::uint64_t value, int width) {
  while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
}

}  // namespace bulkhead::proxy
