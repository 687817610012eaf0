#pragma once

#include <memory>
#include <stdexcept>

#include "base/json_fwd.h"
#include "credentials/logins/login_secret.h"

namespace bulkhead::credentials {

// Waiting won't help: a person must sign in again.
class SignedOut : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class LoginSource {
 public:
  virtual ~LoginSource() = default;

  // `refused`: the platform did not accept what this last returned. Throws std::runtime_error, with a message
  // that holds no secret.
  virtual LoginSecret fetch(bool refused) = 0;
};

// For the order that LoginKeeper sends.
std::unique_ptr<LoginSource> make_login_source(const base::Json& order);

}  // namespace bulkhead::credentials
