
#include "credentials/provider.h"
#include "tests/credentials/broker_fixture.h"
#include "tests/credentials/deflated.h"

namespace bulkhead::credentials {
namespace {

using Token = BrokerTest;

TEST_F(Token, IsSwappedForTheKeyInOneHeader) {
  config.model.endpoint = "http://Gateway.test:4000/team/v1/";
  ModelRequest request = message();
  request.target += "?beta=true";
  request.headers = {{"x-api-key", kToken},
                     {"anthropic-version", "2023-06-01"},
                     {"cookie", "a=b"},
                     {"x-portkey-custom-host", "other.test"},
                     {"accept-encoding", "br"}};
  admit(request);
  EXPECT_EQ(find_endpoint(config.model).origin, "http://gateway.test:4000");
  EXPECT_EQ(sent.target, "/team/v1/messages?beta=true");
  EXPECT_EQ(sent.headers, (Headers{{"anthropic-version", "2023-06-01"},
                                   {"content-type", "application/json"},
                                   {"accept-encoding", "identity"},
                                   {"x-api-key", kKey}}));
}

TEST_F(Token, AnyOtherKeyIsRefused) {
  for (const Headers& headers : {Headers{},
                                 {{"x-api-key", "other"}},
                                 {{"x-api-key", kKey}},
                                 {{"x-api-key", kToken}, {"x-api-key", "other"}},
                                 {{"x-api-key", kToken}, {"authorization", "Bearer other"}}}) {
    ModelRequest request = message();
    request.headers = headers;
    EXPECT_EQ(refusal(request).status, 403);
  }
  ModelRequest request = message();
  EXPECT_EQ(refusal(request).status, 0);
  request.target += "?key=other";
  EXPECT_EQ(refusal(request).status, 403);
}

TEST_F(Token, Expires) {
  config.model.token_lifetime = {};
  EXPECT_THAT(refusal(message()).reason, HasSubstr("expired"));
  EXPECT_TRUE(broker().end_turn().key_rejected);
}

TEST_F(Token, OpensInferenceRoutesAlone) {
  ModelRequest request = message();
  for (const char* target :
       {"/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/messages/", "//v1/messages",
        "/v1/%6dessages", "/v1/messages?url=x", "/v1/responses", "/v1", ""}) {
    request.target = target;
    EXPECT_EQ(refusal(request).status, 403) << target;
  }
  request.target = "/v1/messages/count_tokens";
  answer(*admit(request), R"({"input_tokens":9})");
  EXPECT_EQ(broker().spent(), Spend{});
  request.method = "DELETE";
  EXPECT_EQ(refusal(request).status, 403);
}

TEST_F(Token, ASubscriptionTokenIsSentAsABearer) {
  config.model.key_env = "CLAUDE_CODE_OAUTH_TOKEN";
  ModelRequest request = message();
  request.headers.emplace_back("anthropic-beta", "one");
  admit(request);
  EXPECT_EQ(header(sent.headers, "authorization"), "Bearer " + kKey);
  EXPECT_EQ(header(sent.headers, "x-api-key"), "");
  EXPECT_EQ(header(sent.headers, "anthropic-beta"), "one,oauth-2025-04-20");
}

TEST_F(Token, GeminisQueryKeyIsDropped) {
  config.model.provider = "gemini";
  const std::string path = "/v1beta/models/gemini-2.5-pro:streamGenerateContent";
  admit({"POST", path + "?key=" + kToken + "&alt=sse", {}, R"({"contents":[{"parts":[{"text":"hi"}]}]})"});
  EXPECT_EQ(sent.target, path + "?alt=sse");
  EXPECT_EQ(header(sent.headers, "x-goog-api-key"), kKey);
}

TEST_F(Token, AnEchoedKeyIsMaskedWhereverTheBodyIsCut) {
  const std::string body = "bad key: " + kKey + kKey + " made-up";
  for (std::size_t cut = 0; cut <= body.size(); ++cut) {
    const auto meter = admit(message());
    Headers headers{{"x-echo", "key " + kKey}};
    meter->response(401, headers);
    std::string seen = meter->body(body.substr(0, cut), false);
    seen += meter->body(body.substr(cut), true);
    EXPECT_EQ(seen, "bad key: " + std::string(2 * kKey.size(), '*') + " made-up");
    EXPECT_THAT(header(headers, "x-echo"), Not(HasSubstr(kKey)));
  }
}

TEST_F(Token, AnEventIsPassedOnAtOnce) {
  const auto meter = admit(message());
  Headers headers;
  meter->response(200, headers);
  EXPECT_EQ(meter->body("data: {}\n\n", false), "data: {}\n\n");
}

TEST_F(Token, CompressedBodiesAreVettedMeteredAndMasked) {
  ModelRequest request = message();
  request.body = deflated(request.body);
  request.headers.emplace_back("content-encoding", "deflate");
  const auto meter = admit(request);
  EXPECT_EQ(sent.body, message().body);

  Headers headers{{"content-encoding", "deflate"}, {"content-length", "9"}};
  meter->response(200, headers);
  EXPECT_EQ(headers, Headers{});
  const std::string plain = R"({"usage":{"input_tokens":1,"output_tokens":3},"text":")";
  std::string seen;
  for (const char byte : deflated(plain + kKey + "\"}")) seen += meter->body({&byte, 1}, false);
  EXPECT_EQ(seen, plain + std::string(kKey.size(), '*') + "\"}");
  EXPECT_EQ(meter->settle()["usage"]["output_tokens"], 3);
}

TEST_F(Token, ABodyThatCannotBeSearchedIsWithheld) {
  EXPECT_EQ(answer(*admit(message()), kKey, 200, {{"content-encoding", "br"}})["estimated"], true);
  EXPECT_EQ(passed, "");
}

}  // namespace
}  // namespace bulkhead::credentials
