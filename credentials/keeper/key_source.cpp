#include "credentials/keeper/key_source.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/json.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/keeper/operator_command.h"
#include "credentials/services/client.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

// The operator's own two commands. What they print on standard error is quoted only for a failure.
class CommandSource final : public KeySource {
 public:
  explicit CommandSource(const Json& order)
      : mint_(order.at("mint_command")),
        revoke_(order.at("revoke_command")),
        variable_(order.at("key_env")),
        env_(order.at("env").get<base::Environment>()) {}

  MintedKey mint() override {
    const base::Completed done = run_operator_command(mint_, env_);
    const std::string key(base::trim(base::without_bom(done.out)));
    const std::string fault = command_failure("--mint-cmd", done, key);
    if (key.empty()) throw std::runtime_error(fault.empty() ? "--mint-cmd printed no key" : fault);
    return {key, "sha256:" + base::sha256_hex(key).substr(0, 16), fault};
  }

  void revoke(const MintedKey& minted) override {
    base::Environment env = env_;
    env[variable_] = minted.key;
    const std::string fault = command_failure("--revoke-cmd", run_operator_command(revoke_, env), minted.key);
    if (!fault.empty()) throw std::runtime_error(fault);
  }

 private:
  std::string mint_;
  std::string revoke_;
  std::string variable_;
  base::Environment env_;
};

// A service that mints keys with a spending cap and an expiry of their own.
class ServiceSource : public KeySource {
 public:
  explicit ServiceSource(const Json& order)
      : cap_usd_(order.at("cap_usd")),
        lifetime_(order.at("lifetime_s").get<std::int64_t>()),
        base_url_(order.at("base_url")),
        egress_proxy_(order.at("egress_proxy")),
        variable_(order.at("key_env")),
        management_key_(base::trim(text_of(order.at("env"), variable_))),
        ca_file_(text_of(order.at("env"), "SSL_CERT_FILE")) {}

 protected:
  Json call(const std::string& method, const std::string& path, const Json& body = nullptr) const {
    const ServiceReply reply = call_service({.method = method,
                                             .url = base_url_ + path,
                                             .headers = {{"Authorization", "Bearer " + management_key_}},
                                             .json_body = body.is_null() ? "" : base::to_text(body),
                                             .egress_proxy = egress_proxy_,
                                             .ca_file = ca_file_});
    // The body is not quoted, since services repeat keys in their errors.
    if (!reply.succeeded()) {
      throw std::runtime_error(
          fmt::format("{} {}{} answered {}{}", method, base_url_, path, reply.status, remedy(reply)));
    }
    return parse_strictly(reply.body).value_or(nullptr);
  }

  static std::string key_name() { return "bulkhead-" + base::to_hex(base::random_bytes(6)); }

  double cap_usd_;
  std::chrono::seconds lifetime_;

 private:
  std::string remedy(const ServiceReply& reply) const {
    if (reply.status == 401 || reply.status == 403) return "; check that " + variable_ + " may manage keys";
    // LiteLLM's words for it, to its master key and to any other.
    for (const char* phrase : {"DB not connected", "no_db_connection"}) {
      if (reply.body.find(phrase) == std::string::npos) continue;
      return "; this LiteLLM has no database to keep keys in: give it DATABASE_URL, or leave out --mint";
    }
    return "";
  }

  std::string base_url_;
  std::string egress_proxy_;
  std::string variable_;
  std::string management_key_;
  std::string ca_file_;
};

class OpenRouterSource final : public ServiceSource {
 public:
  using ServiceSource::ServiceSource;

  MintedKey mint() override {
    const Json reply = call("POST", "/api/v1/keys",
                            {{"name", key_name()},
                             {"limit", cap_usd_},
                             {"expires_at", base::timestamp(std::chrono::system_clock::now() + lifetime_)}});
    const std::string hash(text_of(member(reply, "data"), "hash"));
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
    if (hash.empty() || !std::ranges::all_of(hash, plain)) {
      throw std::runtime_error("OpenRouter's answer names no key");
    }
    return {std::string(text_of(reply, "key")), hash};
  }

  void revoke(const MintedKey& minted) override { call("DELETE", "/api/v1/keys/" + minted.id); }
};

class LiteLlmSource final : public ServiceSource {
 public:
  using ServiceSource::ServiceSource;

  MintedKey mint() override {
    const std::string alias = key_name();
    const Json reply = call("POST", "/key/generate",
                            {{"key_alias", alias},
                             {"max_budget", cap_usd_},
                             {"duration", fmt::format("{}s", lifetime_.count())}});
    if (text_of(reply, "key").empty()) throw std::runtime_error("LiteLLM's answer holds no key");
    return {std::string(text_of(reply, "key")), alias};
  }

  void revoke(const MintedKey& minted) override {
    call("POST", "/key/delete", {{"keys", Json::array({minted.key})}});
  }
};

}  // namespace

std::unique_ptr<KeySource> make_key_source(const Json& order) {
  if (order.at("service") == "openrouter") return std::make_unique<OpenRouterSource>(order);
  if (order.at("service") == "litellm") return std::make_unique<LiteLlmSource>(order);
  return std::make_unique<CommandSource>(order);
}

}  // namespace bulkhead::credentials
