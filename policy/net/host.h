#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/net/address.h"

namespace bulkhead::policy {

inline constexpr std::uint16_t kHttpPort = 80;
inline constexpr std::uint16_t kHttpsPort = 443;

// A host name or address in its one spelling: lower-case ASCII, with no final dot. Whatever is compared,
// resolved, sent on or logged is this value, so no two parsers can disagree about it.
class Host {
 public:
  // Takes international names and IPv6 in brackets. Refuses other spellings of addresses, such as 0x7f.1.
  static std::optional<Host> parse(std::string_view text);
  explicit Host(const Address& address) : name_(address.text()), address_(address) {}

  const std::string& name() const { return name_; }
  const std::optional<Address>& address() const { return address_; }
  // As in a URL: IPv6 has brackets.
  std::string text() const;

  bool is_beneath(const Host& parent) const;
  // Whether strangers can register names directly beneath it, as with co.uk or github.io.
  bool is_public_suffix() const;

  bool operator==(const Host& other) const { return name_ == other.name_; }
  auto operator<=>(const Host& other) const { return name_ <=> other.name_; }

 private:
  explicit Host(std::string name) : name_(std::move(name)) {}

  std::string name_;
  std::optional<Address> address_;
};

struct Endpoint {
  Host host;
  std::uint16_t port = 0;

  // HOST[:PORT]. With a default of 0 the port is required.
  static std::optional<Endpoint> parse(std::string_view text, std::uint16_t default_port);
  // Leaves out the port when it is `implied_port`.
  std::string text(std::uint16_t implied_port = 0) const;

  auto operator<=>(const Endpoint&) const = default;
};

// An http or https URL.
struct Url {
  bool tls = false;
  std::string userinfo;  // still percent-encoded
  Endpoint endpoint;
  std::string target;  // path and query; at least "/"

  static std::optional<Url> parse(std::string_view text);
  // Without the user and password.
  std::string text() const;
};

constexpr std::uint16_t default_port(bool tls) {
  return tls ? kHttpsPort : kHttpPort;
}

// A malformed escape stays as it is.
std::string percent_decoded(std::string_view text);

}  // namespace bulkhead::policy
