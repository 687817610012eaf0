#include "policy/net/address.h"

#include <arpa/inet.h>

#include <algorithm>

namespace bulkhead::policy {
namespace {

constexpr std::string_view kMappedPrefix{"\0\0\0\0\0\0\0\0\0\0\xff\xff", 12};

// No range below needs more than the first 32 bits.
struct Range {
  std::uint32_t start;
  int bits;

  bool holds(std::string_view address) const {
    std::uint32_t first = 0;
    for (const char byte : address.substr(0, 4)) first = first << 8 | static_cast<std::uint8_t>(byte);
    return (first ^ start) >> (32 - bits) == 0;
  }
};

constexpr std::array kSpecialV4{
    Range{0x00000000, 8},   // this network
    Range{0x0a000000, 8},   // private
    Range{0x64400000, 10},  // carrier-grade NAT, overlay networks
    Range{0x7f000000, 8},   // loopback
    Range{0xa83f8110, 32},  // Azure's host agent
    Range{0xa9fe0000, 16},  // link-local, cloud metadata
    Range{0xac100000, 12},  // private
    Range{0xc0000000, 24},  // protocol assignments
    Range{0xc0000200, 24},  // documentation
    Range{0xc0586300, 24},  // 6to4 relays
    Range{0xc0a80000, 16},  // private
    Range{0xc6120000, 15},  // benchmarks
    Range{0xc6336400, 24},  // documentation
    Range{0xcb007100, 24},  // documentation
    Range{0xe0000000, 3},   // multicast, reserved, broadcast
};

constexpr Range kGlobalV6{0x20000000, 3};
constexpr std::array kSpecialV6{
    Range{0x20010000, 23},  // protocol assignments, Teredo
    Range{0x20010db8, 32},  // documentation
    Range{0x20020000, 16},  // 6to4
    Range{0x3fff0000, 20},  // documentation
};
constexpr std::string_view kNat64Prefix{"\0\x64\xff\x9b\0\0\0\0\0\0\0\0", 12};

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const bool v6 = text.find(':') != std::string_view::npos;
  std::array<char, 16> raw{};
  if (::inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), raw.data()) != 1) return std::nullopt;
  return from_bytes({raw.data(), v6 ? 16U : 4U});
}

Address Address::from_bytes(std::string_view bytes) {
  Address address;
  std::ranges::copy(kMappedPrefix, address.bytes_.begin());
  std::ranges::copy_backward(bytes.substr(0, 16), address.bytes_.end());
  return address;
}

bool Address::is_v4() const {
  return std::string_view(bytes_.data(), bytes_.size()).starts_with(kMappedPrefix);
}

std::string_view Address::bytes() const {
  return std::string_view(bytes_.data(), bytes_.size()).substr(is_v4() ? kMappedPrefix.size() : 0);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes().data(), text.data(), text.size());
}

bool Address::is_loopback() const {
  return is_v4() ? bytes().front() == 127 : *this == parse("::1");
}

bool Address::is_public() const {
  const auto holds = [raw = bytes()](const Range& range) { return range.holds(raw); };
  if (is_v4()) return std::ranges::none_of(kSpecialV4, holds);
  if (bytes().starts_with(kNat64Prefix)) return from_bytes(bytes().substr(kNat64Prefix.size())).is_public();
  return holds(kGlobalV6) && std::ranges::none_of(kSpecialV6, holds);
}

}  // namespace bulkhead::policy
