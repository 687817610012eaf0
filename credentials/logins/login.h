#pragma once

#include <string>
#include <string_view>

#include "credentials/logins/login_secret.h"
#include "policy/model.h"

// What the rest of bulkhead asks about --login. Each function also takes settings that have none.
namespace bulkhead::credentials {

struct VettedRequest;

// Throws policy::UsageError for settings that contradict each other or lack a part. Reads no credential.
void check_login_settings(const policy::ModelSettings& model);
// The platform's own URL; empty with no login.
std::string login_url(const policy::ModelSettings& model);

// Whether bulkhead-keeper fetches the secret and renews it. Otherwise it is in variables.
bool login_is_renewed(const policy::ModelSettings& model);
// Those of bulkhead's own that may hold a part of the secret.
base::Strings login_variables(const policy::ModelSettings& model);
// For a login that is not renewed. Throws policy::UsageError.
LoginSecret login_from_variables(const policy::ModelSettings& model);

// Throws Unacceptable for a call that the platform can't take.
void vet_for_login(const policy::ModelSettings& model, const VettedRequest& request);
// If not, a call can be held only to the most that its model ever writes.
bool takes_output_limit(const policy::ModelSettings& model);
// What the platform charges for that model, as a multiple of the provider's list price.
double login_markup(const policy::ModelSettings& model, std::string_view name);

}  // namespace bulkhead::credentials
