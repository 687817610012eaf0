#include "proxy/server/upstreams.h"

#include <algorithm>

#include "base/crypto.h"
#include "credentials/dialects/reading.h"
#include "proxy/server/transfer.h"

namespace bulkhead::proxy {
namespace {

constexpr std::chrono::seconds kResolvedLifetime{60};
constexpr std::size_t kMaxAddressesTried = 6;

Task<std::unique_ptr<Stream>> dial_any(const std::vector<policy::Address>& addresses, std::uint16_t port) {
  if (addresses.empty()) throw PeerError(Side::server, "has a name that does not resolve");
  const std::size_t count = std::min(addresses.size(), kMaxAddressesTried);
  for (std::size_t index = 0;; ++index) {
    try {
      co_return co_await Stream::dial(addresses[index], port);
    } catch (const PeerError&) {
      if (index + 1 == count) throw;
    }
  }
}

// So that a host with a broken IPv6 route soon tries IPv4.
void try_other_family_second(std::vector<policy::Address>& addresses) {
  const auto other = std::ranges::find_if(addresses, [&](const policy::Address& address) {
    return address.is_v4() != addresses.front().is_v4();
  });
  if (other != addresses.end()) std::rotate(addresses.begin() + 1, other, other + 1);
}

void add_parent_login(const policy::Url& parent, RequestHead& request) {
  if (parent.userinfo.empty()) return;
  const char* no_password = parent.userinfo.find(':') == std::string::npos ? ":" : "";
  request.fields.emplace_back(
      "Proxy-Authorization",
      "Basic " + base::to_base64(policy::percent_decoded(parent.userinfo) + no_password));
}

}  // namespace

Upstreams::Upstreams(Verifier& verifier, const std::optional<policy::Url>& parent,
                     const base::Strings& own_addresses)
    : verifier_(verifier), parent_(parent) {
  for (const std::string& text : own_addresses)
    own_addresses_.push_back(policy::Address::parse(text).value());
}

Task<std::variant<Upstream, policy::Denial>> Upstreams::dial(const policy::Route& route, Carriage carriage) {
  Addresses found(route.pinned().begin(), route.pinned().end());
  if (found.empty()) found = co_await resolve(route.endpoint().host);

  Addresses vetted;
  std::optional<policy::Denial> denial;
  for (const policy::Address& address : found) {
    auto objection = route.vet(address, own_addresses_);
    if (!objection) vetted.push_back(address);
    if (!denial) denial = std::move(objection);
  }
  const bool chained = goes_through_parent(route, found);
  if (chained && found.empty()) denial = route.unless_public();
  // The operator's proxy resolves the name again, and may pick any of its addresses.
  if (denial && (vetted.empty() || chained)) co_return std::move(*denial);

  Upstream upstream;
  if (chained) {
    upstream = co_await dial_parent(route, carriage);
  } else {
    upstream.stream = co_await dial_any(vetted, route.endpoint().port);
  }
  if (carriage == Carriage::https)
    co_await upstream.stream->start_tls(verifier_.expect(route.endpoint().host));
  co_return std::move(upstream);
}

Task<Upstreams::Addresses> Upstreams::resolve(const policy::Host& host) {
  if (host.address()) co_return Addresses(1, *host.address());
  if (const auto known = resolved_.find(host);
      known != resolved_.end() && known->second.expiry > Clock::now()) {
    co_return known->second.addresses;
  }
  Addresses addresses = co_await look_up(host.name());
  try_other_family_second(addresses);
  if (resolved_.size() == kMaxNamesPerStep) resolved_.clear();
  // Behind the operator's proxy, outside names often don't resolve at all, and slowly.
  if (!addresses.empty() || parent_) resolved_[host] = {addresses, Clock::now() + kResolvedLifetime};
  co_return addresses;
}

bool Upstreams::goes_through_parent(const policy::Route& route, const Addresses& addresses) const {
  if (!parent_) return false;
  if (addresses.empty()) return true;
  // The operator's own model server or mirror is nearer than their proxy.
  if (route.may_be_private()) return addresses.front().is_public();
  // To a proxy on another machine, loopback is that machine.
  const policy::Host& parent = parent_->endpoint.host;
  const bool parent_is_here =
      parent.address() ? parent.address()->is_loopback() : parent.name() == "localhost";
  return parent_is_here || !addresses.front().is_loopback();
}

Task<Upstream> Upstreams::dial_parent(const policy::Route& route, Carriage carriage) {
  const Addresses addresses = co_await resolve(parent_->endpoint.host);
  Upstream upstream;
  try {
    upstream.stream = co_await dial_any(addresses, parent_->endpoint.port);
  } catch (const PeerError& error) {
    throw PeerError(Side::server, std::string("is behind --egress-proxy, where ") + error.what());
  }
  // Proxies seldom allow CONNECT to port 80, but it is the only way to name an address.
  upstream.ends_at_parent = carriage == Carriage::http && route.pinned().empty();
  if (upstream.ends_at_parent) co_return std::move(upstream);

  policy::Endpoint target = route.endpoint();
  if (!route.pinned().empty()) target.host = policy::Host(route.pinned().front());
  RequestHead request;
  request.method = "CONNECT";
  request.host = request.target = target.text();
  request.keep_alive = true;
  add_parent_login(*parent_, request);
  const std::string text = serialise(request);
  co_await upstream.stream->write(text);
  const ResponseHead response = co_await read_response(*upstream.stream, request.method);
  if (response.status / 100 != 2) {
    const std::string what = "is behind --egress-proxy, which answered " + std::to_string(response.status);
    if (credentials::is_outage(response.status)) upstream.stream->fail(what);
    upstream.stream->fail_for_good(what);
  }
  co_return std::move(upstream);
}

void Upstreams::address_to_parent(RequestHead& request) const {
  request.target = "http://" + *request.host + request.target;
  add_parent_login(*parent_, request);
}

std::optional<Upstream> Upstreams::reuse(const policy::Route& route, Carriage carriage) {
  for (auto idle = idle_.end(); idle != idle_.begin();) {
    if ((--idle)->endpoint != route.endpoint() || idle->carriage != carriage) continue;
    if (route.unless_public() && !idle->known_public) continue;
    const bool fresh = idle->expiry > Clock::now();
    Upstream upstream = std::move(idle->upstream);
    idle = idle_.erase(idle);
    // Anything that the server has said since would be taken for the next response.
    if (fresh && upstream.stream->is_quiet()) return upstream;
  }
  return std::nullopt;
}

void Upstreams::keep(const policy::Route& route, Carriage carriage, Upstream upstream) {
  if (idle_.size() == kMaxIdleUpstreams) idle_.erase(idle_.begin());
  upstream.reused = true;
  idle_.push_back({route.endpoint(), carriage, Clock::now() + kUpstreamReuseTime, std::move(upstream),
                   route.unless_public().has_value()});
}

}  // namespace bulkhead::proxy
