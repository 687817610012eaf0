#include "credentials/dialects/reading.h"

#include <algorithm>

#include "base/json.h"
#include "credentials/dialects/vetting.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kMostEchoesAtOnce = 1000;

std::optional<double> usd_in(const base::Json& object, std::string_view name) {
  const base::Json& cost = member(object, name);
  return cost.is_number() && cost >= 0 && cost <= 1e6 ? std::optional(cost.get<double>()) : std::nullopt;
}

// Anthropic and Gemini give an empty account the code of a bad request or of a rate limit.
bool tells_of_no_credit(std::string_view message) {
  const Names phrases = {"credit balance is too low", "reached your specified API usage limits",
                         "prepayment credits are depleted"};
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return message.find(phrase) != std::string_view::npos; });
}

Fault fault_of(const base::Json& error) {
  const auto is_named = [&](Names names) {
    return is_one_of(text_of(error, "type"), names) || is_one_of(text_of(error, "code"), names);
  };
  // OpenRouter and Gemini use HTTP statuses as codes.
  const int status = static_cast<int>(std::min<std::uint64_t>(count_of(error, "code").value_or(0), 600));
  if (status == 402 || tells_of_no_credit(text_of(error, "message")) ||
      is_named({"insufficient_quota", "billing_error", "billing_hard_limit_reached", "usage_not_included",
                "budget_exceeded"})) {
    return Fault::no_credit;
  }
  if (status == 429 ||
      is_named({"rate_limit_error", "rate_limit_exceeded", "usage_limit_reached", "slow_down"}))
    return Fault::rate_limit;
  if ((is_outage(status) && status < 600) ||
      is_named({"overloaded_error", "api_error", "timeout_error", "server_error", "server_is_overloaded",
                "service_unavailable_error"})) {
    return Fault::outage;
  }
  return Fault::other;
}

}  // namespace

void read_inclusive_usage(const base::Json& usage, const std::string& input, const std::string& output,
                          Reading& reading) {
  const auto read = count_of(usage, input);
  const auto written = count_of(usage, output);
  if (!read || !written) return;
  const base::Json& details = member(usage, input + "_details");
  Usage counts;
  counts.cache_write = std::min(*read, count_of(details, "cache_write_tokens").value_or(0));
  counts.cache_read = std::min(*read - counts.cache_write, count_of(details, "cached_tokens").value_or(0));
  counts.uncached = *read - counts.cache_write - counts.cache_read;
  // Some compatible servers count thinking in the total alone.
  counts.output = std::max(*read + *written, count_of(usage, "total_tokens").value_or(0)) - *read;
  reading.usage = counts;
  reading.counted = true;
  read_stated_cost(usage, reading);
}

void read_stated_cost(const base::Json& usage, Reading& reading) {
  const auto cost = usd_in(usage, "cost");
  // With the user's own key behind it, OpenRouter's figure is only its fee.
  const auto upstream = member(usage, "is_byok") == true
                            ? usd_in(member(usage, "cost_details"), "upstream_inference_cost")
                            : std::optional(0.0);
  // An earlier event's figure would leave out the output since.
  reading.usage.billed_usd = cost && upstream ? std::optional(*cost + *upstream) : std::nullopt;
}

void note_echo(const base::Json& block, Reading& reading) {
  if (block.is_object() && reading.echoes.size() < kMostEchoesAtOnce)
    reading.echoes.push_back(fingerprint(block));
}

std::span<const base::Json> listed(const base::Json& object, std::string_view name) {
  const base::Json& value = member(object, name);
  if (!value.is_array()) return {};
  return value.get_ref<const base::Json::array_t&>();
}

void read_model(const base::Json& object, std::string_view name, Reading& reading) {
  if (is_model_name(text_of(object, name))) reading.model = text_of(object, name);
}

void read_error(const base::Json& object, Reading& reading) {
  const base::Json& nested = member(object, "error");
  // In a Responses stream, the event may itself be the error.
  if (nested.is_null() && text_of(object, "type") != "error") return;
  const base::Json& error = nested.is_null() ? object : nested;
  const Fault fault = fault_of(error);
  // One failure may be told in two events, of which only one has the cause.
  if (fault == Fault::other && reading.fault != Fault::none) return;
  reading.fault = fault;
  reading.advice = advice_in_error(error, instant_now());
}

bool is_outage(int status) {
  return status == 408 || status == 429 || status >= 500;
}

}  // namespace bulkhead::credentials
