#pragma once

#include <chrono>
#include <cstdint>

#include "credentials/allowance.h"
#include "credentials/call_outcome.h"
#include "credentials/conversations.h"

namespace bulkhead::credentials {

using Seconds = std::chrono::duration<double>;

// What was known of a call's cost before it was sent.
struct Estimate {
  const Price* price = nullptr;
  Forecast input;
  bool hour_cache = false;
  double markup = 1;
  double surcharge = 1;
  double tokens_per_second = 0;  // the most that the model writes
  std::uint64_t output_limit = 0;
  bool stops_when_left = false;  // or else the provider may finish, and bill, an answer that nobody reads

  Quote quote(std::uint64_t input_tokens) const { return {*price, input_tokens, hour_cache, markup}; }
  Spend reservation() const { return quote(input.most).with_output(output_limit); }
};

// What a model's settled calls have shown that its price doesn't.
class Experience {
 public:
  Estimate estimate(const Price& price, const Forecast& input, const VettedRequest& request) const;
  void learn(const Estimate& estimate, const Usage& usage, const Spend& charged, Seconds took);

 private:
  double markup_ = 1;
  double tokens_per_second_ = 0;
};

struct Charge {
  Usage usage;
  Spend spend;
  // What the call may have cost beyond that. It is never reported as spent, but it counts against every cap.
  Spend held;
  bool estimated = false;
};

// What the provider would bill for a call that has ended, however it ended.
Charge charge_for(const Estimate& estimate, const CallOutcome& outcome, const Reading& reading, Seconds took);

}  // namespace bulkhead::credentials
