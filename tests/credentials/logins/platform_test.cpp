#include "base/crypto.h"
#include "credentials/credential.h"
#include "credentials/logins/event_frames.h"
#include "credentials/logins/platform_reply.h"
#include "credentials/provider.h"
#include "policy/halt.h"
#include "tests/credentials/broker_fixture.h"
#include "tests/support/servers/bedrock_frames.h"

namespace bulkhead::credentials {
namespace {

class Platforms : public BrokerTest {
 protected:
  void use(policy::ModelSettings model) {
    config.model = std::move(model);
    config.key.clear();
    restart();
  }
  void use_bedrock(const std::string& region = "us-east-1", const base::Strings& ids = {}) {
    use({.provider = "anthropic", .login = "bedrock", .cloud_region = region, .cloud_models = ids});
  }
  void use_vertex(const std::string& provider, const std::string& region = "global") {
    use({.provider = provider,
         .login = "vertex",
         .login_command = "true",
         .cloud_region = region,
         .cloud_project = "mine"});
  }

  // `sent` is then what the platform would get. Returns its body.
  Json translated(ModelRequest request) {
    admit(std::move(request))->never_sent();
    address_to_platform(sent, secret, config.model, "platform.test");
    return json(sent.body);
  }
  static ModelRequest asking_for(const std::string& model) { return message(Json{{"model", model}}.dump()); }
  std::string target_for(const std::string& model) {
    translated(asking_for(model));
    return sent.target;
  }
  double usd_for(const std::string& model) {
    return answer(*admit(asking_for(model)), reply_with_output(20))["usd"];
  }

