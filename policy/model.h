#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"
#include "policy/units.h"

namespace bulkhead::policy {

// Which model the agent may call and where its key comes from. Never the key itself.
struct ModelSettings {
  std::string provider;  // empty: the run has no model
  std::string model_id;
  std::string endpoint;
  std::string key_env;
  std::string mint_command;
  std::string revoke_command;
  std::string mint_service;  // "openrouter" or "litellm"
  std::string login;         // "chatgpt", "bedrock" or "vertex", in place of the provider's own key
  std::string login_command;
  std::string cloud_region;
  std::string cloud_project;
  base::Strings cloud_models;  // MODEL=ID; the last for a model wins
  base::Strings prices;        // MODEL=IN,OUT[,CACHE_READ[,CACHE_WRITE]]; the last for a model wins
  base::Strings tool_types;    // that the proxy lets through although it doesn't know them
  // Of the zone's token and of a key that a service mints. A resumed run gets fresh ones.
  Duration token_lifetime = std::chrono::days(7);
  // The endpoint is the demo's own server. Never stored, since that server ends with its process.
  bool scripted = false;
};

// A turn is one agent step.
struct BudgetPolicy {
  static constexpr double kDefaultUsd = 10;

  double usd = kDefaultUsd;
  std::optional<std::uint64_t> tokens;
  std::optional<double> turn_usd;
  std::optional<std::uint64_t> turn_tokens;
};

}  // namespace bulkhead::policy
