// An agent talks until the budget stops it, to a simulated provider that keeps its own tally.

#include <random>

#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

// Input is ten times as dear as a large model's, so that texts a tenth as long cost what real ones do.
constexpr double kInputRate = 50e-6;
constexpr double kCachedRate = 5e-6;
constexpr double kCacheWriteRate = 62.5e-6;
constexpr double kOutputRate = 25e-6;
constexpr std::uint64_t kOutputLimit = 32'000;
constexpr int kTokensPerSecond = 80;

struct Tokens {
  std::uint64_t cached = 0;
  std::uint64_t fresh = 0;
  std::uint64_t output = 0;
};

// One dialect, as both ends speak it.
struct Wire {
  const char* name;
  const char* provider;
  const char* path;
  const char* list;
  const char* limit;  // a JSON pointer
  double fresh_rate;
  Json (*item)(const std::string& text);
  Json (*opening)(const Tokens&);
  Json (*piece)(const std::string& text);
  Json (*closing)(const Tokens&);
  const char* error;
};

void PrintTo(const Wire& wire, std::ostream* out) {
  *out << wire.name;
}

Json plain_item(const std::string& text) {
  return {{"role", "user"}, {"content", text}};
}

Json inclusive_usage(const std::string& input, const std::string& output, const Tokens& tokens) {
  return {{input, tokens.cached + tokens.fresh},
          {input + "_details", {{"cached_tokens", tokens.cached}}},
          {output, tokens.output}};
}

Wire messages_wire() {
  return {"messages",
          "anthropic",
          "/v1/messages",
          "messages",
          "/max_tokens",
          kCacheWriteRate,
          plain_item,
          [](const Tokens& tokens) -> Json {
            const Json usage{{"input_tokens", 0},
                             {"cache_read_input_tokens", tokens.cached},
                             {"cache_creation_input_tokens", tokens.fresh},
                             {"output_tokens", 1}};
            return {{"type", "message_start"}, {"message", {{"usage", usage}}}};
          },
          [](const std::string& text) -> Json {
            return {{"type", "content_block_delta"}, {"delta", {{"text", text}}}};
          },
          [](const Tokens& tokens) -> Json {
            return {{"type", "message_delta"}, {"usage", {{"output_tokens", tokens.output}}}};
          },
          R"({"type":"error","error":{"type":"overloaded_error"}})"};
}

Wire responses_wire() {
  return {"responses",
          "openai",
          "/v1/responses",
          "input",
          "/max_output_tokens",
          kInputRate,
          plain_item,
          [](const Tokens&) { return json(R"({"type":"response.created","response":{"usage":null}})"); },
          [](const std::string& text) -> Json {
            return {{"type", "response.output_text.delta"}, {"delta", text}};
          },
          [](const Tokens& tokens) -> Json {
            return {{"type", "response.completed"},
                    {"response", {{"usage", inclusive_usage("input_tokens", "output_tokens", tokens)}}}};
          },
          R"({"type":"response.failed","response":{"usage":null,"error":{"code":"rate_limit_exceeded"}}})"};
}

Wire chat_wire(const char* name, const char* provider, const char* path) {
  return {name,
          provider,
          path,
          "messages",
          "/max_tokens",
          kInputRate,
          plain_item,
          [](const Tokens&) { return json(R"({"choices":[{"delta":{"role":"assistant"}}]})"); },
          [](const std::string& text) -> Json {
            return {{"choices", Json::array({{{"delta", {{"content", text}}}}})}};
          },
          [](const Tokens& tokens) -> Json {
            return {{"choices", Json::array()},
                    {"usage", inclusive_usage("prompt_tokens", "completion_tokens", tokens)}};
          },
          R"({"error":{"code":429}})"};
}

Wire gemini_wire() {
  return {
      "gemini",
      "gemini",
      "/v1beta/models/test-model:streamGenerateContent",
      "contents",
      "/generationConfig/maxOutputTokens",
      kInputRate,
      [](const std::string& text) -> Json { return {{"parts", Json::array({{{"text", text}}})}}; },
      [](const Tokens&) { return Json::object(); },
      [](const std::string& text) -> Json {
        return {{"candidates", Json::array({{{"content", {{"parts", Json::array({{{"text", text}}})}}}}})}};
      },
      [](const Tokens& tokens) -> Json {
        const Json usage{{"promptTokenCount", tokens.cached + tokens.fresh},
                         {"cachedContentTokenCount", tokens.cached},
                         {"thoughtsTokenCount", tokens.output}};
        return {{"candidates", json(R"([{"finishReason":"STOP"}])")}, {"usageMetadata", usage}};
      },
      R"({"error":{"code":503}})"};
}

// Of a hundred calls.
struct Weather {
  unsigned errors = 0;
  unsigned cuts = 0;
  unsigned cache_misses = 0;
  unsigned dense_texts = 0;  // with a token for each byte
};

