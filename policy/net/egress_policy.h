#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "policy/egress.h"
#include "policy/net/registry.h"
#include "policy/net/rule.h"

namespace bulkhead::policy {

// The registries that a run's presets stand for.
struct PlannedRegistries {
  std::vector<Registry> setup;
  std::vector<Registry> lent;     // those of set-up's that the agent's commands may use too
  std::vector<Registry> allowed;  // on the allowlist itself
  // Whether a registry may redirect a download to any public host, as to its CDN.
  bool redirect_anywhere = true;
};

// All that decides where a run's zones may connect.
struct EgressPlan {
  EgressSettings settings;  // without its presets
  PlannedRegistries registries;
  std::string model_origin;    // the URL that the agent calls; empty when there is no model
  std::string model_upstream;  // the URL that those calls are sent to
};

struct Denial {
  std::string reason;
  std::string remedy;  // the flag that would lift it, where one would
};

// Leave to connect to one endpoint. Only EgressPolicy makes one, and nothing is dialled without one.
class Route {
 public:
  enum class Kind { inspected, tunnel, model };

  Kind kind() const { return kind_; }
  // For the model, where its calls are sent.
  const Endpoint& endpoint() const { return endpoint_; }
  // The operator's addresses for it. When empty, the name is resolved and its addresses vetted.
  std::span<const Address> pinned() const { return pinned_; }
  // Whether the operator chose this very server, wherever it is.
  bool may_be_private() const { return may_be_private_; }

  // `own` holds this host's addresses.
  std::optional<Denial> vet(const Address& address, std::span<const Address> own) const;

 private:
  friend class EgressPolicy;
  Route(Kind kind, Endpoint endpoint) : kind_(kind), endpoint_(std::move(endpoint)) {}

  Kind kind_;
  Endpoint endpoint_;
  std::vector<Address> pinned_;
  bool may_be_private_ = false;
};

// What one step may reach. What it does not list, it denies.
class EgressPolicy {
 public:
  // Throws UsageError for a malformed or contradictory grant.
  // A step that `borrows` also has the registries that set-up lends.
  EgressPolicy(const EgressPlan& plan, Grant grant, bool borrows = false);

  // Nothing when some port of the host may be reached.
  std::optional<Denial> check_name(const Host& host) const;
  std::variant<Route, Denial> route(const Endpoint& endpoint) const;
  // Applies the method and path rules.
  std::optional<Denial> check_request(const Route& route, const RequestShape& request) const;
  // Nothing unless the request is a download from one of the registries. `target` includes the query.
  std::optional<Download> download(const Endpoint& endpoint, const RequestShape& request,
                                   std::string_view target) const;
  // For the proxy's own request to where a registry has redirected a download.
  std::variant<Route, Denial> route_redirect(const Endpoint& endpoint) const;

  std::set<std::uint16_t> ports() const;
  bool model_upstream_uses_tls() const { return model_upstream_ && model_upstream_->tls; }

 private:
  bool is_model_host(const Host& host) const { return model_ && model_->endpoint.host == host; }
  bool is_registry(const Endpoint& endpoint) const;
  Route make_route(Route::Kind kind, const Endpoint& endpoint) const;
  Denial not_listed(std::string_view what, const std::string& grant) const;

  Grant grant_;
  std::vector<Rule> rules_;
  std::vector<Rule> tunnels_;
  std::vector<Pin> pins_;
  std::vector<RegistryRule> registries_;
  bool redirect_anywhere_;
  std::optional<Url> model_;
  std::optional<Url> model_upstream_;
};

// Throws UsageError, naming the flag, unless every grant is well formed and can take effect.
void check_egress_plan(const EgressPlan& plan);

}  // namespace bulkhead::policy
