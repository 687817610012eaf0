#pragma once

#include <optional>

#include <gmock/gmock.h>

#include "base/json.h"
#include "credentials/broker.h"

namespace bulkhead::credentials {

using base::Json;
using testing::HasSubstr;
using testing::Not;

inline const std::string kToken = "bulkhead-token";
inline const std::string kKey = "made-up-provider-key";

inline Json json(std::string_view text) {
  return Json::parse(text);
}

inline std::string header(const Headers& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  return found == headers.end() ? "" : found->second;
}

inline ModelRequest post(std::string target, const Json& body) {
  return {"POST", std::move(target), {{"authorization", "Bearer " + kToken}}, body.dump()};
}

// A small Messages request, with the members of `patch` merged in.
inline ModelRequest message(std::string_view patch = "{}") {
  Json body = json(R"({"model":"test-model","max_tokens":20,"messages":[{"role":"user","content":"hi"}]})");
  body.merge_patch(json(patch));
  return post("/v1/messages", body);
}

inline std::string reply_with_output(std::uint64_t tokens) {
  return Json{{"model", "test-model-1"}, {"usage", {{"input_tokens", 10}, {"output_tokens", tokens}}}}.dump();
}

inline std::string stream(const base::Strings& events) {
  return "data: " + base::join(events, "\n\ndata: ") + "\n\n";
}

// test-model's input is free, and each token of its output costs a cent.
class BrokerTest : public testing::Test {
 protected:
  Broker& broker() {
    if (!broker_) broker_.emplace(config, [this] { return now; });
    return *broker_;
  }
  void restart() { broker_.reset(); }

  // `sent` is then the request as the provider would get it.
  std::unique_ptr<Meter> admit(ModelRequest request) {
    auto verdict = broker().admit(request);
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) throw std::runtime_error(refusal->reason);
    sent = std::move(request);
    return std::get<std::unique_ptr<Meter>>(std::move(verdict));
  }

  // Its status is 0 when the request was not refused.
  Refusal refusal(ModelRequest request) {
    auto verdict = broker().admit(request);
    if (auto* meter = std::get_if<std::unique_ptr<Meter>>(&verdict)) (*meter)->never_sent();
    return std::holds_alternative<Refusal>(verdict) ? std::get<Refusal>(verdict) : Refusal{.status = 0};
  }

  // What the ledger sets aside for the request, which is then withdrawn.
  Spend reservation(ModelRequest request) {
    const auto meter = admit(std::move(request));
    const Spend with = recorded_spend(config.ledger);
    const Spend without = broker().spent();
    meter->never_sent();
    return {with.usd - without.usd, with.input_tokens - without.input_tokens,
            with.output_tokens - without.output_tokens};
  }

  // Returns the log's members; `passed` is then what the zone would get.
  Json answer(Meter& meter, std::string_view body, int status = 200, Headers headers = {}) {
    meter.response(status, headers);
    passed = meter.body(body, true);
    return meter.settle();
  }

  base::TempDir temp;
  BrokerConfig config{.model = {.provider = "anthropic", .prices = {"test-model=0,10000"}},
                      .token = kToken,
                      .key = kKey,
                      .ledger = temp.path() / "ledger.jsonl"};
  std::chrono::steady_clock::time_point now;
  ModelRequest sent;
  std::string passed;

 private:
  std::optional<Broker> broker_;
};

}  // namespace bulkhead::credentials
