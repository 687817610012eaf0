#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "credentials/broker.h"
#include "proxy/server/login.h"

namespace bulkhead::credentials {
class PlatformReply;
}

namespace bulkhead::proxy {

// One model call that is made with a login. It stands between the meter and the platform.
class LoginCall {
 public:
  // Makes `request`, which the broker admitted, into the platform's. `host` is its Host header.
  LoginCall(Login& login, credentials::ModelRequest& request, const std::string& host);
  ~LoginCall();

  // A refusal that a renewal may cure becomes a 503, since agents try again after that and not after a 401.
  void response(int& status, credentials::Headers& headers);
  std::string body(std::string_view piece, bool last);
  bool malformed() const;

 private:
  Login& login_;
  // As they were when the call was sent.
  credentials::LoginSecret secret_;
  std::uint64_t edition_;
  std::string target_;
  std::unique_ptr<credentials::PlatformReply> reply_;
};

// What the agent is told when the login is in that state. Only the operator is told why.
credentials::Refusal refusal_without_login(Login::State state);

}  // namespace bulkhead::proxy
