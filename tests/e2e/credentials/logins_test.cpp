#include <atomic>
#include <csignal>

#include "credentials/logins/sigv4.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/bedrock_frames.h"
#include "tests/support/servers/sign_in_service.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Request = ScriptedService::Request;
using Reply = ScriptedService::Reply;

const std::string kAskClaude =
    R"(curl -s -m 20 -w '[%{http_code} %{exitcode}]' -H "x-api-key: $ANTHROPIC_API_KEY" )"
    R"(https://api.anthropic.com/v1/messages )"
    R"(-d '{"model":"claude-sonnet-4-6","max_tokens":900,"stream":true,"messages":[]}';)";
const std::string kAskCodex =
    R"(curl -s -m 20 -w '[%{http_code} %{exitcode}]' -H "authorization: Bearer $OPENAI_API_KEY" )"
    R"(https://api.openai.com/v1/responses -d '{"model":"gpt-5.4","stream":true,"input":"hi"}';)";

class Logins : public EndToEnd {
 protected:
  base::Strings bedrock() const {
    return {"--model-provider", "anthropic", "--login",          "bedrock",
            "--cloud-region",   "us-east-1", "--model-endpoint", platform.url()};
  }
  base::Strings vertex(const std::string& command) const {
    return {"--model-provider", "anthropic", "--login",     "vertex", "--cloud-region",   "global",
            "--cloud-project",  "mine",      "--login-cmd", command,  "--model-endpoint", platform.url()};
  }
  base::Strings chatgpt(std::time_t seconds_left) {
    base::make_private_dirs(sign_in_file.parent_path());
    base::write_file(sign_in_file, sign_in(seconds_left).dump());
    env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = tokens.url();
    return {"--model-provider", "openai", "--login", "chatgpt", "--model-endpoint", platform.url()};
  }
  // Prints made-up-token-1, then -2 and so on, in that format.
  std::string counting(const std::string& format) const {
    const std::string count = temp.path() / "count";
    return "echo >>" + count + "; printf '" + format + "' made-up-token-$(wc -l <" + count + ")";
  }
  // What the script prints in an agent's zone.
  std::string in_zone(const std::string& script, const base::Strings& flags) const {
    const Outcome outcome =
        bulkhead(joined(joined({"exec", "--zone", "agent"}, flags), {"--", "sh", "-c", script}));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }
  base::Strings bearers() const {
    base::Strings found;
    for (const Request& request : platform.seen()) found.push_back(request.headers.at("authorization"));
    return found;
  }

  std::function<Reply(const Request&)> answer = [](const Request&) {
    return Reply{200, R"({"usage":{"input_tokens":1000,"output_tokens":200}})"};
  };
  ScriptedService platform{[this](const Request& request) { return answer(request); }};
  SignInService tokens;
  base::Path sign_in_file = home / ".codex/auth.json";
};

TEST_F(Logins, BedrocksCallsAreSignedInTheProxyAndItsStreamsMetered) {
  const credentials::AwsKeys keys{"AKIDMADEUP", "made-up-aws-secret", "made-up-aws-session"};
  env.insert({{"AWS_ACCESS_KEY_ID", keys.id},
              {"AWS_SECRET_ACCESS_KEY", keys.secret},
              {"AWS_SESSION_TOKEN", keys.session_token}});
  answer = [&](const Request&) {
    return Reply{200, bedrock_stream("echo " + keys.session_token), "application/vnd.amazon.eventstream"};
  };
  const std::time_t before = std::time(nullptr);
  const base::Json run = succeeded(loop("env;" + kAskClaude + kFix, kCheck, bedrock()));
  EXPECT_NEAR(run["cost"]["usd"], (1000 * 3 + 200 * 15) * 1.1 / 1e6, 1e-9);
  EXPECT_THAT(stored("event: message_stop"), Not(testing::IsEmpty()));
  EXPECT_EQ(stored("made-up-aws"), base::Strings{});

  Request got = platform.seen().at(0);
  EXPECT_EQ(got.target, "/model/us.anthropic.claude-sonnet-4-6/invoke-with-response-stream");
  EXPECT_EQ(got.headers["x-amz-security-token"], keys.session_token);
  const credentials::ModelRequest arrived{
      "POST",
      got.target,
      {{"host", got.headers["host"]}, {"content-type", got.headers["content-type"]}},
      got.body};
  base::Strings signatures;
  for (std::time_t time = before; time <= std::time(nullptr); ++time)
    signatures.push_back(signature_headers(arrived, keys, {"us-east-1", "bedrock", time}).back().second);
  EXPECT_THAT(signatures, testing::Contains(got.headers["authorization"]));
}

TEST_F(Logins, BedrocksApiKeyStaysOutOfTheZones) {
  EXPECT_THAT(loop(kFix, kCheck, bedrock()).err, HasSubstr("AWS_BEARER_TOKEN_BEDROCK"));
  env["AWS_BEARER_TOKEN_BEDROCK"] = "made-up-bedrock-key";
  EXPECT_THAT(in_zone("env;" + kAskClaude, bedrock()),
              AllOf(HasSubstr("[200 0]"), Not(HasSubstr("made-up"))));
  EXPECT_EQ(bearers(), base::Strings{"Bearer made-up-bedrock-key"});
  for (const base::Strings& leak : {base::Strings{"--env", "AWS_BEARER_TOKEN_BEDROCK"},
                                    base::Strings{"--secret", "AWS_BEARER_TOKEN_BEDROCK@api.test"}}) {
    EXPECT_NE(loop(kFix, kCheck, joined(bedrock(), leak)).status, 0);
  }
}