  LoginSecret secret{.bearer = kKey};
};

TEST_F(Platforms, BedrockGetsTheModelInThePathAndTheBetasInTheBody) {
  use_bedrock();
  ModelRequest request = message(R"({"model":"claude-haiku-4-5","stream":true,"service_tier":"auto",
    "system":[{"type":"text","text":"x","cache_control":{"type":"ephemeral","scope":"global"}}]})");
  request.target += "?beta=true";
  request.headers.emplace_back("anthropic-beta", "claude-code-20250219, advanced-tool-use-2025-11-20");
  EXPECT_EQ(nlohmann::json(translated(request)), nlohmann::json::parse(R"({"max_tokens":20,
    "messages":[{"role":"user","content":"hi"}],"anthropic_version":"bedrock-2023-05-31",
    "system":[{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}],
    "anthropic_beta":["tool-search-tool-2025-10-19"]})"));
  EXPECT_EQ(sent.target, "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke-with-response-stream");
  EXPECT_EQ(header(sent.headers, "authorization"), "Bearer " + kKey);
  EXPECT_EQ(header(sent.headers, "anthropic-beta"), "");
  EXPECT_EQ(find_endpoint(config.model).origin, "https://bedrock-runtime.us-east-1.amazonaws.com");
}

TEST_F(Platforms, AHugeIntegerIsPassedOnAsItCame) {
  use_bedrock();
  const std::string member = R"("input":)" + std::string(400, '1');
  ModelRequest request =
      message(R"({"model":"claude-haiku-4-5","messages":[{"content":[{"type":"tool_use","input":0}]}]})");
  request.body.replace(request.body.find(R"("input":0)"), 9, member);
  EXPECT_ANY_THROW(translated(request)) << "an ordinary parser can't read it back";
  EXPECT_THAT(sent.body, HasSubstr(member));
}

TEST_F(Platforms, OnlyTheOperatorNamesACloudsOwnId) {
  use_bedrock("eu-west-1", {"claude-haiku-4-5=arn:aws:bedrock:eu-west-1:1:application-inference-profile/x"});
  EXPECT_EQ(target_for("claude-opus-4-6"), "/model/eu.anthropic.claude-opus-4-6-v1/invoke");
  EXPECT_EQ(target_for("claude-sonnet-4-6"), "/model/eu.anthropic.claude-sonnet-4-6/invoke");
  EXPECT_EQ(target_for("claude-haiku-4-5-20251001"),
            "/model/arn%3Aaws%3Abedrock%3Aeu-west-1%3A1%3Aapplication-inference-profile%2Fx/invoke");
  for (const char* model : {"arn:aws:bedrock:eu-west-1:1:prompt/x", "meta.llama3", "claude-x/../../y"})
    EXPECT_THAT(refusal(asking_for(model)).reason, HasSubstr("--cloud-model")) << model;
}

TEST_F(Platforms, ARegionsHigherPriceIsCharged) {
  use({.provider = "anthropic"});
  const double list = usd_for("claude-sonnet-4-6");
  const double old_list = usd_for("claude-opus-4-1");
  use_bedrock();
  EXPECT_NEAR(usd_for("claude-sonnet-4-6"), list * 1.1, 1e-9);
  EXPECT_NEAR(usd_for("claude-opus-4-1"), old_list, 1e-9);
  use_bedrock("us-east-1", {"claude-sonnet-4-6=global.anthropic.claude-sonnet-4-6"});
  EXPECT_NEAR(usd_for("claude-sonnet-4-6"), list, 1e-9);
  use_vertex("anthropic");
  EXPECT_NEAR(usd_for("claude-sonnet-4-6"), list, 1e-9);
  use_vertex("anthropic", "us-east5");
  EXPECT_NEAR(usd_for("claude-sonnet-4-6"), list * 1.1, 1e-9);
  config.model.prices = {"claude-sonnet-4-6=0,1000"};
  restart();
  EXPECT_NEAR(usd_for("claude-sonnet-4-6"), 0.02, 1e-9);
}

TEST_F(Platforms, BothCloudsCountTokens) {
  const ModelRequest count =
      post("/v1/messages/count_tokens", json(R"({"model":"claude-opus-4-5","messages":[]})"));
  use_bedrock();
  const std::string wrapped = translated(count)["input"]["invokeModel"]["body"];
  EXPECT_EQ(json(base::from_base64(wrapped).value())["max_tokens"], 1024);
  EXPECT_EQ(sent.target, "/model/anthropic.claude-opus-4-5-20251101-v1%3A0/count-tokens");
  Headers headers;
  EXPECT_EQ(
      PlatformReply(bedrock_platform(), secret, sent.target, 200, headers).feed(R"({"inputTokens":7})", true),
      R"({"input_tokens":7})");

  use_vertex("anthropic");
  EXPECT_EQ(translated(count)["model"], "claude-opus-4-5@20251101");
  EXPECT_THAT(sent.target, testing::EndsWith("/publishers/anthropic/models/count-tokens:rawPredict"));
}

TEST_F(Platforms, VertexServesClaudeAndGemini) {
  use_vertex("anthropic", "us-east5");
  const Json body = translated(message(R"({"model":"claude-sonnet-4-5","stream":true})"));
  EXPECT_EQ(body["anthropic_version"], "vertex-2023-10-16");
  EXPECT_FALSE(body.contains("model"));
  EXPECT_EQ(find_endpoint(config.model).origin + sent.target,
            "https://us-east5-aiplatform.googleapis.com/v1/projects/mine/locations/us-east5/publishers/"
            "anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict");

  use_vertex("gemini");
  const Json contents = json(R"({"contents":[{"parts":[{"text":"hi"}]}]})");
  EXPECT_EQ(translated(post("/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse",
                            contents))["contents"][0]["role"],
            "user");
  EXPECT_EQ(find_endpoint(config.model).origin + sent.target,
            "https://aiplatform.googleapis.com/v1beta1/projects/mine/locations/global/publishers/google/"
            "models/gemini-2.5-flash:streamGenerateContent?alt=sse");
}

TEST_F(Platforms, ChatGptTakesNoLimitSoTheWholeAnswerMustFit) {
  const auto call = [](bool stream) {
    return post("/v1/responses",
                {{"model", "gpt-5.4"}, {"input", "hi"}, {"stream", stream}, {"max_output_tokens", 50}});
  };
  use({.provider = "openai", .login = "chatgpt"});
  secret.account = "team";
  EXPECT_FALSE(translated(call(true)).contains("max_output_tokens"));
  EXPECT_EQ(find_endpoint(config.model).origin + sent.target,
            "https://chatgpt.com/backend-api/codex/responses");
  EXPECT_EQ(header(sent.headers, "chatgpt-account-id"), "team");
  EXPECT_THAT(refusal(call(false)).reason, HasSubstr("only streamed"));

  // Its 128,000 tokens would cost $1.92.
  config.budget.usd = 1.9;
  restart();
  EXPECT_THAT(refusal(call(true)).reason, HasSubstr("budget"));
  use({.provider = "openai"});
  EXPECT_EQ(refusal(call(true)).status, 0);
}

TEST(LoginSettings, BadOnesNameTheirRemedy) {
  const auto bedrock = [](policy::ModelSettings model) {
    model.provider = "anthropic";
    model.login = "bedrock";
    if (model.cloud_region.empty()) model.cloud_region = "us-east-1";
    return model;
  };
  const std::vector<std::pair<policy::ModelSettings, std::string>> cases{
      {{.provider = "openai", .login = "azure"}, "chatgpt, bedrock or vertex"},
      {{.provider = "openai", .login = "bedrock"}, "--model-provider anthropic"},
      {{.provider = "anthropic", .login = "bedrock"}, "--cloud-region"},
      {{.provider = "gemini", .login = "vertex"}, "gcloud"},
      {{.provider = "gemini", .login = "vertex", .login_command = "x", .cloud_region = "eu"},
       "--cloud-project"},
      {{.provider = "openai", .login = "chatgpt", .login_command = "x"}, "--login-cmd is for"},
      {{.provider = "openai", .key_env = "MINE", .login = "chatgpt"}, "--key-env"},
      {{.provider = "anthropic", .cloud_region = "eu"}, "--cloud-region is for"},
      {{.provider = "anthropic", .endpoint = "https://bedrock-runtime.us-east-1.amazonaws.com"},
       "--login bedrock"},
      {bedrock({.cloud_region = "other.test/"}), "--cloud-region"},
      {bedrock({.mint_service = "litellm"}), "not both"},
      {bedrock({.cloud_models = {"claude-x"}}), "MODEL=ID"},
      {bedrock({.model_id = "us.anthropic.claude-sonnet-4-6"}), "--cloud-model"},
  };
  for (const auto& [settings, remedy] : cases) {
    const auto find = [&model = settings] { check_model_settings(model); };
    EXPECT_THAT(find, testing::ThrowsMessage<policy::UsageError>(HasSubstr(remedy)));
  }
  EXPECT_NO_THROW(find_endpoint(bedrock({.model_id = "opus"})));
  // As a host's policy names it.
  const std::string url = find_endpoint(bedrock({})).origin;
  EXPECT_EQ(find_endpoint({.provider = "anthropic", .endpoint = url}).origin, url);
}

TEST(PrintedLogin, IsRenewedBeforeItExpires) {
  constexpr std::int64_t kNow = 1'440'938'160;  // 2015-08-30T12:36:00Z
  const auto lasts = [](std::string_view printed) {
    return read_printed_login(printed, kNow).renew_at - kNow;
  };
  EXPECT_EQ(lasts("ya29.token\n"), 60);
  EXPECT_EQ(lasts(R"({"access_token":"t","expires_in":3600})"), 3300);
  EXPECT_EQ(lasts(R"({"credential":{"access_token":"t","token_expiry":"2015-08-30T12:38:00Z"}})"), 60);
  EXPECT_EQ(lasts(R"({"AccessKeyId":"a","SecretAccessKey":"s","Expiration":"2015-08-30T14:36:00+01:00"})"),
            3300);
  for (const char* bad : {"", "two words", "{", "{}", R"({"AccessKeyId":"a"})",
                          R"({"access_token":"a\r\nb"})", R"({"access_token":"t","expires_in":0})"}) {
    EXPECT_THROW(lasts(bad), std::runtime_error) << bad;
  }
}

class BedrockReply : public testing::Test {
 protected:
  LoginSecret secret{.aws = {"AKID", kKey, "made-up-session-token"}};
  Headers headers{{"content-type", "application/vnd.amazon.eventstream"}};
  PlatformReply open(int status = 200) { return {bedrock_platform(), secret, "/invoke", status, headers}; }
};

TEST_F(BedrockReply, BecomesServerSentEventsHoweverItIsCut) {
  const std::string stream = test::bedrock_stream("I saw " + kKey);
  PlatformReply reply = open();
  std::string events;
  for (const char byte : stream) events += reply.feed({&byte, 1}, false);
  events += reply.feed("", true);
  EXPECT_FALSE(reply.malformed());
  EXPECT_EQ(header(headers, "content-type"), "text/event-stream");
  EXPECT_THAT(events, testing::EndsWith("\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"));
  EXPECT_THAT(events, HasSubstr("I saw ****"));
}

TEST_F(BedrockReply, ErrorsGetAnthropicsNames) {
  const std::string throttled =
      test::frame({{":message-type", "exception"}, {":exception-type", "throttlingException"}},
                  R"({"message":"Slow down"})");
  EXPECT_EQ(open().feed(throttled, true),
            "event: error\ndata: "
            R"({"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}})"
            "\n\n");
  const Json error = json(open(403).feed(R"({"Message":"expected made-up-session-token"})", true))["error"];
  EXPECT_EQ(error["type"], "permission_error");
  EXPECT_THAT(error["message"].get<std::string>(), testing::StartsWith("expected ***"));
}

TEST(EventFrames, NoDamageGoesUnseen) {
  const std::string good = test::chunk_frame("{}");
  for (std::size_t at = 0; at < good.size(); ++at) {
    std::string damaged = good;
    damaged[at] ^= 1;
    EventFrames frames;
    EXPECT_EQ(frames.feed(good + damaged + good).size(), 1U) << at;
    EXPECT_TRUE(frames.malformed()) << at;
  }
  for (const char* headers : {"\5ab", "\1a\12", "\1a\7\1\1x", "\1a\5xx"}) {
    EventFrames frames;
    frames.feed(test::raw_frame(headers, "payload"));
    EXPECT_TRUE(frames.malformed());
  }
  EXPECT_EQ(EventFrames().feed(test::raw_frame("\1a\4four\1b\1", "payload")).at(0).payload, "payload");
}

TEST_F(BedrockReply, AStreamThatEndsInsideAFrameIsMalformed) {
  PlatformReply reply = open();
  reply.feed(test::chunk_frame("{}").substr(0, 20), true);
  EXPECT_TRUE(reply.malformed());
}

}  // namespace
}  // namespace bulkhead::credentials
