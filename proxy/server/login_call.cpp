#include "proxy/server/login_call.h"

#include "credentials/logins/platform_reply.h"

namespace bulkhead::proxy {

LoginCall::LoginCall(Login& login, credentials::ModelRequest& request, const std::string& host)
    : login_(login), secret_(login.secret()), edition_(login.edition()) {
  credentials::address_to_platform(request, secret_, login.settings(), host);
  target_ = request.target;
}

LoginCall::~LoginCall() = default;

void LoginCall::response(int& status, credentials::Headers& headers) {
  if (login_.note_answer(edition_, status)) {
    status = 503;
    std::erase_if(headers, [](const auto& header) {
      return header.first == "x-should-retry" || header.first == "retry-after";
    });
    headers.emplace_back("retry-after", "1");
  }
  reply_ = std::make_unique<credentials::PlatformReply>(*credentials::find_platform(login_.settings()),
                                                        secret_, target_, status, headers);
}

std::string LoginCall::body(std::string_view piece, bool last) {
  return reply_->feed(piece, last);
}

bool LoginCall::malformed() const {
  return reply_->malformed();
}

credentials::Refusal refusal_without_login(Login::State state) {
  const bool lasting = state == Login::State::signed_out;
  const std::string reason =
      lasting ? "the operator's login has ended" : "the operator's login could not be renewed just now";
  const base::Json error{{"type", lasting ? "authentication_error" : "api_error"}, {"message", reason}};
  return {lasting ? 401 : 503,
          reason,
          {{"content-type", "application/json"}},
          base::to_text({{"type", "error"}, {"error", error}})};
}

}  // namespace bulkhead::proxy
