#include "proxy/server/state.h"

namespace bulkhead::proxy {

RunState::RunState(const Config& config, base::Fd trusted_roots, base::Fd login_keeper)
    : secrets(config.secrets),
      registry_logins(config.registry_logins),
      unlogged(config.unlogged),
      log(config.run_dir),
      verifier(std::move(trusted_roots)) {
  for (const auto grant : {policy::Grant::setup, policy::Grant::hosts, policy::Grant::agent}) {
    for (const bool borrows : {false, true}) {
      const auto made = policies.try_emplace({grant, borrows}, config.plan, grant, borrows).first;
      if (!authority && !made->second.ports().empty()) authority.emplace();
    }
  }
  const std::string& parent_url = config.plan.settings.upstream_proxy;
  if (!parent_url.empty()) parent = policy::parse_upstream_proxy(parent_url);
  if (!config.broker) return;
  broker.emplace(*config.broker);
  if (!config.broker->model.login.empty())
    login.emplace(config.broker->model, config.login, std::move(login_keeper));
}

StepState::StepState(RunState& run, const StepStart& start, bool lends_secrets)
    : run(run),
      lends_secrets(lends_secrets),
      policy(run.policies.at({start.grant, start.borrows})),
      dns(policy, run.log),
      upstreams(run.verifier, run.parent, start.own_addresses) {}

}  // namespace bulkhead::proxy
