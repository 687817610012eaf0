#include <sys/wait.h>

#include <random>

#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

using Budget = BrokerTest;

TEST_F(Budget, ASettlementIsLoggedAndReported) {
  EXPECT_EQ(answer(*admit(message(R"({"temperature":0.5})")), reply_with_output(7)), json(R"({
    "model": {"asked": "test-model", "answered": "test-model-1"},
    "usage": {"input_tokens": 10, "output_tokens": 7, "cache_read_tokens": 0, "cache_write_tokens": 0},
    "usd": 0.07, "estimated": false, "default_price": false,
    "sampling": {"temperature": 0.5, "max_tokens": 20}})"));
  const TurnReport turn = broker().end_turn();
  EXPECT_EQ(turn.spend, (Spend{0.07, 10, 7}));
  EXPECT_EQ(turn.models, base::Strings{"test-model-1"});
  EXPECT_EQ(broker().end_turn().spend, Spend{});
  EXPECT_EQ(recorded_spend(config.ledger), turn.spend);
}

TEST_F(Budget, ARequestWaitsForThoseInFlightAndIsThenRefused) {
  config.budget.usd = 1;
  std::vector<std::unique_ptr<Meter>> meters(5);
  for (auto& meter : meters) meter = admit(message());
  ModelRequest sixth = message();
  EXPECT_TRUE(std::holds_alternative<Wait>(broker().admit(sixth)));
  EXPECT_EQ(sixth.headers, message().headers);
  for (const auto& meter : meters) answer(*meter, reply_with_output(20));
  EXPECT_FALSE(broker().end_turn().budget_exceeded);

  const Refusal refused = refusal(sixth);
  EXPECT_EQ(refused.status, 400);
  EXPECT_THAT(refused.body, HasSubstr("budget exceeded"));
  EXPECT_EQ(refused.body.find_first_of("0123456789"), std::string::npos);
  EXPECT_TRUE(broker().end_turn().budget_exceeded);
  EXPECT_EQ(broker().spent().usd, 1);
}

TEST_F(Budget, AShortfallSaysWhatWasSpentAndWhatWasNeeded) {
  config.budget.usd = 0.25;
  answer(*admit(message()), reply_with_output(15));
  refusal(message());
  EXPECT_THAT(
      broker().end_turn().shortfall,
      testing::AllOf(HasSubstr("$0.15 of the run's budget of $0.25 is spent"), HasSubstr("needed $0.20"),
                     HasSubstr("higher --budget-usd"), Not(HasSubstr("--price"))));
  restart();
  config.budget = {.turn_tokens = 50};
  refusal(message(R"({"model":"unheard-of"})"));
  EXPECT_THAT(broker().end_turn().shortfall,
              testing::AllOf(HasSubstr("--turn-budget-tokens"), HasSubstr("--price unheard-of=IN,OUT")));
}

TEST_F(Budget, ALoweredLimitKeepsThinkingValid) {
  const ModelRequest request =
      message(R"({"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999},
    "context_management":{"edits":[{"type":"clear_thinking_20251015"}]}})");
  config.budget.usd = 30;
  answer(*admit(request), reply_with_output(2500));
  EXPECT_EQ(json(sent.body)["max_tokens"], 3000);
  EXPECT_EQ(json(sent.body)["thinking"]["budget_tokens"], 1500);
  EXPECT_FALSE(broker().end_turn().budget_exceeded);

  answer(*admit(request), reply_with_output(500));
  EXPECT_EQ(json(sent.body)["max_tokens"], 500);
  EXPECT_FALSE(json(sent.body).contains("thinking"));
  EXPECT_EQ(json(sent.body)["context_management"]["edits"], Json::array());
  EXPECT_TRUE(broker().end_turn().budget_exceeded) << "the answer ran into the lowered limit";
}

