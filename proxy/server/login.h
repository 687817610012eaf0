#pragma once

#include <cstdint>
#include <optional>

#include "base/channel.h"
#include "credentials/logins/login_secret.h"
#include "policy/model.h"
#include "proxy/io/loop.h"

namespace bulkhead::proxy {

// The secret of --login, which is renewed only when a call needs it. So nothing is renewed for a run that
// waits, and one that slept through an expiry finds out before it sends anything.
class Login {
 public:
  enum class State { usable, unavailable, signed_out };

  // `keeper` is empty for a secret that can't be renewed.
  Login(policy::ModelSettings settings, credentials::LoginSecret secret, base::Fd keeper);

  // Waits for a renewal if the secret can't be relied on. Calls that come together share one.
  Task<State> make_ready();

  const policy::ModelSettings& settings() const { return settings_; }
  const credentials::LoginSecret& secret() const { return secret_; }
  // Counts the renewals.
  std::uint64_t edition() const { return edition_; }

  // Takes the platform's answer to a call made with that edition. Returns whether it was a refusal that a
  // renewal may cure.
  bool note_answer(std::uint64_t edition, int status);

 private:
  Task<> renew();
  void take_answer(const std::optional<base::Channel::Message>& message);
  bool has_expired() const;

  policy::ModelSettings settings_;
  credentials::LoginSecret secret_;
  base::Channel keeper_;
  std::uint64_t edition_ = 0;
  bool refused_ = false;
  // The secret was fetched because of a refusal, and no call has got through since.
  bool on_second_try_ = false;
  bool signed_out_ = false;
  bool renewing_ = false;
  Signal renewed_;
  Task<> renewal_;  // outlives the call that began it, so that its answer is always read
};

}  // namespace bulkhead::proxy
