#include "credentials/call_outcome.h"

#include <algorithm>

#include "credentials/dialects/reading.h"

namespace bulkhead::credentials {
namespace {

// A time named for the next try comes first: a limit has room for one call long before it is full again.
std::optional<Instant> retry_time(const RetryAdvice& headers, const RetryAdvice& body, bool rate_limited) {
  if (headers.asked) return headers.asked;
  if (body.asked) return body.asked;
  // An outage has nothing to do with the limits that its reply happens to list.
  return rate_limited ? std::max(headers.refilled, body.refilled) : std::nullopt;
}

}  // namespace

void CallOutcome::report(const Reading& reading, TurnReport& turn) const {
  const bool accepted = status >= 200 && status < 300;
  const bool failed = cut_off || reading.fault != Fault::none;
  if (accepted && (!failed || reading.began)) ++turn.calls_served;

  const bool abandoned_by_zone = sent && status == 0 && !cut_off;
  if (abandoned_by_zone) return;
  const bool rate_limited = status == 429 || reading.fault == Fault::rate_limit;
  const bool down = !sent || cut_off || is_outage(status) || reading.fault == Fault::outage;
  turn.out_of_credit = status == 402 || reading.fault == Fault::no_credit;
  turn.key_rejected = !turn.out_of_credit && (status == 401 || status == 403);
  turn.provider_unavailable = !turn.out_of_credit && !turn.key_rejected && (rate_limited || down);
  const auto retry_at = retry_time(advice, reading.advice, rate_limited);
  turn.retry_at_ms = turn.provider_unavailable && retry_at ? retry_at->time_since_epoch().count() : 0;
}

}  // namespace bulkhead::credentials
