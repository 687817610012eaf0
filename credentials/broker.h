#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/files.h"
#include "base/json_fwd.h"
#include "credentials/headers.h"
#include "credentials/spend.h"
#include "credentials/tool_call.h"
#include "policy/model.h"

namespace bulkhead::credentials {

// A whole request to the model host, less its framing and hop-by-hop headers.
struct ModelRequest {
  std::string method;
  std::string target;  // path and query
  Headers headers;
  std::string body;
};

// What the proxy answers in the provider's place.
struct Refusal {
  int status = 403;
  std::string reason;  // for the log
  Headers headers;
  std::string body;
};

// The request may fit once another has been settled: ask again then.
struct Wait {
  bool for_other_runs = false;  // which give no sign when theirs are settled
};

// One admitted request, holding its reservation. Dropped unsettled, it is charged as a call that was cut
// short.
class Meter {
 public:
  virtual ~Meter() = default;

  // The request never reached the provider, so it costs nothing.
  virtual void never_sent() = 0;
  // The provider could not be reached, or broke off before its reply was whole.
  virtual void cut_off() = 0;
  // May edit the headers that the zone will see. The body's length may change too.
  virtual void response(int status, Headers& headers) = 0;
  // Takes each piece of the reply's body, and returns what to pass on now. `last` flushes.
  virtual std::string body(std::string_view piece, bool last) = 0;
  // Charges the ledger, and returns the members that the request's log record gains.
  virtual base::Json settle() = 0;
};

// What the run's driver needs to know of one turn's model calls.
struct TurnReport {
  Spend spend;
  bool budget_exceeded = false;
  bool day_spent = false;          // it was the user's daily cap that could not pay
  std::string shortfall;           // with either: what was spent, what the call needed, and the remedy
  bool provider_answered = false;  // with any HTTP reply, to any call
  std::uint64_t calls_served = 0;  // those that got a 2xx, unless they failed before the model said anything
  base::Strings models;            // as the provider's replies named them

  // What the last call met.
  bool provider_unavailable = false;  // an outage or a rate limit, which waiting may cure
  bool key_rejected = false;
  bool out_of_credit = false;
  std::string refusal;  // why the proxy would not pass its body on, and the remedy
  // With provider_unavailable: the Unix time before which the provider asked not to be called, which may
  // have passed. 0 if it did not say.
  std::int64_t retry_at_ms = 0;
};

struct BrokerConfig {
  policy::ModelSettings model;
  policy::BudgetPolicy budget;
  std::string token;       // what the zone holds
  std::string key;         // what the provider gets
  base::Path ledger;       // continued if it exists; when empty, spend is kept in memory
  base::Path daily_spend;  // see DailySpend; when empty, there is no daily cap
  double daily_usd = 0;
};

// Stands between the agent and its provider, in the proxy's process. Does no network I/O; one thread.
class Broker {
 public:
  using Clock = std::function<std::chrono::steady_clock::time_point()>;

  // Opens all the files that it will need, so the process may be confined afterwards. The clock times calls.
  explicit Broker(const BrokerConfig& config, Clock clock = std::chrono::steady_clock::now);
  ~Broker();

  // On admission `request` has become what to send upstream: its key, path prefix and output limit.
  // Otherwise it is untouched. Throws when the ledger can't be written. The meter must not outlive this.
  std::variant<Refusal, Wait, std::unique_ptr<Meter>> admit(ModelRequest& request);

  // `take` gets each tool call of a reply as soon as it is whole. If it throws, so does the meter.
  void pass_tool_calls_to(ToolCallTaker take);

  Spend spent() const;
  // Once the turn's meters are gone. The next request starts a new turn.
  TurnReport end_turn();

 private:
  struct State;
  class Call;
  std::unique_ptr<State> state_;
};

}  // namespace bulkhead::credentials
