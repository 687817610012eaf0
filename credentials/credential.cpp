#include "credentials/credential.h"

#include <fmt/format.h>

#include "base/json.h"
#include "credentials/keeper.h"
#include "credentials/logins/login.h"
#include "credentials/logins/login_keeper.h"
#include "credentials/prices.h"
#include "credentials/provider.h"
#include "policy/halt.h"

namespace bulkhead::credentials {
namespace {

using policy::UsageError;

constexpr std::size_t kTokenBytes = 24;

bool mints(const policy::ModelSettings& model) {
  return !model.mint_command.empty() || !model.mint_service.empty();
}

void check_minting(const policy::ModelSettings& model) {
  if (model.mint_command.empty() != model.revoke_command.empty()) {
    throw UsageError("--mint-cmd and --revoke-cmd go together, so that no key outlives its run: give both");
  }
  if (model.mint_service.empty()) return;
  if (!model.mint_command.empty()) throw UsageError("give either --mint or --mint-cmd, not both");
  if (model.mint_service == "openrouter") {
    if (model.provider != "openrouter")
      throw UsageError("--mint openrouter needs --model-provider openrouter");
  } else if (model.mint_service == "litellm") {
    if (model.endpoint.empty())
      throw UsageError("--mint litellm needs the gateway's URL in --model-endpoint");
  } else {
    throw UsageError(
        fmt::format("--mint takes openrouter or litellm, not '{}'; for another service use --mint-cmd",
                    model.mint_service));
  }
}

// Not part of find_endpoint, since a host's policy lists these URLs with no login beside them.
void check_endpoint(const policy::ModelSettings& model) {
  const std::string origin = find_endpoint(model).origin;
  if (!model.login.empty()) return;
  const auto has = [&](const char* part) { return origin.find(part) != std::string::npos; };
  if (has("bedrock-runtime") && has(".amazonaws.com")) require_login("bedrock");
  if (has("aiplatform.") && has(".googleapis.com")) require_login("vertex");
}

[[noreturn]] void explain_missing_key(const policy::ModelSettings& model, const std::string& variable) {
  if (!model.mint_service.empty()) {
    throw UsageError(
        fmt::format("--mint {} needs the service's management key: set {}, or name another "
                    "variable with --key-env",
                    model.mint_service, variable));
  }
  if (!model.key_env.empty()) {
    throw UsageError(fmt::format("no API key: {}, which --key-env names, is not set; export it", variable));
  }
  const bool anthropic = model.provider == "anthropic";
  if (anthropic && base::env("CLAUDE_CODE_USE_BEDROCK")) require_login("bedrock");
  if (anthropic && base::env("CLAUDE_CODE_USE_VERTEX")) require_login("vertex");
  const char* other_way = anthropic ? " (or CLAUDE_CODE_OAUTH_TOKEN, from `claude setup-token`)" : "";
  if (model.provider == "openai") other_way = " (or pass --login chatgpt, for Codex's sign-in)";
  throw UsageError(fmt::format(
      "no API key for {}: set {}{}, name another variable with --key-env, or mint a key with --mint-cmd",
      model.provider, variable, other_way));
}

std::string read_key(const policy::ModelSettings& model) {
  const std::string variable = key_variable(model);
  std::string key(base::trim(base::env(variable).value_or("")));
  if (key.empty()) {
    const bool optional = find_provider(model.provider).self_hosted && model.key_env.empty() && !mints(model);
    if (!optional) explain_missing_key(model, variable);
  } else if (!is_key(key)) {
    throw UsageError(
        fmt::format("{} holds a space or a control character, so it is not a key; set it to "
                    "the key alone",
                    variable));
  }
  return key;
}

}  // namespace

std::string key_variable(const policy::ModelSettings& model) {
  if (model.provider.empty() || !model.key_env.empty() || !model.login.empty()) return model.key_env;
  if (model.mint_service == "openrouter") return "OPENROUTER_MANAGEMENT_KEY";
  if (model.mint_service == "litellm") return "LITELLM_MASTER_KEY";
  std::string usual(find_provider(model.provider).key_variable);
  std::string subscription(kSubscriptionVariable);
  if (model.provider == "anthropic" && !mints(model) && !base::env(usual) && base::env(subscription)) {
    return subscription;
  }
  return usual;
}

void check_model_settings(const policy::ModelSettings& model) {
  check_login_settings(model);
  if (model.provider.empty()) {
    if (model.endpoint.empty() && model.key_env.empty() && !mints(model) && model.revoke_command.empty())
      return;
    throw UsageError("an endpoint or a key source needs a provider: add --model-provider NAME");
  }
  // Not quoted, since the usual mistake is to pass the key itself.
  if (base::to_lower(model.key_env).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
      std::string::npos) {
    throw UsageError("--key-env takes the name of a variable, not its value");
  }
  check_endpoint(model);
  configured_prices();
  for (const std::string& entry : model.prices) check_price(entry);
  check_minting(model);
  if (model.login.empty() && model.mint_command.empty()) read_key(model);
  if (!model.login.empty() && !login_is_renewed(model)) login_from_variables(model);
}

base::Json credential_history(const base::Path& history) {
  return summarise_keys(read_key_events(history));
}

base::Strings key_warnings(const base::Json& history) {
  if (!history.contains("error")) return {};
  return {"THE KEY MAY STILL BE LIVE: " + history["error"].get<std::string>()};
}

Credential::Credential(const policy::ModelSettings& model, const policy::BudgetPolicy& budget,
                       const base::Path& history, const std::string& egress_proxy)
    : config_{.model = model, .budget = budget} {
  check_model_settings(model);
  if (model.provider.empty()) return;
  config_.model.key_env = key_variable(model);
  config_.model.prices = configured_prices();
  config_.model.prices.insert(config_.model.prices.end(), model.prices.begin(), model.prices.end());
  config_.token = "bulkhead-" + base::to_hex(base::random_bytes(kTokenBytes));
  if (login_is_renewed(model)) {
    login_keeper_ = std::make_unique<LoginKeeper>(model, egress_proxy);
    login_ = login_keeper_->first();
  } else if (!model.login.empty()) {
    login_ = login_from_variables(model);
  } else if (mints(model)) {
    keeper_ = std::make_unique<Keeper>(history);
    config_.key = keeper_->mint(config_.model, budget, egress_proxy);
  } else {
    config_.key = read_key(model);
  }
}

Credential::~Credential() = default;

BrokerConfig Credential::broker_config(const base::Path& ledger) const {
  BrokerConfig config = config_;
  config.ledger = ledger;
  return config;
}

int Credential::login_channel() const {
  return login_keeper_ ? login_keeper_->channel() : -1;
}

base::Environment Credential::zone_environment() const {
  if (config_.model.provider.empty()) return {};
  const Provider& provider = find_provider(config_.model.provider);
  base::Environment env{{std::string(provider.key_variable), config_.token}};
  for (const std::string_view alias : provider.token_aliases) env.emplace(alias, config_.token);
  if (config_.model.key_env == kSubscriptionVariable) env.emplace(kSubscriptionVariable, config_.token);
  return env;
}

base::Json Credential::close() {
  if (config_.model.provider.empty()) return nullptr;
  const policy::ModelSettings& model = config_.model;
  std::string source = config_.key.empty() ? "none" : "variable";
  if (mints(model)) source = model.mint_service.empty() ? "command" : model.mint_service;
  if (!model.login.empty()) source = model.login;
  base::Json history{{"provider", model.provider}, {"source", source}, {"key_env", model.key_env}};
  history.update(summarise_keys(keeper_ ? keeper_->revoke() : base::Json::array()));
  return history;
}

}  // namespace bulkhead::credentials
