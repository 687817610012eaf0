#pragma once

#include <atomic>
#include <ctime>
#include <functional>
#include <string>

#include "base/crypto.h"
#include "base/json.h"
#include "tests/support/servers/scripted_service.h"

namespace bulkhead::test {

// The Nth access token of a made-up ChatGPT account.
inline std::string access_token(int number, std::time_t seconds_left) {
  const base::Json claims{{"exp", std::time(nullptr) + seconds_left}};
  return "e30." + base::to_base64(claims.dump()) + ".access-" + std::to_string(number);
}

// Codex's auth.json, with the Nth tokens.
inline base::Json sign_in(std::time_t seconds_left, int number = 0, const std::string& account = "team") {
  return {{"tokens",
           {{"access_token", access_token(number, seconds_left)},
            {"refresh_token", "refresh-" + std::to_string(number)},
            {"account_id", account}}},
          {"last_refresh", "2020-01-01T00:00:00.123456789Z"},
          {"from_a_newer_codex", true}};
}

// OpenAI's token service, at which each refresh token works once.
class SignInService {
 public:
  std::string url() const { return server_.url() + "/oauth/token"; }
  std::size_t calls() const { return server_.seen().size(); }

  // Runs once the token is spent, and before the answer goes out.
  std::function<void()> meanwhile = [] {};
  std::atomic<int> failure = 0;

 private:
  ScriptedService::Reply refresh(const ScriptedService::Request& request) {
    if (failure != 0) {
      meanwhile();
      return {failure, request.body};
    }
    const base::Json asked = base::Json::parse(request.body);
    const int number = issued_;
    if (asked["grant_type"] != "refresh_token" ||
        asked["refresh_token"] != "refresh-" + std::to_string(number) || issued_++ != number) {
      return {401, R"({"error":{"code":"refresh_token_reused"}})"};
    }
    meanwhile();
    return {200, sign_in(86'400, number + 1)["tokens"].dump()};
  }

  std::atomic<int> issued_ = 0;
  ScriptedService server_{[this](const auto& request) { return refresh(request); }};
};

}  // namespace bulkhead::test
