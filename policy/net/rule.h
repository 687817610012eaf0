#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/net/host.h"

// The grants that an operator writes. Every parser here throws UsageError, saying what is expected.
namespace bulkhead::policy {

// As much of a request as a rule looks at.
struct RequestShape {
  std::string_view method;
  std::string_view path;  // as it was sent, without the query
  bool has_body = false;
  bool hides_method = false;  // a protocol upgrade, or a header that overrides the method
};

// One entry of an allowlist.
struct Rule {
  Endpoint endpoint;
  bool subdomains = false;  // in place of the host itself
  base::Strings methods;    // empty: any
  std::string path;         // a prefix of whole segments, with no final slash; empty: any

  // [METHOD,... ]HOST[:PORT][/PATH], where HOST may start with "*."
  static Rule parse(std::string_view text);
  // HOST:PORT
  static Rule parse_tunnel(std::string_view text);

  bool covers(const Host& host) const;
  bool covers(const Endpoint& other) const { return other.port == endpoint.port && covers(other.host); }
  bool admits(const RequestShape& request) const;
};

// NAME=ADDRESS: where a name is, whatever DNS says and even if the address is private.
struct Pin {
  Host host;
  Address address;

  static Pin parse(std::string_view text);
};

// NAME@HOST: a variable whose value may be sent to one host.
struct SecretGrant {
  std::string variable;
  Host host;
  std::uint16_t port = 0;  // 0: any that is allowed

  static SecretGrant parse(std::string_view text);
  bool covers(const Endpoint& endpoint) const {
    return endpoint.host == host && (port == 0 || port == endpoint.port);
  }
};

// http://[USER:PASSWORD@]HOST[:PORT]
Url parse_upstream_proxy(std::string_view text);

}  // namespace bulkhead::policy
