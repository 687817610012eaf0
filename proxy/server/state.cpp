#include "proxy/server/state.h"

#include <algorithm>

namespace bulkhead::proxy {

RunState::RunState(const Config& config, base::Fd trusted_roots, base::Fd login_keeper)
    : secrets(config.secrets),
      unlogged(config.unlogged),
      log(config.run_dir),
      verifier(std::move(trusted_roots)) {
  amend(config);
  const auto has_ports = [](const auto& entry) { return !entry.second.ports().empty(); };
  if (config.amendable || std::ranges::any_of(policies, has_ports)) authority.emplace();
  const std::string& parent_url = config.plan.settings.upstream_proxy;
  if (!parent_url.empty()) parent = policy::parse_upstream_proxy(parent_url);
  if (!config.broker) return;
  broker.emplace(*config.broker);
  if (!config.broker->model.login.empty())
    login.emplace(config.broker->model, config.login, std::move(login_keeper));
}

void RunState::amend(const Config& config) {
  for (const auto grant : {policy::Grant::setup, policy::Grant::hosts, policy::Grant::agent}) {
    // In place, since a step refers to its policy.
    for (const bool borrows : {false, true})
      policies.insert_or_assign({grant, borrows}, policy::EgressPolicy(config.plan, grant, borrows));
  }
  registry_logins = config.registry_logins;
  if (broker) broker->set_budget(config.broker.value().budget);
}

StepState::StepState(RunState& run, const StepStart& start, bool lends_secrets)
    : run(run),
      lends_secrets(lends_secrets),
      policy(run.policies.at({start.grant, start.borrows})),
      dns(policy, run.log),
      upstreams(run.verifier, run.parent, start.own_addresses) {}

}  // namespace bulkhead::proxy
