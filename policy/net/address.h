#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::policy {

// An IP address. An IPv4-mapped IPv6 address is the same value as its IPv4 address.
class Address {
 public:
  // Four decimal numbers, or IPv6 without brackets or a scope.
  static std::optional<Address> parse(std::string_view text);
  // Four or sixteen bytes, in network order.
  static Address from_bytes(std::string_view bytes);

  bool is_v4() const;
  std::string_view bytes() const;
  std::string text() const;

  bool is_loopback() const;
  // Whether it is an ordinary address on the Internet, and no disguise for one that isn't.
  bool is_public() const;

  auto operator<=>(const Address&) const = default;

 private:
  std::array<char, 16> bytes_{};
};

}  // namespace bulkhead::policy
