#include "credentials/logins/login_keeper.h"

#include "base/system.h"
#include "credentials/keeper.h"
#include "policy/halt.h"

namespace bulkhead::credentials {
namespace {

constexpr int kIdleKeeperEndsMs = 200;
constexpr int kRefreshEndsMs = 30'000;

}  // namespace

LoginKeeper::LoginKeeper(const policy::ModelSettings& model, const std::string& egress_proxy)
    : saves_tokens_(model.login == "chatgpt") {
  process_ = start_keeper(channel_);
  base::Json answer;
  try {
    answer = order_from_keeper(channel_, {{"login", model.login},
                                          {"command", model.login_command},
                                          {"egress_proxy", egress_proxy},
                                          {"env", base::own_environment()}});
  } catch (...) {
    // Interrupted, perhaps between a refresh and the saving of its tokens.
    process_.detach();
    throw;
  }
  if (!answer.contains("login")) {
    throw policy::Halt(
        policy::HaltReason::credential_scope_invalid,
        "--login " + model.login + ": " + answer.value("error", "bulkhead-keeper ended early"));
  }
  first_ = unpack_login(answer["login"]);
}

LoginKeeper::~LoginKeeper() {
  channel_.close();
  // Where this is a container's first process, its end would kill a keeper that has tokens to save.
  if (!base::readable(process_.pidfd(), saves_tokens_ ? kRefreshEndsMs : kIdleKeeperEndsMs))
    process_.detach();
}

}  // namespace bulkhead::credentials
