#include "credentials/retry_time.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/json.h"
#include "base/text.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::credentials {
namespace {

using std::chrono::milliseconds;
using Delay = std::optional<milliseconds>;
using Time = std::optional<Instant>;

constexpr std::string_view kDecimal = "0123456789.";
// Beyond any real date, and far from overflowing.
constexpr double kMostMilliseconds = 1e14;
// A bare number may be a delay, a Unix time in seconds or one in milliseconds. Its size tells which.
constexpr double kLeastUnixSeconds = 1e9;
constexpr double kLeastUnixMilliseconds = 1e12;
// A Date header has whole seconds and took time to arrive, so a smaller difference is no sign of a wrong
// clock.
constexpr std::chrono::seconds kNoticeableSkew{5};

std::optional<double> number_in(std::string_view text) {
  const auto number = base::parse_number<double>(text);
  return number && *number >= 0 && *number <= kMostMilliseconds ? number : std::nullopt;
}

milliseconds rounded_up(double count) {
  return milliseconds(static_cast<std::int64_t>(std::ceil(std::min(count, kMostMilliseconds))));
}

// Seconds, or parts with units as in "6m0s", "1.5s" and "20ms".
Delay parse_delay(std::string_view text) {
  if (const auto seconds = number_in(text)) return rounded_up(*seconds * 1000);
  constexpr std::array<std::pair<std::string_view, double>, 5> kUnits{
      {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    const std::size_t digits = std::min(text.find_first_not_of(kDecimal), text.size());
    const auto count = number_in(text.substr(0, digits));
    text.remove_prefix(digits);
    const auto* unit =
        std::ranges::find_if(kUnits, [&](const auto& one) { return text.starts_with(one.first); });
    if (!count || unit == kUnits.end()) return std::nullopt;
    total += *count * unit->second;
    text.remove_prefix(unit->first.size());
  }
  return rounded_up(total);
}

// Reads a UTC date from the start of `text`, and leaves the rest there.
Time take_date(std::string& text, const char* format) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), format, &parts);
  if (rest == nullptr) return std::nullopt;
  text.erase(0, rest - text.c_str());
  return Instant(std::chrono::seconds(::timegm(&parts)));
}

