#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/net/egress_policy.h"
#include "proxy/audit/audit_log.h"
#include "proxy/io/loop.h"

namespace bulkhead::proxy {

// Answers a zone's DNS queries and forwards none. Each allowed name gets a loopback address of its own, so
// the address that a client then connects to tells the proxy which host it means.
class StubDns {
 public:
  StubDns(const policy::EgressPolicy& policy, AuditLog& log) : policy_(policy), log_(log) {}

  Task<> serve(base::Fd udp_socket);
  policy::Host host_at(const policy::Address& address) const;

 private:
  std::optional<policy::Address> answer(const std::string& name);
  void log_refusal(const std::string& name, const policy::Denial& denial);

  const policy::EgressPolicy& policy_;
  AuditLog& log_;
  std::map<policy::Host, policy::Address> addresses_;
  std::map<policy::Address, policy::Host> hosts_;
  std::set<std::string> refused_;
};

}  // namespace bulkhead::proxy
