#pragma once

#include <memory>
#include <string>

#include "base/json_fwd.h"
#include "base/system.h"
#include "credentials/broker.h"
#include "credentials/logins/login_secret.h"
#include "policy/model.h"

namespace bulkhead::credentials {

class Keeper;
class LoginKeeper;

// Throws policy::UsageError unless a run could get a key with these settings. Mints nothing.
void check_model_settings(const policy::ModelSettings& model);

// The variable of bulkhead's own that holds the key, or in which --revoke-cmd gets it, or that holds the
// minting service's management key. Empty for a run with no model, and for a login unless
// --key-env names one.
std::string key_variable(const policy::ModelSettings& model);

inline constexpr const char* kKeyHistoryName = "credential.jsonl";

// What a history file says of the keys that a run minted: {"minted", "revoked", "events"}, with an "error"
// member while one of them is not known to be revoked. A missing file has no events.
base::Json credential_history(const base::Path& history);
// What the operator must be told of such a history: nothing, unless a key may be alive.
base::Strings key_warnings(const base::Json& history);

// The real key and the zone's token for one run, in the controller's process.
class Credential {
 public:
  // Reads or mints the key; throws policy::Halt if minting fails. A minted key is revoked however this
  // process ends, and both are recorded in `history`, unless that is empty.
  Credential(const policy::ModelSettings& model, const policy::BudgetPolicy& budget,
             const base::Path& history = {}, const std::string& egress_proxy = "");
  ~Credential();

  BrokerConfig broker_config(const base::Path& ledger) const;
  // With --login: its secret, and the channel on which the proxy has it renewed, or -1.
  const LoginSecret& login() const { return login_; }
  int login_channel() const;
  // The token, under the names that the provider's clients read.
  base::Environment zone_environment() const;
  // Revokes a minted key, and returns the credential's history for the receipt. It has an "error" member
  // when revocation failed, now or earlier in the run.
  base::Json close();

 private:
  BrokerConfig config_;
  std::unique_ptr<Keeper> keeper_;
  LoginSecret login_;
  std::unique_ptr<LoginKeeper> login_keeper_;
};

}  // namespace bulkhead::credentials