Time parse_http_date(std::string text) {
  for (const char* format : {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT", "%a %b %e %T %Y"}) {
    if (const Time date = take_date(text, format)) return date;
  }
  return std::nullopt;
}

Time parse_rfc_3339(std::string text) {
  const Time date = take_date(text, "%Y-%m-%dT%T");
  const std::size_t zone_at = text.find_first_not_of(kDecimal);
  std::tm zone{};
  if (!date || zone_at == std::string::npos || ::strptime(&text[zone_at], "%z", &zone) == nullptr)
    return std::nullopt;
  const double fraction = number_in(text.substr(0, zone_at)).value_or(0);
  return *date + rounded_up(fraction * 1000) - std::chrono::seconds(zone.tm_gmtoff);
}

Time parse_instant(std::string_view text) {
  if (const auto number = number_in(text)) {
    if (*number < kLeastUnixSeconds) return std::nullopt;
    return Instant(rounded_up(*number < kLeastUnixMilliseconds ? *number * 1000 : *number));
  }
  const Time date = parse_rfc_3339(std::string(text));
  return date ? date : parse_http_date(std::string(text));
}

// Takes an instant or a delay. `skew` is how far this machine's clock is ahead of the provider's.
Time parse_time(std::string_view text, Instant now, milliseconds skew = {}) {
  if (const Time instant = parse_instant(text)) return *instant + skew;
  if (const Delay delay = parse_delay(text)) return now + *delay;
  return std::nullopt;
}

std::string_view value_of(const Headers& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  return found == headers.end() ? std::string_view() : base::trim(found->second);
}

milliseconds clock_skew(const Headers& headers, Instant now) {
  const Time sent = parse_http_date(std::string(value_of(headers, "date")));
  return sent && std::chrono::abs(now - *sent) > kNoticeableSkew ? now - *sent : milliseconds();
}

// Whether `name` is the header with the reset time of a limit that is used up. A reply lists the reset times
// of all its limits, and waiting for one that still has room could mean waiting for a week.
bool resets_a_spent_limit(const Headers& headers, std::string_view name) {
  constexpr std::string_view kReset = "-reset";
  const std::size_t at = name.find(kReset);
  if (at == std::string_view::npos) return false;
  const std::string before(name.substr(0, at));
  const std::string after(name.substr(at + kReset.size()));
  if (name.starts_with("anthropic-ratelimit-unified")) {
    // Overage is paid use beyond the subscription. It is "rejected" for everyone who has not bought any.
    return !before.ends_with("-overage") && value_of(headers, before + "-status") == "rejected";
  }
  if (name.starts_with("x-codex-")) return number_in(value_of(headers, before + "-used-percent")) >= 100.0;
  if (!name.starts_with("anthropic-ratelimit-") && !name.starts_with("x-ratelimit-")) return false;
  const std::string_view remaining = value_of(headers, before + "-remaining" + after);
  // Some servers name a single limit, and only when it is the reason for their refusal.
  return remaining == "0" || (remaining.empty() && name == "x-ratelimit-reset");
}

// A member that may be a number or a string.
std::string scalar_text(const base::Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() ? base::to_text(value) : "";
}

// Within a stream, OpenAI gives the delay only in its message: "... Please try again in 1.5s. Visit ...".
Time time_in_message(std::string_view message, Instant now) {
  constexpr std::string_view kLead = "try again in ";
  const std::size_t at = message.find(kLead);
  if (at == std::string_view::npos) return std::nullopt;
  std::string_view word = message.substr(at + kLead.size());
  word = word.substr(0, word.find(' '));
  if (word.ends_with('.')) word.remove_suffix(1);
  // A bare number's unit is in the next word, and may be any.
  return number_in(word) ? std::nullopt : parse_time(word, now);
}

// OpenRouter repeats the headers of the limit in the error.
Headers headers_within(const base::Json& error) {
  Headers headers;
  const base::Json& listed = member(member(error, "metadata"), "headers");
  if (!listed.is_object()) return headers;
  constexpr std::size_t kMostHeaders = 64;
  for (const auto& [name, value] : listed.get_ref<const base::Json::object_t&>()) {
    if (headers.size() < kMostHeaders) headers.emplace_back(base::to_lower(name), scalar_text(value));
  }
  return headers;
}

}  // namespace

std::optional<Instant> read_instant(std::string_view text) {
  return parse_instant(text);
}

Instant instant_now() {
  return std::chrono::ceil<milliseconds>(std::chrono::system_clock::now());
}

RetryAdvice advice_in_headers(const Headers& headers, Instant now) {
  const milliseconds skew = clock_skew(headers, now);
  RetryAdvice advice{.asked = parse_time(value_of(headers, "retry-after"), now, skew)};
  if (const auto exact = number_in(value_of(headers, "retry-after-ms")))
    advice.asked = now + rounded_up(*exact);
  for (const auto& [name, value] : headers) {
    if (resets_a_spent_limit(headers, name))
      advice.refilled = std::max(advice.refilled, parse_time(base::trim(value), now, skew));
  }
  return advice;
}

RetryAdvice advice_in_error(const base::Json& error, Instant now) {
  RetryAdvice advice = advice_in_headers(headers_within(error), now);
  const auto consider = [&](const Time& time) {
    if (!advice.asked) advice.asked = time;
  };
  // A Codex subscription's usage limit.
  consider(parse_time(scalar_text(member(error, "resets_in_seconds")), now));
  consider(parse_time(scalar_text(member(error, "resets_at")), now));
  // Gemini's RetryInfo.
  if (const base::Json& details = member(error, "details"); details.is_array()) {
    for (const base::Json& detail : details) consider(parse_time(text_of(detail, "retryDelay"), now));
  }
  consider(time_in_message(text_of(error, "message"), now));
  return advice;
}

}  // namespace bulkhead::credentials
