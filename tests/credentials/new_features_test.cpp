// What an agent or a provider that is newer than bulkhead may send.

#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

class NewFeatures : public BrokerTest {
 protected:
  void use(const std::string& provider, const std::string& path) {
    restart();
    config.model.provider = provider;
    config.budget.usd = 1e6;
    target = path;
  }

  ModelRequest with(const std::string& members) const {
    return post(target, json(R"({"model":"test-model",)" + members + "}"));
  }
  int status_of(const std::string& members) { return refusal(with(members)).status; }
  void provider_says(const std::string& reply) { answer(*admit(with(R"("store":false)")), reply); }

  static std::string said(const std::string& block) {
    return R"("messages":[{"role":"assistant","content":[)" + block + "]}]";
  }

  std::string target = "/v1/messages";
};

const std::string kGeminiPath = "/v1beta/models/test-model:generateContent";

TEST_F(NewFeatures, AnUnknownFieldIsDroppedAndLogged) {
  for (const auto& [provider, path] : {std::pair<std::string, std::string>{"anthropic", "/v1/messages"},
                                       {"openai", "/v1/responses"},
                                       {"openai", "/v1/chat/completions"},
                                       {"gemini", kGeminiPath}}) {
    use(provider, path);
    const Json record = admit(with(R"("novel":{"url":"x"},"Tools":[],"unset":null)"))->settle();
    EXPECT_EQ(record["dropped_fields"], json(R"(["novel","Tools"])")) << path;
    EXPECT_THAT(sent.body, Not(testing::ContainsRegex("novel|Tools|unset"))) << path;
    EXPECT_EQ(status_of(R"("plugins":[{"id":"web"}])"), 403) << path;
  }
}

TEST_F(NewFeatures, WhatTodaysClientsSendIsAdmitted) {
  use("anthropic", "/v1/messages");
  ModelRequest request =
      with(R"("safeguards":[{"type":"dangerous_tool_use"}],"resumption":{"type":"enabled"},)"
           R"("inference_geo":"us","fallbacks":[{"model":"claude-opus-5"}],)" +
           said(R"({"type":"fallback","from":{"model":"a"},"to":{"model":"b"}})"));
  request.headers.emplace_back("x-session-id", "s1");
  EXPECT_EQ(admit(request)->settle()["dropped_fields"], json(R"(["fallbacks"])"));
  EXPECT_EQ(header(sent.headers, "x-session-id"), "s1");

  use("openai", "/v1/responses");
  EXPECT_EQ(status_of(R"("input":[{"type":"configuration_update","reasoning":{"effort":"high"}}])"), 0);
  EXPECT_EQ(status_of(R"("input":[{"type":"configuration_update","reasoning":{"mode":"pro"}}])"), 403);
}

TEST_F(NewFeatures, OpenAiIsAskedForItsStandardTier) {
  const auto tier_sent = [&](const std::string& asked) {
    admit(with(R"("service_tier":)" + asked));
    return json(sent.body)["service_tier"];
  };
  for (const char* path : {"/v1/responses", "/v1/chat/completions"}) {
    use("openai", path);
    EXPECT_EQ(tier_sent("null"), "default");
    EXPECT_EQ(tier_sent(R"("auto")"), "default");
    EXPECT_EQ(tier_sent(R"("flex")"), "flex");
  }
  use("openrouter", "/api/v1/responses");
  EXPECT_EQ(tier_sent("null"), nullptr);
}

TEST_F(NewFeatures, OnlyTheOperatorAdmitsAnUnknownTool) {
  const std::string typed = R"("tools":[{"type":"abacus_1"}])";
  for (const auto& [provider, path, tools] : {std::array<std::string, 3>{"anthropic", "/v1/messages", typed},
                                              {"openai", "/v1/responses", typed},
                                              {"openai", "/v1/chat/completions", typed},
                                              {"gemini", kGeminiPath, R"("tools":[{"abacus_1":{}}])"}}) {
    config.model.tool_types = {"other"};
    use(provider, path);
    EXPECT_THAT(refusal(with(tools)).body, HasSubstr("--allow-tool-type abacus_1")) << path;
    EXPECT_THAT(broker().end_turn().refusal, HasSubstr("`resume --allow-tool-type abacus_1`")) << path;
    config.model.tool_types = {"abacus_1"};
    restart();
    EXPECT_EQ(status_of(tools), 0) << path;
  }
}

TEST_F(NewFeatures, TheFlagOpensNoWayToFetch) {
  config.model.tool_types = {"web_search", "computer"};
  use("openai", "/v1/responses");
  const Refusal hosted = refusal(with(R"("tools":[{"type":"web_search"}])"));
  EXPECT_EQ(hosted.status, 403);
  EXPECT_THAT(broker().end_turn().refusal, Not(testing::ContainsRegex("resume|--allow")));
  const auto screenshot = [&](const std::string& url) {
    return status_of(R"("input":[{"type":"computer_call_output","output":{"image_url":")" + url + R"("}}])");
  };
  EXPECT_EQ(screenshot("https://other.test/a"), 403);
  EXPECT_EQ(screenshot("data:image/png;base64,AA=="), 0);
  EXPECT_EQ(broker().end_turn().refusal, "") << "the agent got past it";
}

TEST_F(NewFeatures, AStreamedBlockMayComeBackUnchanged) {
  use("anthropic", "/v1/messages");
  const std::string whole =
      R"({"text":"ab","input":{"n":1},"type":"novel","cache_control":{"type":"ephemeral"}})";
  EXPECT_EQ(status_of(said(whole)), 403);
  provider_says(
      stream({R"({"type":"content_block_start","content_block":{"type":"novel","text":"","tag":null}})",
              R"({"type":"content_block_delta","delta":{"type":"novel_delta","text":"a"}})",
              R"({"type":"content_block_delta","delta":{"type":"novel_delta","text":"b"}})",
              R"({"type":"content_block_delta","delta":{"partial_json":"{\"n\":"}})",
              R"({"type":"content_block_delta","delta":{"partial_json":"1}"}})",
              R"({"type":"content_block_stop"})"}));
  EXPECT_EQ(status_of(said(whole)), 0);
  EXPECT_EQ(status_of(said(R"({"type":"novel","text":"ab","input":{"n":2}})")), 403);
}

TEST_F(NewFeatures, EveryDialectTakesBackWhatItSent) {
  use("openai", "/v1/responses");
  provider_says(R"({"output":[{"type":"novel","id":"n1","status":"done","text":"a"}]})");
  EXPECT_EQ(status_of(R"("input":[{"type":"novel","text":"a"}])"), 0);
  EXPECT_EQ(status_of(R"("input":[{"type":"novel","id":"another","text":"a"}])"), 403);

  use("openai", "/v1/chat/completions");
  provider_says(R"({"choices":[{"message":{"content":[{"type":"novel","text":"a"}]}}]})");
  EXPECT_EQ(status_of(said(R"({"type":"novel","text":"a"})")), 0);
  EXPECT_EQ(status_of(said(R"({"type":"novel","text":"b"})")), 403);

  use("gemini", kGeminiPath);
  provider_says(R"({"candidates":[{"content":{"parts":[{"novel":1},{"fileData":{"fileUri":"u"}}]}}]})");
  EXPECT_EQ(status_of(R"("contents":[{"parts":[{"novel":1}]}])"), 0);
  EXPECT_EQ(status_of(R"("contents":[{"parts":[{"novel":2}]}])"), 403);
  EXPECT_EQ(status_of(R"("contents":[{"parts":[{"fileData":{"fileUri":"u"}}]}])"), 403);
}

}  // namespace
}  // namespace bulkhead::credentials
