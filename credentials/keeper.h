#pragma once

#include <string>
#include <string_view>

#include "base/channel.h"
#include "base/json.h"
#include "base/subprocess.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// The keeper's channel is its descriptor 3. It gets one order and answers {"key"} or {"error"}. Then it waits
// for the end of its input, revokes, and answers with the run's key events.
inline constexpr int kKeeperChannel = 3;
inline constexpr std::size_t kKeeperMessageLimit = 16 << 20;

// Whether the text can be sent as a header's value, and could be a key.
bool is_key(std::string_view text);

// An array of {"event": "minted" | "revoked" | "revocation_failed", "key_id", "time"}. None holds a key.
base::Json read_key_events(const base::Path& history);
base::Json summarise_keys(const base::Json& events);

// Starts the program, and makes `channel` the way to it.
base::Child start_keeper(base::Channel& channel);
// Returns the first answer, which is an empty object if the keeper has ended. May throw base::Interrupted.
base::Json order_from_keeper(const base::Channel& channel, const base::Json& order);

// The controller's end of bulkhead-keeper. That program runs in a session of its own and mints the key
// itself, so there is no moment at which killing the controller would leave a key alive.
class Keeper {
 public:
  explicit Keeper(base::Path history);
  // Revokes, if that is still to do.
  ~Keeper();

  // `model.key_env` must be set. Throws policy::Halt.
  std::string mint(const policy::ModelSettings& model, const policy::BudgetPolicy& budget,
                   const std::string& egress_proxy);
  // Waits for the revocation, and returns the run's key events.
  const base::Json& revoke();

 private:
  base::Path history_;
  base::Channel channel_;
  base::Child process_;
  bool holds_key_ = false;
  base::Json events_ = base::Json::array();
};

}  // namespace bulkhead::credentials
