#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "base/json_fwd.h"
#include "credentials/headers.h"

// Reads when a provider wants to be called again. Providers say so in many ways, and any of them may be
// missing or malformed: what can't be read counts as not said.
namespace bulkhead::credentials {

using Instant = std::chrono::sys_time<std::chrono::milliseconds>;

Instant instant_now();
// RFC 3339, an HTTP date or a Unix time.
std::optional<Instant> read_instant(std::string_view text);

// What one reply says. Times are on this machine's clock.
struct RetryAdvice {
  std::optional<Instant> asked;     // the time that it names for the next try
  std::optional<Instant> refilled;  // when the last of the limits that are used up starts afresh
};

RetryAdvice advice_in_headers(const Headers& headers, Instant now);
// `error` is the error object of a body or of a stream's event. Accepts any JSON.
RetryAdvice advice_in_error(const base::Json& error, Instant now);

}  // namespace bulkhead::credentials
