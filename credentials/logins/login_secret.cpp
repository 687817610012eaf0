#include "credentials/logins/login_secret.h"

#include <algorithm>
#include <stdexcept>

#include "base/json.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/keeper.h"
#include "credentials/retry_time.h"

namespace bulkhead::credentials {
namespace {

// gcloud hands out a token from its cache until less than four minutes of it are left, and does not say how
// many that is.
constexpr std::int64_t kUndatedTokenSeconds = 60;
constexpr std::int64_t kRenewalLeadSeconds = 300;

std::int64_t in_seconds(Instant time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::int64_t expiry_in(const base::Json& printed, std::int64_t now) {
  if (const auto left = count_of(printed, "expires_in")) return now + static_cast<std::int64_t>(*left);
  for (const char* name : {"Expiration", "token_expiry"}) {
    if (const auto time = read_instant(text_of(printed, name))) return in_seconds(*time);
  }
  return 0;
}

LoginSecret read_login_object(const base::Json& whole, std::int64_t now) {
  // `gcloud config config-helper` and `aws sts assume-role` each wrap theirs.
  const base::Json& printed = whole.contains("credential")    ? whole["credential"]
                              : whole.contains("Credentials") ? whole["Credentials"]
                                                              : whole;
  const auto text = [&](const char* name) { return std::string(text_of(printed, name)); };
  return {.bearer = text("access_token"),
          .aws = {text("AccessKeyId"), text("SecretAccessKey"), text("SessionToken")},
          .expires_at = expiry_in(printed, now)};
}

}  // namespace

bool LoginSecret::is_sound() const {
  const auto absent_or_key = [](const std::string& part) { return part.empty() || is_key(part); };
  if (!bearer.empty()) return is_key(bearer) && absent_or_key(account) && aws == AwsKeys();
  return is_key(aws.id) && is_key(aws.secret) && absent_or_key(aws.session_token);
}

base::Json pack_login(const LoginSecret& secret) {
  return base::Json::array({secret.bearer, secret.aws.id, secret.aws.secret, secret.aws.session_token,
                            secret.account, secret.fedramp, secret.renew_at, secret.expires_at});
}

LoginSecret unpack_login(const base::Json& packed) {
  return {packed.at(0), {packed.at(1), packed.at(2), packed.at(3)}, packed.at(4), packed.at(5), packed.at(6),
          packed.at(7)};
}

std::int64_t unix_seconds() {
  return in_seconds(instant_now());
}

LoginSecret read_printed_login(std::string_view printed, std::int64_t now) {
  printed = base::trim(base::without_bom(printed));
  LoginSecret secret{.bearer = std::string(printed)};
  if (printed.starts_with('{')) secret = read_login_object(parse_strictly(printed).value_or(nullptr), now);
  if (!secret.is_sound()) {
    throw std::runtime_error(
        "--login-cmd must print one token alone, or JSON with access_token, or with AccessKeyId and "
        "SecretAccessKey");
  }
  secret.renew_at = now + kUndatedTokenSeconds;
  if (secret.expires_at == 0) return secret;
  const std::int64_t left = secret.expires_at - now;
  if (left <= 0) throw std::runtime_error("what --login-cmd printed has expired; sign in again");
  // A command that answers from a cache is asked more and more often as the end nears.
  secret.renew_at = secret.expires_at - std::min(kRenewalLeadSeconds, left / 2);
  return secret;
}

}  // namespace bulkhead::credentials
