#include "policy/net/egress_policy.h"

#include <algorithm>

#include "policy/halt.h"

namespace bulkhead::policy {
namespace {

template <typename Value>
std::vector<Value> parse_grants(const std::string& flag, const base::Strings& texts,
                                Value (*parse)(std::string_view)) {
  std::vector<Value> values;
  for (const std::string& text : texts) {
    try {
      values.push_back(parse(text));
    } catch (const UsageError& error) {
      throw UsageError(flag + " " + base::shell_quote(text) + ": " + error.what());
    }
  }
  return values;
}

bool any_rule_covers(const std::vector<Rule>& rules, const auto& place) {
  return std::ranges::any_of(rules, [&](const Rule& rule) { return rule.covers(place); });
}

Denial model_only() {
  return {"the model's host serves only the agent's metered calls"};
}

}  // namespace

std::optional<Denial> Route::vet(const Address& address, std::span<const Address> own) const {
  if (may_be_private_ || std::ranges::find(pinned_, address) != pinned_.end()) return std::nullopt;
  if (address.is_public() && std::ranges::find(own, address) == own.end()) return std::nullopt;
  return Denial{"its address is private or this host's own",
                "--egress-resolve " + base::shell_quote(endpoint_.host.text() + "=" + address.text())};
}

EgressPolicy::EgressPolicy(const EgressPlan& plan, Grant grant)
    : grant_(grant),
      pins_(parse_grants("--egress-resolve", plan.settings.resolve, Pin::parse)),
      model_(Url::parse(plan.model_origin)),
      model_upstream_(Url::parse(plan.model_upstream)) {
  if (!plan.model_origin.empty() && !(model_ && model_upstream_)) {
    throw UsageError("--model-endpoint: expected an http or https URL");
  }
  if (grant == Grant::setup) {
    rules_ = parse_grants("--setup-allow", plan.settings.setup_allow, Rule::parse);
    for (Rule& mirror : parse_grants("a registry", plan.mirrors, Rule::parse_tunnel)) {
      mirrors_.push_back(std::move(mirror.endpoint));
    }
    return;
  }
  rules_ = parse_grants("--egress-allow", plan.settings.allow, Rule::parse);
  tunnels_ = parse_grants("--egress-tunnel", plan.settings.tunnel, Rule::parse_tunnel);
  if (model_ && (any_rule_covers(tunnels_, model_->endpoint.host) ||
                 any_rule_covers(tunnels_, model_upstream_->endpoint))) {
    throw UsageError(
        "--egress-tunnel covers the model's host, whose calls must be metered; remove that tunnel");
  }
}

std::optional<Denial> EgressPolicy::check_name(const Host& host) const {
  if (is_model_host(host)) return grant_ == Grant::agent ? std::nullopt : std::optional(model_only());
  if (any_rule_covers(rules_, host) || any_rule_covers(tunnels_, host)) return std::nullopt;
  return not_listed("host", host.text());
}

std::variant<Route, Denial> EgressPolicy::route(const Endpoint& endpoint) const {
  if (is_model_host(endpoint.host)) {
    if (grant_ != Grant::agent || endpoint != model_->endpoint) return model_only();
    return make_route(Route::Kind::model, model_upstream_->endpoint);
  }
  // By its own name the model's server would be unmetered, and might be met on a connection that was kept
  // from a call, whose private address no rule grants.
  if (grant_ != Grant::setup && model_upstream_ && endpoint == model_upstream_->endpoint) return model_only();
  if (any_rule_covers(tunnels_, endpoint)) return make_route(Route::Kind::tunnel, endpoint);
  if (any_rule_covers(rules_, endpoint)) return make_route(Route::Kind::inspected, endpoint);
  return not_listed(check_name(endpoint.host) ? "host" : "port", endpoint.text(kHttpsPort));
}

std::optional<Denial> EgressPolicy::check_request(const Route& route, const RequestShape& request) const {
  const auto admits = [&](const Rule& rule) { return rule.covers(route.endpoint()) && rule.admits(request); };
  if (route.kind() != Route::Kind::inspected || std::ranges::any_of(rules_, admits)) return std::nullopt;
  return not_listed("method or path", route.endpoint().text(kHttpsPort));
}

std::set<std::uint16_t> EgressPolicy::ports() const {
  std::set<std::uint16_t> ports;
  for (const Rule& rule : rules_) ports.insert(rule.endpoint.port);
  for (const Rule& rule : tunnels_) ports.insert(rule.endpoint.port);
  if (model_ && grant_ == Grant::agent) ports.insert(model_->endpoint.port);
  return ports;
}

Route EgressPolicy::make_route(Route::Kind kind, const Endpoint& endpoint) const {
  Route route(kind, endpoint);
  for (const Pin& pin : pins_) {
    if (pin.host == endpoint.host) route.pinned_.push_back(pin.address);
  }
  const bool is_own_model = kind == Route::Kind::model && endpoint != model_->endpoint;
  route.may_be_private_ = is_own_model || std::ranges::find(mirrors_, endpoint) != mirrors_.end();
  return route;
}

Denial EgressPolicy::not_listed(std::string_view what, const std::string& grant) const {
  const bool setup = grant_ == Grant::setup;
  return {"the " + std::string(what) + " is not on the " + (setup ? "set-up allowlist" : "allowlist"),
          (setup ? "--setup-allow " : "--egress-allow ") + base::shell_quote(grant)};
}

void check_egress_plan(const EgressPlan& plan) {
  const EgressPolicy setup(plan, Grant::setup);
  const EgressPolicy agent(plan, Grant::agent);
  // The URL may hold a password, so no message repeats it.
  try {
    if (!plan.settings.upstream_proxy.empty()) parse_upstream_proxy(plan.settings.upstream_proxy);
  } catch (const UsageError& error) {
    throw UsageError(std::string("--egress-proxy: ") + error.what());
  }
  for (const SecretGrant& secret : parse_grants("--secret", plan.settings.secrets, SecretGrant::parse)) {
    const auto is_inspected = [&](std::uint16_t port) {
      const auto verdict = agent.route({secret.host, port});
      const Route* route = std::get_if<Route>(&verdict);
      return route != nullptr && route->kind() == Route::Kind::inspected && secret.covers(route->endpoint());
    };
    if (std::ranges::none_of(agent.ports(), is_inspected)) {
      throw UsageError("--secret " + secret.variable + ": its host must be allowed with --egress-allow " +
                       secret.host.text() + ", and be neither a tunnel nor the model's host");
    }
  }
}

}  // namespace bulkhead::policy
