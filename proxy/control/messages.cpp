#include "proxy/control/messages.h"

#include <stdexcept>

#include "base/json.h"
#include "policy/settings.h"

// Both ends are always of one build, so a message is just its members, in order.
namespace bulkhead::proxy {
namespace {

using base::Json;

Json pack(const auto&... members) {
  return Json::array({Json(members)...});
}

void unpack(const Json& array, auto&... members) {
  std::size_t index = 0;
  (array.at(index++).get_to(members), ...);
}

Json parse_message(std::string_view text) {
  auto message = base::parse_json(text);
  if (!message) throw std::runtime_error("a message between bulkhead and its proxy is malformed");
  return std::move(*message);
}

Json pack_spend(const credentials::Spend& spend) {
  return pack(spend.usd, spend.input_tokens, spend.output_tokens);
}

void unpack_spend(const Json& array, credentials::Spend& spend) {
  unpack(array, spend.usd, spend.input_tokens, spend.output_tokens);
}

Json pack_registries(const std::vector<policy::Registry>& registries) {
  Json array = Json::array();
  for (const policy::Registry& one : registries)
    array.push_back(pack(one.layout, one.url, one.source, one.is_own));
  return array;
}

std::vector<policy::Registry> unpack_registries(const Json& array) {
  std::vector<policy::Registry> registries;
  for (const Json& packed : array) {
    policy::Registry& one = registries.emplace_back();
    unpack(packed, one.layout, one.url, one.source, one.is_own);
  }
  return registries;
}

Json pack_presets(const Config& config) {
  const policy::PlannedRegistries& planned = config.plan.registries;
  Json logins = Json::array();
  for (const RegistryLogin& login : config.registry_logins)
    logins.push_back(pack(login.source, login.field, login.value));
  return pack(pack_registries(planned.setup), pack_registries(planned.lent), pack_registries(planned.allowed),
              planned.redirect_anywhere, logins);
}

void unpack_presets(const Json& array, Config& config) {
  Json setup, lent, allowed, logins;
  bool redirect_anywhere = false;
  unpack(array, setup, lent, allowed, redirect_anywhere, logins);
  config.plan.registries = {unpack_registries(setup), unpack_registries(lent), unpack_registries(allowed),
                            redirect_anywhere};
  for (const Json& packed : logins) {
    RegistryLogin& login = config.registry_logins.emplace_back();
    unpack(packed, login.source, login.field, login.value);
  }
}

}  // namespace

std::string encode(const Config& config) {
  const policy::EgressPlan& plan = config.plan;
  const auto broker = config.broker.value_or(credentials::BrokerConfig());
  const Json settings =
      policy::settings_to_json({.egress = plan.settings, .model = broker.model, .budget = broker.budget});
  Json secrets = Json::array();
  for (const Secret& secret : config.secrets)
    secrets.push_back(pack(secret.grant, secret.value, secret.stand_in));
  return base::to_text(pack(config.run_dir.native(), settings, pack_presets(config), plan.model_origin,
                            plan.model_upstream, broker.token, broker.key, broker.ledger.native(),
                            broker.daily_spend.native(), broker.daily_usd, secrets,
                            credentials::pack_login(config.login), config.unlogged, config.amendable));
}

Config decode_config(std::string_view text) {
  Config config;
  credentials::BrokerConfig broker;
  std::string run_dir, ledger, daily_spend;
  Json settings_json, presets, secrets, login;
  unpack(parse_message(text), run_dir, settings_json, presets, config.plan.model_origin,
         config.plan.model_upstream, broker.token, broker.key, ledger, daily_spend, broker.daily_usd, secrets,
         login, config.unlogged, config.amendable);
  unpack_presets(presets, config);
  config.login = credentials::unpack_login(login);
  const policy::RunSettings settings = policy::settings_from_json(settings_json);
  config.run_dir = run_dir;
  config.plan.settings = settings.egress;
  broker.model = settings.model;
  broker.budget = settings.budget;
  broker.ledger = ledger;
  broker.daily_spend = daily_spend;
  if (!config.plan.model_origin.empty()) config.broker = std::move(broker);
  for (const Json& packed : secrets) {
    Secret& secret = config.secrets.emplace_back();
    unpack(packed, secret.grant, secret.value, secret.stand_in);
  }
  return config;
}

std::string encode(const Ready& ready) {
  return base::to_text(pack(ready.authority, ready.layers));
}

Ready decode_ready(std::string_view text) {
  Ready ready;
  unpack(parse_message(text), ready.authority, ready.layers);
  return ready;
}

std::string encode(const StepStart& start) {
  return base::to_text(pack(start.grant, start.zone, start.iteration, start.own_addresses, start.borrows));
}

StepStart decode_step_start(std::string_view text) {
  StepStart start;
  unpack(parse_message(text), start.grant, start.zone, start.iteration, start.own_addresses, start.borrows);
  return start;
}

std::string encode(const Report& report) {
  Json refused = Json::array();
  for (const RefusedHost& host : report.refused)
    refused.push_back(pack(host.host, host.port, host.count, host.remedy));
  const credentials::TurnReport& turn = report.turn;
  return base::to_text(pack(pack_spend(report.spend), pack_spend(turn.spend), refused, report.counts.refusals,
                            report.counts.upstream_failures, turn.budget_exceeded, turn.day_spent,
                            turn.provider_unavailable, turn.key_rejected, turn.out_of_credit,
                            turn.provider_answered, turn.calls_served, turn.retry_at_ms, turn.models,
                            turn.shortfall, turn.refusal));
}

Report decode_report(std::string_view text) {
  Report report;
  credentials::TurnReport& turn = report.turn;
  Json spend, turn_spend, refused;
  unpack(parse_message(text), spend, turn_spend, refused, report.counts.refusals,
         report.counts.upstream_failures, turn.budget_exceeded, turn.day_spent, turn.provider_unavailable,
         turn.key_rejected, turn.out_of_credit, turn.provider_answered, turn.calls_served, turn.retry_at_ms,
         turn.models, turn.shortfall, turn.refusal);
  unpack_spend(spend, report.spend);
  unpack_spend(turn_spend, turn.spend);
  for (const Json& packed : refused) {
    RefusedHost& host = report.refused.emplace_back();
    unpack(packed, host.host, host.port, host.count, host.remedy);
  }
  return report;
}

}  // namespace bulkhead::proxy
