#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

using namespace std::chrono_literals;

// A millionth of a dollar for a token in, and ten for one out.
class Charging : public BrokerTest {
 protected:
  Charging() { config.model.prices = {"test-model=1,10,0.1,1"}; }

  static ModelRequest conversation(const Json& messages, const Json& patch = Json::object()) {
    Json body{{"model", "test-model"}, {"max_tokens", 64000}, {"messages", messages}};
    body.merge_patch(patch);
    return post("/v1/messages", body);
  }
  static Json says(const Json& content) { return {{"role", "user"}, {"content", content}}; }

  void counted_as(const ModelRequest& request, int tokens) {
    answer(*admit(request), Json{{"usage", {{"input_tokens", tokens}, {"output_tokens", 1}}}}.dump());
  }

  Json broken_after(std::chrono::seconds time, const ModelRequest& request, const base::Strings& events) {
    const auto meter = admit(request);
    now += time;
    return answer(*meter, stream(events));
  }

  const std::string long_text = std::string(100'000, 'x');
  const ModelRequest small = message(R"({"max_tokens":64000})");
  const std::string start =
      R"({"type":"message_start","message":{"usage":{"input_tokens":50,"output_tokens":1}}})";
  const std::string thinking = R"({"type":"content_block_start","content_block":{"type":"thinking"}})";
};

TEST_F(Charging, AnExtensionReservesTheLastCountAndTheNewBytes) {
  const Json marked{{"type", "text"}, {"text", long_text}, {"cache_control", {{"type", "ephemeral"}}}};
  counted_as(conversation(Json::array({says(Json::array({marked}))})), 20'000);
  const Json longer = Json::array({says(long_text), says(std::string(1000, 'y'))});
  EXPECT_NEAR(reservation(conversation(longer)).input_tokens, 21'250, 250);
  EXPECT_NEAR(reservation(conversation(longer, {{"system", std::string(5000, 's')}})).input_tokens, 26'250,
              250);

  EXPECT_GT(reservation(conversation(Json::array({says(long_text + "!")}))).input_tokens, 100'000);
  EXPECT_GT(reservation(conversation(longer, {{"model", "claude-haiku-4-5"}})).input_tokens, 100'000);
  EXPECT_GT(reservation(conversation(longer, {{"thinking", {{"type", "adaptive"}}}})).input_tokens, 100'000);
}

TEST_F(Charging, WhatTheLastCountLeftOutIsStillReserved) {
  const Json deferred{
      {"tools", Json::array({{{"name", "big"}, {"description", long_text}, {"defer_loading", true}}})}};
  counted_as(conversation(Json::array({says("hi")}), deferred), 10);
  const Json reference = json(R"([{"type":"tool_reference","tool_name":"big"}])");
  EXPECT_LT(reservation(conversation(Json::array({says("hi"), says("on")}), deferred)).input_tokens, 2000);
  EXPECT_GT(reservation(conversation(Json::array({says("hi"), says(reference)}), deferred)).input_tokens,
            100'000);

  const Json clearing = json(R"({"context_management":{"edits":[{"type":"clear_tool_uses_20250919"}]}})");
  counted_as(conversation(Json::array({says(long_text)}), clearing), 10);
  EXPECT_GT(reservation(conversation(Json::array({says(long_text)}), clearing)).input_tokens, 100'000);

  const Json hidden{{"type", "tool_use"}, {"input", {{"cache_control", long_text}}}};
  EXPECT_GT(reservation(conversation(Json::array({says(Json::array({hidden}))}))).input_tokens, 100'000);
}

TEST_F(Charging, TheCountAndNotTheBytesPicksTheLongRates) {
  const Json haiku{{"model", "claude-haiku-5-5"}, {"max_tokens", 1}};
  const Json first = Json::array({says(long_text + long_text)});
  counted_as(conversation(first, haiku), 50'000);
  EXPECT_NEAR(reservation(conversation(first, haiku)).usd, 50'000 * 0.125 / 1e6, 2e-4);
}

TEST_F(Charging, AnErrorBeforeAnyOutputCostsOnlyTheInputThatWasReported) {
  const Json overloaded =
      broken_after(9s, small, {start, R"({"type":"error","error":{"type":"overloaded_error"}})"});
  EXPECT_EQ(overloaded["usd"], 50e-6);
  EXPECT_FALSE(overloaded.contains("held_usd"));

  restart();
  config.model.provider = "openai";
  const Json limited = broken_after(
      9s, post("/v1/responses", json(R"({"model":"test-model","input":"hi"})")),
      {R"({"type":"response.failed","response":{"usage":null,"error":{"code":"rate_limit_exceeded"}}})"});
  EXPECT_EQ(limited["usd"], 0);
  EXPECT_FALSE(limited.contains("held_usd"));
}

TEST_F(Charging, ACutStreamIsChargedForTheTimeThatItRan) {
  EXPECT_EQ(broken_after(9s, small, {start, thinking})["usage"]["output_tokens"], 2500);
  EXPECT_EQ(broken_after(1h, small, {start, thinking})["usage"]["output_tokens"], 64000);
  const Json burst{{"type", "content_block_delta"}, {"delta", {{"text", std::string(9000, 'x')}}}};
  EXPECT_EQ(broken_after(0s, small, {start, burst.dump()})["usage"]["output_tokens"], 3000);

  broken_after(10s, small, {start, R"({"type":"message_delta","usage":{"output_tokens":10000}})"});
  EXPECT_EQ(broken_after(9s, small, {start, thinking})["usage"]["output_tokens"], 15000)
      << "it was seen to be fast";
}

TEST_F(Charging, ACallThatWasLeftHoldsItsWholeAnswerUnlessItIsKnownToStop) {
  const auto held = [&](const char* patch) {
    const auto meter = admit(message(patch));
    Headers headers;
    meter->response(200, headers);
    meter->body(stream({start, thinking}), false);
    return meter->settle().value("held_usd", 0.0);
  };
  EXPECT_LT(held(R"({"max_tokens":64000,"stream":true})"), 0.01);
  EXPECT_GT(held(R"({"max_tokens":64000})"), 0.6);
}

TEST_F(Charging, WhatACallMayHaveCostIsHeldAcrossResumes) {
  config.model.prices = {"test-model=0,10000"};
  config.budget.usd = 0.3;
  const Json record = answer(*admit(message()), "{}", 504);
  EXPECT_EQ(record["held_usd"].get<double>() + record["usd"].get<double>(), 0.2);
  restart();
  EXPECT_THAT(refusal(message()).reason, HasSubstr("$0.20 is held"));
  EXPECT_EQ(recorded_spend(config.ledger).usd, 0);
}

TEST_F(Charging, AStatedCostIsChargedInEveryDialect) {
  const auto charged = [&](const char* provider, const std::string& path, const std::string& reply) {
    restart();
    config.model = {.provider = provider};
    return answer(*admit(post(path, {{"model", "gpt-5"}})), reply)["usd"].get<double>();
  };
  const std::string usage =
      R"({"usage":{"input_tokens":9,"output_tokens":9,"prompt_tokens":9,"completion_tokens":9,)";
  for (const std::string path : {"/api/v1/messages", "/api/v1/responses", "/api/v1/chat/completions"}) {
    EXPECT_EQ(charged("openrouter", path, usage + R"("cost":0.25}})"), 0.25) << path;
    EXPECT_EQ(
        charged("openrouter", path,
                usage + R"("cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":0.5}}})"),
        0.75);
    EXPECT_LT(charged("openrouter", path, usage + R"("cost":0.25,"is_byok":true}})"), 0.001);
  }
  EXPECT_EQ(
      charged(
          "gemini", "/v1beta/models/gpt-5:generateContent",
          R"({"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"cost":0.25}})"),
      0.25);
}

TEST_F(Charging, ADearerBillRaisesLaterReservations) {
  const ModelRequest request = message(R"({"model":"claude-opus-5","max_tokens":1000})");
  const double listed = reservation(request).usd;
  EXPECT_NEAR(reservation(message(R"({"model":"claude-opus-5","max_tokens":1000,"inference_geo":"us"})")).usd,
              1.1 * listed, 1e-3);
  EXPECT_EQ(answer(*admit(request),
                   R"({"usage":{"input_tokens":0,"output_tokens":1000,"inference_geo":"us"}})")["usd"],
            0.0275);
  EXPECT_NEAR(reservation(request).usd, 1.1 * listed, 1e-6);
  answer(*admit(request), R"({"usage":{"input_tokens":0,"output_tokens":1000,"cost":0.075}})");
  EXPECT_NEAR(reservation(request).usd, 3 * listed, 1e-6);
}

TEST_F(Charging, ARoutedModelIsReservedForADearerHost) {
  config.model.provider = "openrouter";
  const Json body{{"model", "moonshotai/kimi-k3"}, {"messages", Json::array({says(long_text)})}};
  const Spend reserved = reservation(post("/api/v1/chat/completions", body));
  EXPECT_EQ(json(sent.body)["max_tokens"], reserved.output_tokens);
  EXPECT_NEAR(reserved.usd, 2 * (0.1 * 15.9 / 5 + 0.128 * 15.9), 0.01);
}

}  // namespace
}  // namespace bulkhead::credentials
