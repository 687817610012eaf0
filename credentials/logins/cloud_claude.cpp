#include "credentials/logins/cloud_claude.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "credentials/dialects/strict_json.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kDateDigits = 8;
constexpr double kRegionalMarkup = 1.1;

ClaudeName split_date(std::string_view model) {
  const std::size_t dash = model.rfind('-');
  const std::string_view last = dash == std::string_view::npos ? "" : model.substr(dash + 1);
  if (last.size() != kDateDigits || !base::parse_number<unsigned>(last)) return {std::string(model), ""};
  return {std::string(model.substr(0, dash)), std::string(last)};
}

// One beta that a cloud doesn't know fails the whole call. Each name ends in a date.
bool is_cloud_beta(std::string_view beta) {
  const Names known = {"interleaved-thinking-", "tool-search-tool-",     "context-1m-", "context-management-",
                       "per-turn-control-",     "thinking-token-count-", "effort-",     "computer-use-"};
  return std::ranges::any_of(known, [&](std::string_view stem) { return beta.starts_with(stem); });
}

// Only Anthropic's own API shares a cache between accounts.
void drop_cache_scopes(base::Json& body, const char* list) {
  if (!member(body, list).is_array()) return;
  for (base::Json& block : body[list]) {
    if (member(block, "cache_control").is_object()) block["cache_control"].erase("scope");
  }
}

}  // namespace

std::string chosen_cloud_id(const policy::ModelSettings& settings, std::string_view model) {
  std::string id;
  for (const std::string& entry : settings.cloud_models) {
    const std::size_t equals = entry.find('=');
    if (split_date(entry.substr(0, equals)).stem == split_date(model).stem) id = entry.substr(equals + 1);
  }
  return id;
}

ClaudeName claude_name(std::string_view model) {
  static const std::map<std::string, std::string> dates{{"claude-haiku-4-5", "20251001"},
                                                        {"claude-sonnet-4-5", "20250929"},
                                                        {"claude-opus-4-5", "20251101"},
                                                        {"claude-opus-4-1", "20250805"}};
  ClaudeName name = split_date(model);
  if (name.date.empty() && dates.contains(name.stem)) name.date = dates.at(name.stem);
  return name;
}

std::string objection_to_model(const policy::ModelSettings& settings, std::string_view model) {
  const std::string_view family = settings.provider == "gemini" ? "gemini-" : "claude-";
  const bool plain = model.starts_with(family) && model.find_first_of("/:@") == std::string_view::npos;
  if (plain || !chosen_cloud_id(settings, model).empty()) return "";
  return fmt::format(
      "with --login {}, a model has its maker's name, such as {}NAME; the operator gives the cloud's own id "
      "with --cloud-model MODEL=ID",
      settings.login, family);
}

double regional_markup(std::string_view model) {
  const bool older =
      model.starts_with("claude-3") ||
      is_one_of(split_date(model).stem, {"claude-sonnet-4", "claude-opus-4", "claude-opus-4-1"});
  return older ? 1 : kRegionalMarkup;
}

base::Strings fit_for_cloud(PlatformCall& call) {
  call.query.clear();
  call.take_header("anthropic-version");
  for (const char* name : {"service_tier", "speed", "inference_geo", "diagnostics", "server_timeout_minutes",
                           "fallback_credit_token"}) {
    call.body.erase(name);
  }
  for (const char* list : {"system", "tools"}) drop_cache_scopes(call.body, list);

  base::Strings betas;
  const std::string asked = call.take_header("anthropic-beta");
  for (const std::string_view padded : base::split(asked, ',')) {
    std::string_view beta = base::trim(padded);
    if (beta.starts_with("advanced-tool-use-")) beta = "tool-search-tool-2025-10-19";
    if (is_cloud_beta(beta) && std::ranges::count(betas, beta) == 0) betas.emplace_back(beta);
  }
  return betas;
}

}  // namespace bulkhead::credentials
