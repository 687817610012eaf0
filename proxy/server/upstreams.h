#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "policy/net/egress_policy.h"
#include "proxy/io/stream.h"
#include "proxy/wire/http.h"

namespace bulkhead::proxy {

// What a connection to a server will carry.
enum class Carriage { http, https, opaque };

struct Upstream {
  std::unique_ptr<Stream> stream;
  bool reused = false;
  bool ends_at_parent = false;  // the operator's proxy will read the requests, and wants whole URLs
};

// One step's connections to servers: the only code that resolves a name or dials an address.
class Upstreams {
 public:
  Upstreams(Verifier& verifier, const std::optional<policy::Url>& parent, const base::Strings& own_addresses);

  // Resolves, vets, and dials the very address that was vetted. Throws PeerError.
  Task<std::variant<Upstream, policy::Denial>> dial(const policy::Route& route, Carriage carriage);

  // An idle connection, if there is one.
  std::optional<Upstream> reuse(const policy::Route& route, Carriage carriage);
  void keep(const policy::Route& route, Carriage carriage, Upstream upstream);

  // Makes a request fit for the operator's proxy.
  void address_to_parent(RequestHead& request) const;

 private:
  using Clock = std::chrono::steady_clock;
  using Addresses = std::vector<policy::Address>;

  struct Idle {
    policy::Endpoint endpoint;
    Carriage carriage;
    Clock::time_point expiry;
    Upstream upstream;
    bool known_public;
  };
  struct Resolved {
    Addresses addresses;
    Clock::time_point expiry;
  };

  Task<Addresses> resolve(const policy::Host& host);
  bool goes_through_parent(const policy::Route& route, const Addresses& addresses) const;
  Task<Upstream> dial_parent(const policy::Route& route, Carriage carriage);

  Verifier& verifier_;
  const std::optional<policy::Url>& parent_;
  Addresses own_addresses_;
  std::map<policy::Host, Resolved> resolved_;
  std::vector<Idle> idle_;  // oldest first
};

}  // namespace bulkhead::proxy
