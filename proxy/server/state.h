#pragma once

#include <optional>

#include "credentials/broker.h"
#include "proxy/audit/audit_log.h"
#include "proxy/control/messages.h"
#include "proxy/io/tls.h"
#include "proxy/server/login.h"
#include "proxy/server/secrets.h"
#include "proxy/server/stub_dns.h"
#include "proxy/server/upstreams.h"

namespace bulkhead::proxy {

// What lasts as long as the proxy.
struct RunState {
  // Opens all the files that the proxy will write.
  RunState(const Config& config, base::Fd trusted_roots, base::Fd login_keeper);
  // Takes the grants and the budget alone. Steps that are being served go by them from their next request.
  void amend(const Config& config);

  // By the grant, and whether the step borrows set-up's registries.
  std::map<std::pair<policy::Grant, bool>, policy::EgressPolicy> policies;
  std::optional<policy::Url> parent;  // the operator's proxy
  Secrets secrets;
  std::vector<RegistryLogin> registry_logins;
  base::Strings unlogged;
  AuditLog log;
  std::optional<credentials::Broker> broker;
  std::optional<Login> login;
  std::optional<Authority> authority;
  Verifier verifier;
};

// What one step's connections share.
struct StepState {
  StepState(RunState& run, const StepStart& start, bool lends_secrets);

  RunState& run;
  bool lends_secrets;
  const policy::EgressPolicy& policy;
  StubDns dns;
  Upstreams upstreams;
  std::size_t held_model_bytes = 0;
  Signal model_call_ended;
};

}  // namespace bulkhead::proxy
