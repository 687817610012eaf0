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

EgressPolicy::EgressPolicy(const EgressPlan& plan, Grant grant, bool borrows)
    : grant_(grant),
      pins_(parse_grants("--egress-resolve", plan.settings.resolve, Pin::parse)),
      redirect_anywhere_(plan.registries.redirect_anywhere),
      model_(Url::parse(plan.model_origin)),
      model_upstream_(Url::parse(plan.model_upstream)) {
  if (!plan.model_origin.empty() && !(model_ && model_upstream_)) {
    throw UsageError("--model-endpoint: expected an http or https URL");
  }
  const PlannedRegistries& planned = plan.registries;
  for (const Registry& one : grant == Grant::setup ? planned.setup : planned.allowed)
    registries_.emplace_back(one);
  if (borrows) {
    for (const Registry& one : planned.lent) registries_.emplace_back(one);
  }
  if (grant == Grant::setup) {
    rules_ = parse_grants("--setup-allow", plan.settings.setup_allow, Rule::parse);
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
  const auto is_there = [&](const RegistryRule& rule) { return rule.asked().endpoint.host == host; };
  if (std::ranges::any_of(registries_, is_there)) return std::nullopt;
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
  if (any_rule_covers(rules_, endpoint) || is_registry(endpoint))
    return make_route(Route::Kind::inspected, endpoint);
  return not_listed(check_name(endpoint.host) ? "host" : "port", endpoint.text(kHttpsPort));
}

std::optional<Denial> EgressPolicy::check_request(const Route& route, const RequestShape& request) const {
  const auto admits = [&](const Rule& rule) { return rule.covers(route.endpoint()) && rule.admits(request); };
  if (route.kind() != Route::Kind::inspected || std::ranges::any_of(rules_, admits)) return std::nullopt;
  Denial denial = not_listed("method or path", route.endpoint().text(kHttpsPort));
  if (is_registry(route.endpoint())) denial.reason = "a preset admits only its registry's own downloads";
  return denial;
}

std::optional<Download> EgressPolicy::download(const Endpoint& endpoint, const RequestShape& request,
                                               std::string_view target) const {
  if ((request.method != "GET" && request.method != "HEAD") || request.has_body || request.hides_method)
    return std::nullopt;
  // One host may have several registries, each with its own login: the nearest one is meant.
  std::optional<Download> nearest;
  std::size_t nearness = 0;
  for (const RegistryRule& rule : registries_) {
    if (rule.asked().endpoint != endpoint) continue;
    const std::string& folder = rule.asked().target;
    const std::size_t shared = std::ranges::mismatch(folder, target).in1 - folder.begin();
    const std::size_t rank = shared + (shared == folder.size() ? target.size() : 0);
    if (rank <= nearness) continue;
    if (auto admitted = rule.admit(target)) {
      nearest = std::move(admitted);
      nearness = rank;
    }
  }
  return nearest;
}

std::variant<Route, Denial> EgressPolicy::route_redirect(const Endpoint& endpoint) const {
  if (is_model_host(endpoint.host)) return model_only();
  auto verdict = route(endpoint);
  const bool is_models = model_upstream_ && endpoint == model_upstream_->endpoint;
  if (std::holds_alternative<Route>(verdict) || is_models || !redirect_anywhere_) return verdict;
  return make_route(Route::Kind::inspected, endpoint);
}

bool EgressPolicy::is_registry(const Endpoint& endpoint) const {
  return std::ranges::any_of(registries_,
                             [&](const RegistryRule& rule) { return rule.asked().endpoint == endpoint; });
}

std::set<std::uint16_t> EgressPolicy::ports() const {
  std::set<std::uint16_t> ports;
  for (const Rule& rule : rules_) ports.insert(rule.endpoint.port);
  for (const Rule& rule : tunnels_) ports.insert(rule.endpoint.port);
  for (const RegistryRule& rule : registries_) ports.insert(rule.asked().endpoint.port);
  if (model_ && grant_ == Grant::agent) ports.insert(model_->endpoint.port);
  return ports;
}

Route EgressPolicy::make_route(Route::Kind kind, const Endpoint& endpoint) const {
  Route route(kind, endpoint);
  for (const Pin& pin : pins_) {
    if (pin.host == endpoint.host) route.pinned_.push_back(pin.address);
  }
  const bool is_own_model = kind == Route::Kind::model && endpoint != model_->endpoint;
  route.may_be_private_ = is_own_model || std::ranges::any_of(registries_, [&](const RegistryRule& rule) {
                            return rule.is_own() && rule.source().endpoint == endpoint;
                          });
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
