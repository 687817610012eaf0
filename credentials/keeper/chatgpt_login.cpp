#include "credentials/keeper/chatgpt_login.h"

#include <algorithm>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "base/crypto.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/keeper/operator_command.h"
#include "credentials/keeper/sign_in_file.h"
#include "credentials/retry_time.h"
#include "credentials/services/client.h"

namespace bulkhead::credentials {
namespace {

using base::Json;
using namespace std::chrono_literals;

constexpr const char* kTokenUrl = "https://auth.openai.com/oauth/token";
// Codex's own, which the tokens were issued to. It is public.
constexpr const char* kCodexClientId = "app_EMoamEEZ73f0CkXaXp7hrann";

// Codex refreshes in a token's last five minutes, having first looked whether its file has changed. Going
// well ahead of it keeps the two from spending one refresh token at the same moment.
constexpr std::int64_t kRefreshLeadSeconds = 30 * 60;
// Between early refreshes, should tokens ever be that short-lived, and between those that a refusal causes.
constexpr std::chrono::seconds kEarlyRefreshGap = 10min;
constexpr std::chrono::seconds kForcedRefreshGap = 1min;
// How soon a run notices that the user has signed out.
constexpr std::int64_t kRereadSeconds = 60;
// An answer that is given up on takes the only valid refresh token with it.
constexpr std::chrono::seconds kRefreshPatience = 2min;
constexpr std::chrono::seconds kCodexSavesWithin = 1s;

// Unverified: they only tell when to refresh, and where to send the token.
Json claims_of(std::string_view token) {
  const auto parts = base::split(token, '.');
  if (parts.size() != 3) return nullptr;
  return parse_strictly(base::from_base64(parts[1]).value_or("")).value_or(nullptr);
}

LoginSecret secret_in(const Json& sign_in) {
  const Json& tokens = member(sign_in, "tokens");
  const Json identity = claims_of(text_of(tokens, "id_token"));
  const Json& plan = member(identity, "https://api.openai.com/auth");
  LoginSecret secret{.bearer = std::string(text_of(tokens, "access_token")),
                     .account = std::string(text_of(tokens, "account_id")),
                     .fedramp = member(plan, "chatgpt_account_is_fedramp") == true,
                     .renew_at = unix_seconds() + kRereadSeconds};
  if (secret.account.empty()) secret.account = text_of(plan, "chatgpt_account_id");
  const Json access = claims_of(secret.bearer);
  if (const Json& expiry = member(access, "exp"); expiry.is_number_unsigned()) {
    secret.expires_at = expiry;
    secret.renew_at = std::min(secret.renew_at, secret.expires_at);
  }
  return secret;
}

bool refreshed_within(const Json& sign_in, std::chrono::seconds span) {
  const auto last = read_instant(text_of(sign_in, "last_refresh"));
  return last && std::chrono::abs(instant_now() - *last) < span;
}

bool expires_within(const LoginSecret& secret, std::int64_t seconds) {
  return secret.expires_at != 0 && secret.expires_at <= unix_seconds() + seconds;
}

class ChatGptLogin final : public LoginSource {
 public:
  ChatGptLogin(base::Environment env, std::string egress_proxy)
      : env_(std::move(env)), egress_proxy_(std::move(egress_proxy)) {
    const base::Path home = variable("CODEX_HOME", variable("HOME", "") + "/.codex");
    // A relative path would be looked up in the untrusted repository.
    if (!home.is_absolute()) throw SignedOut("CODEX_HOME and HOME must be absolute paths");
    path_ = home / "auth.json";
  }

  LoginSecret fetch(bool refused) override {
    SignInFile file(path_);
    const LoginSecret stored = checked_secret(file);
    const bool still_refused = refused && stored.bearer == last_->bearer;
    if (expires_within(stored, 0) ||
        (still_refused && !refreshed_within(file.content(), kForcedRefreshGap))) {
      refresh(file);
    } else if (expires_within(stored, kRefreshLeadSeconds) &&
               !refreshed_within(file.content(), kEarlyRefreshGap)) {
      refresh_if_possible(file);
    }
    return last_.emplace(checked_secret(file));
  }

 private:
  std::string variable(const std::string& name, const std::string& otherwise) const {
    const auto found = env_.find(name);
    return found == env_.end() || found->second.empty() ? otherwise : found->second;
  }

  LoginSecret checked_secret(const SignInFile& file) const {
    LoginSecret secret = secret_in(file.content());
    if (!secret.is_sound()) throw SignedOut(path_.string() + " is damaged; run `codex login`");
    if (last_ && secret.account != last_->account)
      throw SignedOut("Codex is now signed in to another account; `resume` goes on with that one");
    return secret;
  }

  void refresh_if_possible(SignInFile& file) const {
    try {
      refresh(file);
    } catch (const std::runtime_error& error) {
      warn(std::string("the ChatGPT sign-in expires soon, and was not renewed: ") + error.what());
    }
  }

  void refresh(SignInFile& file) const {
    const std::string token = refresh_token_in(file.content());
    if (token.empty()) throw SignedOut("the ChatGPT sign-in has no refresh token; run `codex login`");
    file.prepare_to_save();
    if (file.changed()) return;
    const Json request{
        {"client_id", kCodexClientId}, {"grant_type", "refresh_token"}, {"refresh_token", token}};
    const ServiceReply reply = call_service({.url = variable("CODEX_REFRESH_TOKEN_URL_OVERRIDE", kTokenUrl),
                                             .json_body = base::to_text(request),
                                             .egress_proxy = egress_proxy_,
                                             .ca_file = variable("SSL_CERT_FILE", ""),
                                             .patience = kRefreshPatience});
    if (reply.succeeded()) {
      save_tokens(file, parse_strictly(reply.body).value_or(nullptr));
      return;
    }
    // The body is not quoted, since services repeat tokens in their errors.
    const std::string refusal = fmt::format("{} answered {} to a refresh", reply.origin, reply.status);
    if (reply.status != 400 && reply.status != 401) throw std::runtime_error(refusal);
    // Codex may have spent the token a moment sooner.
    std::this_thread::sleep_for(kCodexSavesWithin);
    if (!file.changed()) throw SignedOut(refusal + ", so the sign-in has ended; run `codex login`");
  }

  // Whichever tokens came are kept, and so is all that a newer Codex may have put in the file.
  static void save_tokens(SignInFile& file, const Json& issued) {
    Json renewed = file.content();
    for (const char* name : {"id_token", "access_token", "refresh_token"}) {
      if (!text_of(issued, name).empty()) renewed["tokens"][name] = issued[name];
    }
    if (renewed == file.content()) throw std::runtime_error("the answer to a refresh holds no new token");
    renewed["last_refresh"] = base::timestamp();
    file.save(renewed);
  }

  base::Environment env_;
  std::string egress_proxy_;
  base::Path path_;
  std::optional<LoginSecret> last_;
};

}  // namespace

std::unique_ptr<LoginSource> make_chatgpt_login(const base::Environment& env,
                                                const std::string& egress_proxy) {
  return std::make_unique<ChatGptLogin>(env, egress_proxy);
}

}  // namespace bulkhead::credentials
