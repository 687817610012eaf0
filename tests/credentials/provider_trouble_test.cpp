#include "credentials/retry_time.h"
#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

// 2030-01-01T00:00:00Z
constexpr Instant kNewYear{std::chrono::seconds(1'893'456'000)};

// In milliseconds after kNewYear, or -1.
std::int64_t delay(const std::optional<Instant>& time) {
  return time ? (*time - kNewYear).count() : -1;
}

std::int64_t asked(const Headers& headers) {
  return delay(advice_in_headers(headers, kNewYear).asked);
}

std::int64_t refilled(const Headers& headers) {
  return delay(advice_in_headers(headers, kNewYear).refilled);
}

std::int64_t asked_by_error(std::string_view error) {
  return delay(advice_in_error(json(error), kNewYear).asked);
}

TEST(RetryTime, RetryAfterIsSecondsOrADate) {
  EXPECT_EQ(asked({{"retry-after", "3"}}), 3000);
  EXPECT_EQ(asked({{"retry-after", "0.5"}}), 500);
  EXPECT_EQ(asked({{"retry-after", "3"}, {"retry-after-ms", "2100"}}), 2100);
  for (const char* date :
       {"Tue, 01 Jan 2030 00:01:00 GMT", "Tuesday, 01-Jan-30 00:01:00 GMT", "Tue Jan  1 00:01:00 2030"}) {
    EXPECT_EQ(asked({{"retry-after", date}}), 60'000) << date;
  }
  for (const char* nonsense : {"", "soon", "-1", "nan", "inf", "1e300", "3x", "s", "2030-01-01T00:00:09"})
    EXPECT_EQ(asked({{"retry-after", nonsense}}), -1) << nonsense;
}

TEST(RetryTime, ADateIsCorrectedForAWrongClock) {
  EXPECT_EQ(
      asked({{"date", "Tue, 01 Jan 2030 02:00:00 GMT"}, {"retry-after", "Tue, 01 Jan 2030 02:00:30 GMT"}}),
      30'000);
}

TEST(RetryTime, OnlyALimitThatIsUsedUpCounts) {
  EXPECT_EQ(refilled({{"anthropic-ratelimit-requests-remaining", "0"},
                      {"anthropic-ratelimit-requests-reset", "2030-01-01T01:00:07.5+01:00"},
                      {"anthropic-ratelimit-input-tokens-remaining", "9000"},
                      {"anthropic-ratelimit-input-tokens-reset", "2030-01-01T00:00:50Z"}}),
            7500);
  EXPECT_EQ(refilled({{"x-ratelimit-remaining-tokens", "0"},
                      {"x-ratelimit-reset-tokens", "1m30.5s"},
                      {"x-ratelimit-remaining-requests", "12"},
                      {"x-ratelimit-reset-requests", "7h"}}),
            90'500);
  EXPECT_EQ(refilled({{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "1893456004000"}}), 4000);
  EXPECT_EQ(refilled({{"x-ratelimit-remaining", "3"}, {"x-ratelimit-reset", "1893456004000"}}), -1);
  EXPECT_EQ(refilled({{"x-codex-primary-used-percent", "100.0"},
                      {"x-codex-primary-reset-at", "1893459600"},
                      {"x-codex-secondary-used-percent", "40"},
                      {"x-codex-secondary-reset-at", "1893956000"}}),
            3'600'000);
}

TEST(RetryTime, ASubscriptionWaitsForItsLastRejectedWindow) {
  const auto with_week = [](const char* status) {
    const std::string unified = "anthropic-ratelimit-unified-";
    return refilled({{unified + "5h-status", "rejected"},
                     {unified + "5h-reset", "1893456100"},
                     {unified + "7d-status", status},
                     {unified + "7d-reset", "1893456900"},
                     {unified + "overage-status", "rejected"},
                     {unified + "overage-reset", "1895000000"}});
  };
  EXPECT_EQ(with_week("allowed_warning"), 100'000);
  EXPECT_EQ(with_week("rejected"), 900'000);
}

TEST(RetryTime, AnErrorMayNameTheTime) {
  EXPECT_EQ(asked_by_error(R"({"type":"usage_limit_reached","resets_at":1893456060})"), 60'000);
  EXPECT_EQ(asked_by_error(R"({"type":"usage_limit_reached","resets_in_seconds":90})"), 90'000);
  EXPECT_EQ(asked_by_error(R"({"code":429,"details":[7,{"links":[]},{"retryDelay":"33s"}]})"), 33'000);
  EXPECT_EQ(asked_by_error(R"({"message":"Slow down. Please try again in 250ms. Thanks."})"), 250);
  EXPECT_EQ(asked_by_error(R"({"message":"Please try again in 5 minutes."})"), -1);
  EXPECT_EQ(asked_by_error("[1]"), -1);
  const Json routed =
      json(R"({"metadata":{"headers":{"X-RateLimit-Remaining":"0","X-RateLimit-Reset":"1893456002000"}}})");
  EXPECT_EQ(delay(advice_in_error(routed, kNewYear).refilled), 2000);
}

class ProviderTrouble : public BrokerTest {
 protected:
  TurnReport turn_with(std::string_view body, int status = 200, Headers headers = {}) {
    answer(*admit(request), body, status, std::move(headers));
    return broker().end_turn();
  }

  static auto in_about(int seconds) {
    const std::int64_t then = (instant_now() + std::chrono::seconds(seconds)).time_since_epoch().count();
    return testing::AllOf(testing::Ge(then - 5000), testing::Le(then + 5000));
  }

  ModelRequest request = message();
};

TEST_F(ProviderTrouble, TheNamedTimeComesBeforeALimitsReset) {
  Headers headers{{"x-ratelimit-remaining-requests", "0"}, {"x-ratelimit-reset-requests", "1h"}};
  EXPECT_THAT(turn_with("{}", 429, headers).retry_at_ms, in_about(3600));
  EXPECT_EQ(turn_with("{}", 503, headers).retry_at_ms, 0);
  headers.emplace_back("retry-after", "60");
  EXPECT_THAT(turn_with("{}", 429, headers).retry_at_ms, in_about(60));
  EXPECT_THAT(turn_with("{}", 503, headers).retry_at_ms, in_about(60));
  answer(*admit(request), "{}", 429, headers);
  EXPECT_EQ(turn_with(reply_with_output(1), 200, headers).retry_at_ms, 0);
}

TEST_F(ProviderTrouble, AnEmptyAccountIsNotWaitedFor) {
  const std::vector<std::pair<int, std::string>> replies{
      {402, "{}"},
      {429, R"({"error":{"type":"insufficient_quota"}})"},
      {400, R"({"error":{"type":"budget_exceeded"}})"},
      {400, R"({"error":{"type":"invalid_request_error","message":"Your credit balance is too low."}})"},
      {200, stream({R"({"type":"error","error":{"type":"billing_error"}})"})}};
  for (const auto& [status, body] : replies) {
    const TurnReport turn = turn_with(body, status, {{"retry-after", "9"}});
    EXPECT_TRUE(turn.out_of_credit) << body;
    EXPECT_FALSE(turn.provider_unavailable || turn.key_rejected) << body;
    EXPECT_EQ(turn.retry_at_ms, 0) << body;
  }
  EXPECT_FALSE(turn_with(R"({"error":{"type":"rate_limit_error"}})", 429).out_of_credit);
}

TEST_F(ProviderTrouble, AStreamIsServedOnceTheModelHasSpoken) {
  const std::string start = R"({"type":"message_start","message":{}})";
  const std::string text = R"({"type":"content_block_delta"})";
  const std::string overload = R"({"type":"error","error":{"type":"overloaded_error"}})";
  const auto unavailable_and_served = [&](const base::Strings& events) {
    const TurnReport turn = turn_with(stream(events));
    return std::pair(turn.provider_unavailable, turn.calls_served);
  };
  using testing::Pair;
  EXPECT_THAT(unavailable_and_served({start, overload}), Pair(true, 0));
  EXPECT_THAT(unavailable_and_served({start, text, overload}), Pair(true, 1));
  EXPECT_THAT(unavailable_and_served({start}), Pair(true, 0));
  EXPECT_THAT(unavailable_and_served({start, text}), Pair(true, 1));
  EXPECT_THAT(unavailable_and_served({start, text, R"({"type":"message_stop"})"}), Pair(false, 1));
  EXPECT_THAT(unavailable_and_served({R"({"type":"error","error":{"type":"invalid_request_error"}})"}),
              Pair(false, 0));
}

TEST_F(ProviderTrouble, OpenAiReportsLimitsWithinItsStreams) {
  config.model.provider = "openai";
  request = post("/v1/responses", json(R"({"model":"test-model","max_output_tokens":20,"input":"hi"})"));
  const std::string cause = R"("code":"rate_limit_exceeded","message":"Please try again in 40s.")";
  for (const std::string& event : {R"({"type":"error",)" + cause + "}",
                                   R"({"type":"response.failed","response":{"error":{)" + cause + "}}}"}) {
    EXPECT_THAT(turn_with(stream({event})).retry_at_ms, in_about(40)) << event;
  }
  request = post("/v1/chat/completions", json(R"({"model":"test-model","max_tokens":20,"messages":[]})"));
  const std::string chunk = R"({"choices":[{"delta":{"content":"a"}}]})";
  EXPECT_TRUE(turn_with(stream({chunk, R"({"choices":[{"error":{"code":502}}]})"})).provider_unavailable);
  EXPECT_TRUE(turn_with(stream({chunk})).provider_unavailable);
  EXPECT_FALSE(turn_with(stream({chunk, "[DONE]"})).provider_unavailable);
}

TEST_F(ProviderTrouble, AStreamThatTheAgentLeftIsNoOutage) {
  const auto meter = admit(request);
  Headers headers;
  meter->response(200, headers);
  meter->body(stream({R"({"type":"message_start","message":{}})"}), false);
  meter->settle();
  EXPECT_FALSE(broker().end_turn().provider_unavailable);
}

}  // namespace
}  // namespace bulkhead::credentials
