#include "proxy/server/login.h"

#include <fcntl.h>

#include <system_error>

#include "credentials/keeper.h"
#include "credentials/logins/login_keeper.h"
#include "credentials/logins/platform.h"

namespace bulkhead::proxy {
namespace {

using credentials::unix_seconds;

// After a renewal that failed, while the old secret still serves.
constexpr std::int64_t kRenewAgainSeconds = 30;
// Enough for a call to reach the platform.
constexpr std::int64_t kLeastSecondsLeft = 30;

}  // namespace

Login::Login(policy::ModelSettings settings, credentials::LoginSecret secret, base::Fd keeper)
    : settings_(std::move(settings)), secret_(std::move(secret)), keeper_(std::move(keeper)) {}

bool Login::has_expired() const {
  return secret_.expires_at != 0 && secret_.expires_at <= unix_seconds();
}

Task<Login::State> Login::make_ready() {
  if (keeper_.fd() < 0) co_return State::usable;
  const bool useless = refused_ || signed_out_ || has_expired();
  if (!renewing_ && (useless || secret_.renew_at <= unix_seconds())) renewal_ = renew();
  const bool reliable = !useless && secret_.expires_at > unix_seconds() + kLeastSecondsLeft;
  if (renewing_ && !reliable) co_await renewed_.wait();
  if (signed_out_) co_return State::signed_out;
  co_return refused_ || has_expired() ? State::unavailable : State::usable;
}

Task<> Login::renew() {
  renewing_ = true;
  std::optional<base::Channel::Message> answer;
  try {
    keeper_.send(refused_ ? credentials::kLoginRefused : credentials::kLoginDue);
    Socket watched(
        base::Fd(base::checked("copy a channel", [&] { return ::fcntl(keeper_.fd(), F_DUPFD_CLOEXEC, 0); })));
    co_await watched.readable();
    // Waiting made it non-blocking, but a Channel moves whole messages.
    base::checked("set up a channel", [&] { return ::fcntl(keeper_.fd(), F_SETFL, 0); });
    answer = keeper_.receive(credentials::kKeeperMessageLimit);
  } catch (const std::system_error&) {
    answer.reset();
  }
  take_answer(answer);
  renewing_ = false;
  renewed_.notify();
}

void Login::take_answer(const std::optional<base::Channel::Message>& message) {
  const base::Json answer = message ? base::Json::parse(message->bytes) : base::Json::object();
  if (answer.contains("login")) {
    secret_ = credentials::unpack_login(answer["login"]);
    ++edition_;
    if (std::exchange(refused_, false)) on_second_try_ = true;
    signed_out_ = false;
    return;
  }
  // A keeper that was killed comes back only with `resume`.
  signed_out_ = message ? answer.value("lasting", false) : refused_ || has_expired();
  secret_.renew_at = unix_seconds() + kRenewAgainSeconds;
}

bool Login::note_answer(std::uint64_t edition, int status) {
  const bool refusal = status == 401 || status == credentials::find_platform(settings_)->refusal_status;
  if (keeper_.fd() < 0) return false;
  if (edition != edition_) return refusal;
  if (refusal) refused_ = true;
  if (status < 300) on_second_try_ = false;
  return refusal && !on_second_try_;
}

}  // namespace bulkhead::proxy
