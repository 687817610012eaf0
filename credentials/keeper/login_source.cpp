#include "credentials/keeper/login_source.h"

#include "base/json.h"
#include "credentials/keeper/chatgpt_login.h"
#include "credentials/keeper/operator_command.h"

namespace bulkhead::credentials {
namespace {

class CommandLogin final : public LoginSource {
 public:
  explicit CommandLogin(const base::Json& order)
      : command_(order.at("command")),
        env_(order.at("env").get<base::Environment>()),
        can_sign_(order.at("login") == "bedrock") {}

  LoginSecret fetch(bool /*refused*/) override {
    const base::Completed done = run_operator_command(command_, env_);
    const std::string fault = command_failure("--login-cmd", done, done.out + "\n" + printed_before_);
    if (!fault.empty()) throw std::runtime_error(fault);
    LoginSecret secret = read_printed_login(done.out, unix_seconds());
    if (secret.bearer.empty() && !can_sign_)
      throw std::runtime_error("--login-cmd printed AWS's keys, where an access token is needed");
    printed_before_ = base::join(secret.hidden(), "\n");
    return secret;
  }

 private:
  std::string command_;
  base::Environment env_;
  bool can_sign_;
  std::string printed_before_;
};

}  // namespace

std::unique_ptr<LoginSource> make_login_source(const base::Json& order) {
  if (order.at("login") == "chatgpt")
    return make_chatgpt_login(order.at("env").get<base::Environment>(), order.at("egress_proxy"));
  return std::make_unique<CommandLogin>(order);
}

}  // namespace bulkhead::credentials