TEST_F(Logins, ADamagedStreamIsCutAndCharged) {
  env["AWS_BEARER_TOKEN_BEDROCK"] = "made-up-bedrock-key";
  answer = [](const Request&) {
    std::string stream = bedrock_stream("hello");
    stream[stream.size() / 2] ^= 1;
    return Reply{200, stream, "application/vnd.amazon.eventstream"};
  };
  const base::Json run = succeeded(loop(kAskClaude + kFix, kCheck, bedrock()));
  EXPECT_EQ(stored("[200 0]"), base::Strings{});
  EXPECT_GE(run["cost"]["usd"], 1000 * 3 / 1e6 / 10);
  EXPECT_THAT(proxy_log(run, "allow").at(0).dump(), HasSubstr("malformed"));
}

TEST_F(Logins, ATokenIsRenewedAsItExpiresAndNoSooner) {
  const std::string script = kAskClaude + kAskClaude + "sleep 6;" + kAskClaude;
  succeeded(loop(script + kFix, kCheck, vertex(counting(R"({"access_token":"%s","expires_in":12})"))));
  EXPECT_THAT(bearers(), testing::ElementsAre("Bearer made-up-token-1", "Bearer made-up-token-1",
                                              "Bearer made-up-token-2"));
  EXPECT_EQ(
      platform.seen().at(0).target,
      "/v1/projects/mine/locations/global/publishers/anthropic/models/claude-sonnet-4-6:streamRawPredict");
  EXPECT_EQ(stored("made-up-token-1"), base::Strings{});
}

TEST_F(Logins, ARefusedTokenIsReplacedOnce) {
  answer = [](const Request& request) {
    const std::string& bearer = request.headers.at("authorization");
    return bearer.ends_with("-2") ? Reply{200, "{}"} : Reply{401, "bad " + bearer};
  };
  const std::string said = in_zone(kAskClaude + kAskClaude, vertex(counting("%s")));
  EXPECT_EQ(said, "bad Bearer ***************[503 0]{}[200 0]");
  EXPECT_THAT(in_zone(kAskClaude + kAskClaude, vertex(counting("%s"))), testing::EndsWith("[401 0]"));
}

TEST_F(Logins, ACommandThatFailsIsExplainedToTheOperatorAlone) {
  const Outcome at_start = loop(kFix, kCheck, vertex("echo Please sign in. >&2; exit 3"));
  EXPECT_NE(at_start.status, 0);
  EXPECT_THAT(at_start.out + at_start.err, HasSubstr("--login-cmd exited 3: Please sign in."));

  answer = [](const Request&) { return Reply{401, "{}"}; };
  const std::string once = "mkdir " + (temp.path() / "once").string() + " && echo made-up-token";
  const Outcome later = bulkhead(
      joined(joined({"exec", "--zone", "agent"}, vertex(once)), {"--", "sh", "-c", kAskClaude + kAskClaude}));
  EXPECT_THAT(later.out, AllOf(HasSubstr("could not be renewed"), Not(HasSubstr("mkdir"))));
  EXPECT_THAT(later.err, HasSubstr("mkdir"));
  EXPECT_EQ(platform.seen().size(), 1U);
}

TEST_F(Logins, AChatGptSignInIsRefreshedWhereCodexKeepsIt) {
  const base::Json run = succeeded(loop("env;" + kAskCodex + kFix, kCheck, chatgpt(-1)));
  EXPECT_NEAR(run["cost"]["usd"], (1000 * 2.5 + 200 * 15) / 1e6, 1e-9);
  Request got = platform.seen().at(0);
  EXPECT_EQ(got.target, "/responses");
  EXPECT_THAT(got.headers["authorization"], testing::EndsWith("access-1"));
  EXPECT_EQ(got.headers["chatgpt-account-id"], "team");
  EXPECT_EQ(stored(".access-"), base::Strings{sign_in_file});
  EXPECT_EQ(stored("refresh-1"), base::Strings{sign_in_file});
}

TEST_F(Logins, ARefreshIsSavedThoughBulkheadIsKilled) {
  std::atomic<bool> killed = false;
  tokens.meanwhile = [&] { eventually([&] { return killed.load(); }); };
  Started run = start(joined({"run", "--exec", kFix, "--check", kCheck}, chatgpt(-1)));
  ASSERT_TRUE(eventually([&] { return tokens.calls() == 1; }));
  run.signal(SIGKILL);
  run.wait();
  killed = true;
  EXPECT_TRUE(
      eventually([&] { return base::read_file(sign_in_file).find("refresh-1") != std::string::npos; }));
}

TEST_F(Logins, ASignInThatEndsStopsTheRunForAPerson) {
  answer = [](const Request&) { return Reply{401, "{}"}; };
  tokens.failure = 401;
  const Outcome outcome = loop(kAskCodex + kAskCodex + "exit 1", kCheck, chatgpt(3600));
  halted(outcome, 40, "execution_failure");
  EXPECT_THAT(outcome.err, HasSubstr("codex login"));
}

TEST_F(Logins, ALoopFileCannotChooseOne) {
  const base::Path file = temp.path() / "loop.yml";
  const std::string loop_yml = "version: 1\nagent: {command: 'true'}\ncheck: {command: 'true'}\n";
  for (const std::string key : {"login", "login_cmd", "cloud_region"}) {
    base::write_file(file, loop_yml + "models: {executor: {" + key + ": bedrock}}\n");
    const Outcome outcome = bulkhead({"validate", file});
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(key));
  }
  base::write_file(file, loop_yml);
  EXPECT_EQ(bulkhead({"validate", file}).status, 0);
}

}  // namespace
}  // namespace bulkhead::test
