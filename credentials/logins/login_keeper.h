#pragma once

#include <string>
#include <string_view>

#include "base/channel.h"
#include "base/subprocess.h"
#include "credentials/logins/login_secret.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// bulkhead-keeper answers its order, and each of these two questions, with {"login"} or {"error"}. Only the
// first answer's error says why, since the later ones go to the proxy. "lasting" marks one that needs a
// person.
inline constexpr std::string_view kLoginDue = "due";
inline constexpr std::string_view kLoginRefused = "refused";

// The controller's end of the bulkhead-keeper that renews a login. The proxy is confined, so it can neither
// run a command nor read a sign-in: it asks that process, which is never killed in the middle of a renewal.
class LoginKeeper {
 public:
  // Fetches the first secret. Throws policy::Halt.
  LoginKeeper(const policy::ModelSettings& model, const std::string& egress_proxy);
  ~LoginKeeper();

  const LoginSecret& first() const { return first_; }
  // For the proxy. The keeper ends once this object and every copy of the descriptor are gone.
  int channel() const { return channel_.fd(); }

 private:
  base::Channel channel_;
  base::Child process_;
  LoginSecret first_;
  bool saves_tokens_;
};

}  // namespace bulkhead::credentials
