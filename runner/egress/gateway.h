#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json_fwd.h"
#include "credentials/broker.h"
#include "policy/egress.h"
#include "policy/host/host_policy.h"
#include "policy/model.h"
#include "proxy/audit/audit_log.h"
#include "runner/record/mask.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

using Grant = policy::Grant;
using RefusedHost = proxy::RefusedHost;

struct Traffic {
  credentials::Spend spend;          // of the whole run, across resumes
  std::vector<RefusedHost> refused;  // likewise; bounded
};

struct StepTraffic {
  credentials::TurnReport turn;
  std::uint64_t refusals = 0;  // attempts to go beyond the grants
  // Allowed requests and tunnels that met a fault which may pass: 408, 429 or 5xx, a failed look-up, a
  // connection that was refused, reset or never answered, or a body that was cut short.
  std::uint64_t upstream_failures = 0;
};

struct GatewayOptions {
  policy::EgressSettings egress;
  policy::ModelSettings model;
  policy::BudgetPolicy budget;
  // Holds proxy.jsonl and the spend ledger, which are continued if they exist. When empty, nothing is kept.
  base::Path run_dir;
  base::Strings unlogged;  // values that are overwritten where a request's path is logged
  bool amendable = false;  // zones are made ready for hosts that Gateway::amend may grant
};

// What the host's administrator holds a gateway to.
struct HostTerms {
  std::optional<policy::HostCeilings> hosts;
  base::Strings prices;    // which win over the operator's
  base::Path daily_spend;  // empty where the day's spend is not counted
  double daily_usd = 0;
};

// Throws policy::UsageError or policy::Halt for options that no run could start with. Starts nothing.
void check_gateway_options(const GatewayOptions& options);
// The part of that which needs no key or secret.
void check_egress_grants(const GatewayOptions& options);

// The variables of bulkhead's own that hold a key or a secret, which no zone may be given.
base::Strings secret_variables(const policy::EgressSettings& egress, const policy::ModelSettings& model);

// The controller's end of the proxy: its confined process, and the run's credential.
class Gateway {
 public:
  Gateway(const GatewayOptions& options, const HostTerms& terms);
  ~Gateway();

  // Gives the step its way out: variables, the run's CA, and sockets for the proxy to serve.
  void connect(zones::Step& step, Grant grant, int iteration);
  // Once the step's zone is dead: ends its connections, and waits until all are settled and logged.
  // Throws policy::Halt if the proxy has stopped.
  StepTraffic disconnect();
  // Replaces the budget, and the grants with wider ones, for a step under way too. Any thread may call it.
  // It either throws for what can't take effect, or calls `record` just before the change does. Returns a
  // sentence for each part that holds only from the next step.
  base::Strings amend(const policy::EgressSettings& egress, const policy::BudgetPolicy& budget,
                      const std::function<void()>& record);
  // `take` is called on another thread, and the proxy waits for it. An empty one ends that.
  void pass_tool_calls_to(credentials::ToolCallTaker take);
  // The model's key, which may have been minted just now, and the run's token.
  std::vector<Mask::Value> values_to_mask() const;
  // The latest figures, without waiting for a busy proxy; after close(), the final ones. Any thread may ask.
  Traffic traffic() const;
  // Where the presets lead, as text that holds no secret and changes when they do.
  std::string registries() const;
  // Readable once the proxy has stopped.
  int stopped_fd() const;
  // Stops the proxy, syncs its log and revokes the credential. Returns, for the receipt,
  // {"credential": ..., "layers": [the proxy's own confinement]}.
  base::Json close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bulkhead::runner
