#include "credentials/charge.h"

#include <algorithm>

namespace bulkhead::credentials {
namespace {

// Tokens a second that a model is taken not to exceed until it is seen to. Only small, cheap ones are fast.
constexpr double kLargeModelSpeed = 250;
constexpr double kSmallModelSpeed = 1000;
constexpr double kSmallModelOutputRate = 5;
constexpr double kSpeedMargin = 1.5;
// A shorter call tells more of buffers than of the model, and a smaller one more of fees than of rates.
constexpr Seconds kShortestTimedCall{5};
constexpr std::uint64_t kSmallestPricedCall = 1000;
// For the provider to notice that nobody listens.
constexpr Seconds kStoppingTime{1};
constexpr std::uint64_t kUsualBytesPerToken = 3;

// OpenRouter lists a model at one host's rates, and may send a call to a dearer one.
constexpr double kRoutedMarkup = 2;

Spend cost_of(const Usage& usage, const Price& price) {
  const bool stated = usage.billed_usd && price.source != Price::Source::user;
  return Spend{} +
         Spend{stated ? *usage.billed_usd : usage.surcharge * price.usd(usage), usage.input(), usage.output};
}

// A provider bills nothing for an error, but a gateway that timed out may have left it working.
bool may_be_billed(const CallOutcome& outcome) {
  return outcome.sent && (outcome.status < 300 || outcome.status == 504 || outcome.status == 524);
}

Usage input_of(Usage usage) {
  usage.output = 0;
  usage.billed_usd.reset();
  return usage;
}

Spend excess(const Spend& most, const Spend& charged) {
  const auto over = [](auto high, auto low) { return high - std::min(high, low); };
  return Spend{} + Spend{over(most.usd, charged.usd), over(most.input_tokens, charged.input_tokens),
                         over(most.output_tokens, charged.output_tokens)};
}

// The input of a call that never gave its final usage.
struct InputGuess {
  Usage likely;
  Spend most;
};

InputGuess guess_input(const Estimate& estimate, const Reading& reading) {
  const Usage reported = input_of(reading.usage);
  const std::uint64_t tokens = reported.input();
  Usage likely = estimate.input.likely;
  likely.surcharge = estimate.surcharge;
  if (tokens == 0) return {likely, estimate.quote(estimate.input.most).input};
  if (reported.uncached < tokens) {
    Spend most = cost_of(reported, *estimate.price);
    most.usd *= std::max(1.0, estimate.markup / reported.surcharge);
    return {reported, most};
  }
  // Gemini may give the count at once, and the share that was cached only at the end.
  const std::uint64_t cached = std::min(tokens, likely.cache_read);
  return {{.uncached = tokens - cached, .cache_read = cached, .surcharge = reported.surcharge},
          estimate.quote(tokens).input};
}

}  // namespace

Estimate Experience::estimate(const Price& price, const Forecast& input, const VettedRequest& request) const {
  const double usual_speed = price.rates.output < kSmallModelOutputRate ? kSmallModelSpeed : kLargeModelSpeed;
  return {.price = &price,
          .input = input,
          .hour_cache = request.may_cache_for_an_hour(),
          .markup = std::max(markup_, (price.routed ? kRoutedMarkup : 1) * request.demand.surcharge),
          .surcharge = request.demand.surcharge,
          .tokens_per_second = std::max(usual_speed, kSpeedMargin * tokens_per_second_)};
}

void Experience::learn(const Estimate& estimate, const Usage& usage, const Spend& charged, Seconds took) {
  if (took >= kShortestTimedCall)
    tokens_per_second_ = std::max(tokens_per_second_, static_cast<double>(usage.output) / took.count());
  // An account may have a region as its default, and a gateway may bill above the list.
  markup_ = std::max(markup_, usage.surcharge);
  const double listed =
      Quote(*estimate.price, usage.input(), estimate.hour_cache, 1).with_output(usage.output).usd;
  if (usage.billed_usd && listed > 0 && charged.tokens() >= kSmallestPricedCall)
    markup_ = std::max(markup_, charged.usd / listed);
}

Charge charge_for(const Estimate& estimate, const CallOutcome& outcome, const Reading& reading,
                  Seconds took) {
  const Price& price = *estimate.price;
  if (reading.final) return {reading.usage, cost_of(reading.usage, price)};
  if (!may_be_billed(outcome)) return {};
  const bool wrote = outcome.status < 300 && (reading.began || reading.opened || reading.output_bytes > 0);
  const Usage reported = input_of(reading.usage);
  if (!wrote && reading.fault != Fault::none && outcome.status < 300)
    return {reported, cost_of(reported, price)};

  // Thinking is billed and not shown, so only the time bounds it.
  const auto in_time =
      static_cast<std::uint64_t>((took + kStoppingTime).count() * estimate.tokens_per_second);
  const auto output = [&](std::uint64_t seen) {
    return std::min(estimate.output_limit, std::max({in_time, seen, reading.usage.output}));
  };
  InputGuess input = guess_input(estimate, reading);
  Quote most = estimate.quote(input.most.input_tokens);
  most.input = input.most;
  input.likely.output = output(reading.output_bytes / kUsualBytesPerToken);

  const bool failed_at_once = !wrote && (outcome.cut_off || outcome.status >= 300);
  Charge charge{.usage = failed_at_once ? reported : input.likely, .estimated = true};
  charge.spend = cost_of(charge.usage, price);
  const bool was_left = !outcome.cut_off && outcome.status < 300 && reading.fault == Fault::none;
  const bool may_run_on = was_left && !estimate.stops_when_left;
  charge.held = excess(most.with_output(may_run_on ? estimate.output_limit : output(reading.output_bytes)),
                       charge.spend);
  return charge;
}

}  // namespace bulkhead::credentials