class LongConversation : public BrokerTest, public testing::WithParamInterface<Wire> {
 protected:
  void talk(unsigned seed, const Weather& weather) {
    restart();
    config.ledger.clear();
    config.model = {.provider = wire_.provider,
                    .prices = {"test-model=50,25,5," + std::to_string(wire_.fresh_rate * 1e6)}};
    random_.seed(seed);
    tally = held = 0;
    prompt_tokens_ = cached_tokens_ = 0;
    Json body{{"model", "test-model"}, {"stream", true}};
    body[Json::json_pointer(wire_.limit)] = kOutputLimit;
    for (bool answered = true;;) {
      if (answered) {
        const std::size_t bytes = 100 + random_() % 1000;
        body[wire_.list].push_back(wire_.item(std::string(bytes, 'x')));
        prompt_tokens_ += happens(weather.dense_texts) ? bytes : bytes * 2 / 7;
      }
      ModelRequest request = post(wire_.path, body);
      auto verdict = broker().admit(request);
      if (std::holds_alternative<Refusal>(verdict)) return;
      Meter& meter = *std::get<std::unique_ptr<Meter>>(verdict);
      answered = serve(meter, json(request.body)[Json::json_pointer(wire_.limit)], weather);
      held += meter.settle().value("held_usd", 0.0);
      ASSERT_LE(tally, config.budget.usd) << "seed " << seed;
      ASSERT_LE(broker().spent().usd, config.budget.usd) << "seed " << seed;
    }
  }

  double tally = 0;
  double held = 0;

 private:
  bool happens(unsigned in_a_hundred) { return random_() % 100 < in_a_hundred; }

  // Returns whether the answer was whole.
  bool serve(Meter& meter, std::uint64_t limit, const Weather& weather) {
    const std::uint64_t cached = happens(weather.cache_misses) ? 0 : cached_tokens_;
    Tokens tokens{cached, prompt_tokens_ - cached, std::min<std::uint64_t>(limit, 50 + random_() % 700)};
    const bool fails = happens(weather.errors);
    if (fails && happens(50)) {
      answer(meter, wire_.error, 429);
      return false;
    }
    const Json opening = wire_.opening(tokens);
    if (fails) {
      // Only input that a provider has reported is on its bill.
      if (opening.contains("message")) bill({tokens.cached, tokens.fresh, 0});
      answer(meter, stream({opening.dump(), wire_.error}));
      return false;
    }
    const bool cut = happens(weather.cuts);
    if (cut) tokens.output = 1 + random_() % tokens.output;
    bill(tokens);
    now += std::chrono::milliseconds(tokens.output * 1000 / kTokensPerSecond);
    // Most of the output is thinking, which the stream doesn't show.
    base::Strings events{opening.dump(), wire_.piece(std::string(tokens.output, 'y')).dump()};
    if (!cut) events.push_back(wire_.closing(tokens).dump());
    answer(meter, stream(events));
    return !cut;
  }

  void bill(const Tokens& tokens) {
    tally += kCachedRate * tokens.cached + wire_.fresh_rate * tokens.fresh + kOutputRate * tokens.output;
    cached_tokens_ = prompt_tokens_;
  }

  const Wire wire_ = GetParam();
  std::mt19937 random_;
  std::uint64_t prompt_tokens_ = 0;
  std::uint64_t cached_tokens_ = 0;
};

constexpr unsigned kSeeds = 3;

TEST_P(LongConversation, UsesMostOfTheBudgetAndIsChargedExactlyDespiteErrors) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    talk(seed, {.errors = 10, .cache_misses = 1});
    EXPECT_GE(tally, 8) << seed;
    EXPECT_NEAR(broker().spent().usd, tally, 1e-6) << seed;
  }
}

TEST_P(LongConversation, IsChargedWithinATwentiethWhenStreamsAreCut) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    talk(seed, {.errors = 10, .cuts = 5});
    EXPECT_NEAR(broker().spent().usd, tally, tally / 20) << seed;
    // Only Messages tells at the start of a stream what it read from the cache. Elsewhere a miss is held.
    EXPECT_GE(tally + (GetParam().name == std::string("messages") ? 0 : held), 8) << seed;
  }
}

TEST_P(LongConversation, NeverPassesTheCapWhateverHappens) {
  for (unsigned seed = 0; seed < 10 * kSeeds; ++seed) {
    talk(seed, {.errors = 10, .cuts = 30, .cache_misses = 40, .dense_texts = 30});
    EXPECT_GT(tally, 1) << seed;
    EXPECT_GE(broker().spent().usd + held + 1e-6, tally) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Dialects, LongConversation,
    testing::Values(messages_wire(), responses_wire(),
                    chat_wire("openai_chat", "openai", "/v1/chat/completions"),
                    chat_wire("compatible_chat", "openrouter", "/api/v1/chat/completions"), gemini_wire()),
    [](const auto& instance) { return instance.param.name; });

}  // namespace
}  // namespace bulkhead::credentials
