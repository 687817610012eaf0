#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"

namespace bulkhead::policy {

// Which model the agent may call and where its key comes from. Never the key itself.
struct ModelSettings {
  std::string provider;  // empty: the run has no model
  std::string model_id;
  std::string endpoint;
  std::string key_env;
  std::string mint_command;
  std::string revoke_command;
  base::Strings prices;  // MODEL=IN,OUT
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
