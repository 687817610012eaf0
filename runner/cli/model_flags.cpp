#include "runner/cli/model_flags.h"

#include <cmath>

#include "credentials/prices.h"
#include "credentials/provider.h"
#include "policy/halt.h"

namespace bulkhead::runner {
namespace {

double parse_usd_cap(const std::string& text) {
  const auto usd = base::parse_number<double>(text);
  if (!usd || !std::isfinite(*usd) || *usd <= 0) {
    throw policy::UsageError("'" + text + "' is not an amount of USD above zero, such as 10 or 0.50");
  }
  return *usd;
}

std::uint64_t parse_token_cap(const std::string& text) {
  const auto tokens = base::parse_number<std::uint64_t>(text);
  if (tokens.value_or(0) == 0) throw policy::UsageError("'" + text + "' is not a whole number above zero");
  return *tokens;
}

policy::Duration parse_token_lifetime(const std::string& text) {
  const auto lifetime = policy::parse_duration(text);
  if (!lifetime || lifetime->count() == 0) {
    throw policy::UsageError("'" + text + "' is not a duration, such as 90m, 8h or 7d");
  }
  return *lifetime;
}

}  // namespace

void add_model_flags(Invocation& invocation, policy::ModelSettings& model, policy::BudgetPolicy& budget) {
  using Text = const std::string&;
  invocation.group("Model");
  invocation.option(
      "--model-provider", "NAME", [&](Text name) { model.provider = credentials::find_provider(name).name; },
      "anthropic, openai, gemini, openrouter or ollama (default: the agent's usual one)");
  invocation.option("--model-id", "MODEL", model.model_id, "The model that the agent asks for");
  invocation.option("--model-endpoint", "URL", model.endpoint,
                    "Where the proxy sends model calls, such as a gateway");
  invocation.option("--key-env", "NAME", model.key_env, "The variable that holds the real key");
  invocation.option("--mint-cmd", "CMD", model.mint_command, "Prints a key for this run; needs --revoke-cmd");
  invocation.option("--revoke-cmd", "CMD", model.revoke_command,
                    "Revokes that key, given in the key's variable, however the run ends");
  invocation.option("--mint", "SERVICE", model.mint_service,
                    "Mint a capped key for this run at openrouter or litellm");
  invocation.option(
      "--token-lifetime", "DURATION", [&](Text text) { model.token_lifetime = parse_token_lifetime(text); },
      "When the agent's token expires (default 7d)");
  invocation.option(
      "--budget-usd", "N", [&](Text text) { budget.usd = parse_usd_cap(text); },
      "The most that the run may spend (default 10)");
  invocation.option(
      "--budget-tokens", "N", [&](Text text) { budget.tokens = parse_token_cap(text); },
      "The most tokens, in and out, that the run may use");
  invocation.option(
      "--turn-budget-usd", "N", [&](Text text) { budget.turn_usd = parse_usd_cap(text); },
      "The most that one agent step may spend");
  invocation.option(
      "--turn-budget-tokens", "N", [&](Text text) { budget.turn_tokens = parse_token_cap(text); },
      "The most tokens that one agent step may use");
  invocation.list(
      "--price", "MODEL=IN,OUT",
      [&](Text entry) {
        credentials::check_price(entry);
        model.prices.push_back(entry);
      },
      "A model's price in USD a million tokens");
}

}  // namespace bulkhead::runner
