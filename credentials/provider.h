#pragma once

#include <string>
#include <string_view>

#include "credentials/dialects/dialect.h"
#include "policy/model.h"
#include "policy/providers.h"

namespace bulkhead::credentials {

using policy::Provider;
using policy::provider_names;

const Dialect& dialect_of(const policy::ModelRoute& route);

// Claude Code's variable for a subscription's token.
inline constexpr std::string_view kSubscriptionVariable = "CLAUDE_CODE_OAUTH_TOKEN";

// Throws policy::UsageError, naming the known ones.
const Provider& find_provider(std::string_view name);

// For settings that point at a platform without its --login. Throws policy::UsageError.
[[noreturn]] void require_login(const std::string& login);

// Where admitted requests are sent.
struct Endpoint {
  std::string origin;
  std::string prefix;  // empty, or a path without a final slash
};

// Throws policy::UsageError for a URL that can't be one.
Endpoint find_endpoint(const policy::ModelSettings& model);

}  // namespace bulkhead::credentials
