#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "policy/settings.h"
#include "runner/egress/gateway.h"
#include "runner/record/records.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

GatewayOptions gateway_options(const policy::RunSettings& settings, const policy::ModelSettings& model,
                               const RunDir& run);

// A session's gateway. One gateway holds one provider's key, so a step for another provider, such as the
// judge's, replaces it. They share the run's log and ledger, and so its budget.
class Uplink {
 public:
  // Told of each gateway, and of null just before it goes.
  using Watcher = std::function<void(const Gateway*)>;

  Uplink(policy::RunSettings settings, RunDir run, Watcher watcher = {}, bool amendable = false);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink();

  // For that model or, given null, the run's own.
  Gateway& gateway(const policy::ModelSettings* model = nullptr);
  // Gives this and every later gateway the hosts and the budget of `settings`: see Gateway::amend. It is the
  // one method that another thread may call.
  base::Strings amend(const policy::RunSettings& settings, const std::function<void()>& record);
  // Readable once the proxy has stopped by itself.
  int stopped_fd() const { return stopped_.get(); }
  // Returns a record of the halt with the members that the proxy's side supplies.
  records::Halted close();

 private:
  void close_gateway();

  std::mutex mutex_;
  policy::RunSettings settings_;
  RunDir run_;
  Watcher watcher_;
  bool amendable_;
  base::AnyReadable stopped_;
  const policy::ModelSettings* model_ = nullptr;
  std::optional<Gateway> gateway_;
  records::Halted closed_;
};

records::Cost cost_of(const credentials::Spend& spend);

}  // namespace bulkhead::runner
