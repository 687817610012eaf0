#pragma once

#include <memory>
#include <string>

#include "base/json_fwd.h"
#include "base/system.h"
#include "credentials/broker.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// Throws policy::UsageError or policy::Halt unless a run could get a key with these settings. Mints nothing.
void check_model_settings(const policy::ModelSettings& model);

// The real key and the zone's token for one run, in the controller's process.
class Credential {
 public:
  // Reads or mints the key. A minted one is revoked however this process ends.
  Credential(const policy::ModelSettings& model, const policy::BudgetPolicy& budget);
  ~Credential();

  BrokerConfig broker_config(const base::Path& ledger) const;
  // The token, under the names that the provider's clients read.
  base::Environment zone_environment() const;
  // Revokes a minted key, and returns the credential's history for the receipt. It has an "error" member
  // when revocation failed.
  base::Json close();
};

}  // namespace bulkhead::credentials