TEST_F(Budget, TheDefaultCapAdmitsClaudeCodeOnAnUnknownModel) {
  const Json patch{
      {"model", "claude-unheard-of"}, {"max_tokens", 128000}, {"system", std::string(100'000, 'x')}};
  const Json record = answer(*admit(message(patch.dump())), reply_with_output(1000));
  EXPECT_GT(json(sent.body)["max_tokens"], 64000);
  EXPECT_EQ(record["default_price"], true);
  EXPECT_DOUBLE_EQ(record["usd"], (10 * 15 + 1000 * 75) / 1e6);
}

TEST_F(Budget, AnImageIsNotReservedByItsBytes) {
  const Json source{{"type", "base64"}, {"media_type", "image/png"}, {"data", std::string(3'000'000, 'A')}};
  const Json patch{
      {"model", "claude-opus-5"},
      {"messages", Json::array({{{"content", Json::array({{{"type", "image"}, {"source", source}}})}}})}};
  EXPECT_LT(reservation(message(patch.dump())).usd, 0.1);
}

TEST_F(Budget, ARequestWithNoLimitGetsOne) {
  config.model.provider = "openai";
  admit(post("/v1/responses", json(R"({"model":"test-model","input":"hi"})")))->never_sent();
  EXPECT_EQ(json(sent.body)["max_output_tokens"], 1000);
  admit(post("/v1/chat/completions", json(R"({"model":"test-model"})")));
  EXPECT_EQ(json(sent.body)["max_completion_tokens"], 1000);
}

TEST_F(Budget, AnUnlistedModelIsHeldToWhatWasReserved) {
  config.model = {.provider = "ollama", .prices = {"cheap=0,1"}};
  const Spend reserved = reservation(post("/v1/responses", json(R"({"model":"cheap"})")));
  EXPECT_EQ(json(sent.body)["max_output_tokens"], reserved.output_tokens);
  admit(post("/v1/responses", json(R"({"model":"free"})")));
  EXPECT_FALSE(json(sent.body).contains("max_output_tokens"));
  admit(post("/v1/chat/completions", json(R"({"model":"cheap","max_completion_tokens":5})")));
  EXPECT_EQ(sent.body, R"({"model":"cheap","max_tokens":5})");
}

TEST_F(Budget, MediaIsReservedAtTheMostThatItCanCost) {
  config.model.provider = "openrouter";
  const auto reserved = [&](const std::string& model, const std::string& image) {
    const Json part{{"type", "image_url"}, {"image_url", json(image)}};
    const Json body{
        {"model", model}, {"max_tokens", 1}, {"messages", Json::array({{{"content", Json::array({part})}}})}};
    return reservation(post("/api/v1/chat/completions", body)).input_tokens;
  };
  const std::string scaled = R"({"url":"data:image/png;base64,AA==","detail":"high"})";
  const std::string document = R"({"url":"data:application/pdf;base64,AA=="})";
  EXPECT_LT(reserved("test-model", scaled), 11'000);
  EXPECT_GT(reserved("gpt-4o-mini", scaled), 48'169);
  EXPECT_GT(reserved("test-model", R"({"url":"data:image/png;base64,AA=="})"), 36'000);
  EXPECT_EQ(reserved("test-model", document), 1'050'000);
  EXPECT_EQ(reserved("anthropic/claude-haiku-4.5", document), 200'000);
}

TEST_F(Budget, ADocumentThatCannotBeMeasuredMustNotPassTheCap) {
  config.budget.usd = 1;
  const auto with_source = [](const std::string& source) {
    return message(R"({"model":"claude-sonnet-4-6","messages":[{"content":[{"type":"document","source":)" +
                   source + "}]}]}");
  };
  EXPECT_THAT(refusal(with_source(R"({"type":"base64","data":"AA=="})")).reason,
              HasSubstr("can't be measured"));
  EXPECT_EQ(refusal(with_source(R"({"type":"text","data":"hi"})")).status, 0);
}

TEST_F(Budget, AnHoursCacheIsReservedWhereverItIsAskedFor) {
  config.model.provider = "openrouter";
  const auto reserved = [&](const std::string& ttl) {
    const Json body = json(
        R"({"model":"claude-opus-5","max_tokens":1,"tools":[{"type":"function","cache_control":{"ttl":")" +
        ttl + R"("}}]})");
    return reservation(post("/api/v1/chat/completions", body)).usd;
  };
  EXPECT_GT(reserved("1h"), 1.5 * reserved("5m"));
}

TEST_F(Budget, ADatedModelKeepsItsOwnPrice) {
  config.model.provider = "openrouter";
  const auto charged = [&](const char* model) {
    return answer(*admit(post("/api/v1/messages", {{"model", model}, {"max_tokens", 1000}})),
                  reply_with_output(1000))["usd"]
        .get<double>();
  };
  EXPECT_NEAR(charged("openai/gpt-4o-2024-05-13"), 0.015, 1e-4);
  EXPECT_NEAR(charged("openai/gpt-4o-2024-08-06"), 0.010, 1e-4);
}

TEST_F(Budget, TokensAreCappedToo) {
  config.budget.tokens = 1000;
  const auto meter = admit(message(R"({"max_tokens":900})"));
  now += std::chrono::minutes(1);
  EXPECT_EQ(meter->settle()["limit_lowered"], true);
  EXPECT_LE(broker().spent().tokens(), 1000);
  EXPECT_EQ(refusal(message()).status, 400);
}

TEST_F(Budget, ATurnsCapStartsAfreshWithEachTurn) {
  config.budget.turn_usd = 0.3;
  for (int turn = 0; turn < 2; ++turn) {
    answer(*admit(message()), reply_with_output(20));
    EXPECT_EQ(refusal(message()).status, 400);
    EXPECT_TRUE(broker().end_turn().budget_exceeded);
  }
}

TEST_F(Budget, AnEstimateStopsAtTheOutputLimit) {
  EXPECT_EQ(answer(*admit(message()), R"({"content":[]})")["estimated"], true);
  answer(*admit(message()), stream({R"({"type":"content_block_delta"})"}));
  admit(message());
  EXPECT_EQ(broker().spent().usd, 0.6);
}

TEST_F(Budget, ErrorsAreFreeAndTheLastOneIsReported) {
  answer(*admit(message()), "{}", 529);
  EXPECT_TRUE(broker().end_turn().provider_unavailable);
  admit(message())->never_sent();
  EXPECT_TRUE(broker().end_turn().provider_unavailable);
  answer(*admit(message()), "{}", 401);
  EXPECT_TRUE(broker().end_turn().key_rejected);
  EXPECT_EQ(broker().spent(), Spend{});

  answer(*admit(message()), "{}", 429);
  answer(*admit(message()), reply_with_output(1));
  EXPECT_FALSE(broker().end_turn().provider_unavailable);
  answer(*admit(message()), "data: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n");
  EXPECT_TRUE(broker().end_turn().provider_unavailable);
}

TEST_F(Budget, ACrashIsChargedAtTheReservation) {
  const pid_t child = ::fork();
  if (child == 0) {
    answer(*admit(message()), reply_with_output(5));
    const auto in_flight = admit(message());
    ::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  base::write_file(config.ledger, base::read_file(config.ledger) + R"({"v":1,"seq":4,"pre)");
  EXPECT_EQ(recorded_spend(config.ledger).usd, 0.25);
  answer(*admit(message()), reply_with_output(5));
  restart();
  EXPECT_EQ(broker().spent().usd, 0.3);
}

TEST_F(Budget, ADamagedLedgerIsNotReadAsLessSpend) {
  for (int call = 0; call < 2; ++call) admit(message());
  restart();
  const std::string text = base::read_file(config.ledger);
  base::write_file(config.ledger, text.substr(text.find('\n') + 1));
  EXPECT_THROW(recorded_spend(config.ledger), std::runtime_error);
  EXPECT_THROW(broker(), std::runtime_error);
}

TEST_F(Budget, NoOrderOfEventsOvershootsACap) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    std::mt19937 random(seed);
    restart();
    config.ledger = temp.path() / std::to_string(seed);
    config.model.prices = {"test-model=" + std::to_string(random() % 300) + "," +
                           std::to_string(random() % 3000)};
    config.budget = {.usd = 0.5 + static_cast<double>(random() % 400) / 100,
                     .tokens = 2000 + random() % 9000};
    std::vector<std::pair<std::unique_ptr<Meter>, std::uint64_t>> open;
    for (int step = 0; step < 60; ++step) {
      ModelRequest request = message(Json{{"max_tokens", 1 + random() % 900}}.dump());
      if (random() % 20 == 0) {
        open.clear();
        restart();
      } else if (!open.empty() && random() % 2 == 0) {
        std::swap(open[random() % open.size()], open.back());
        if (random() % 5 != 0)
          answer(*open.back().first, reply_with_output(random() % (open.back().second + 1)));
        open.pop_back();
      } else if (auto verdict = broker().admit(request); verdict.index() == 2) {
        open.emplace_back(std::get<2>(std::move(verdict)), json(request.body)["max_tokens"]);
      } else if (std::holds_alternative<Wait>(verdict)) {
        ASSERT_FALSE(open.empty()) << "it would wait for ever; seed " << seed;
      }
      // This counts what is in flight in full, as a crash at this moment would.
      const Spend worst = recorded_spend(config.ledger);
      ASSERT_LE(worst.usd, config.budget.usd + 1e-8) << seed;
      ASSERT_LE(worst.tokens(), config.budget.tokens) << seed;
    }
    open.clear();
    EXPECT_NEAR(broker().spent().usd, recorded_spend(config.ledger).usd, 1e-8) << seed;
    EXPECT_GT(broker().spent().tokens(), 0) << seed;
  }
}

}  // namespace
}  // namespace bulkhead::credentials
