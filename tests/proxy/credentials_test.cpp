#include <zlib.h>

#include <future>

#include "base/crypto.h"
#include "policy/halt.h"
#include "proxy/limits.h"
#include "tests/proxy/fixture.h"

namespace bulkhead::test {
namespace {

constexpr const char* kMadeUpKey = "made-up-key-5c1e77";

std::string repeat_request(const std::string& request) {
  const auto at = request.find("Authorization");
  return ok_response(
      request, at == std::string::npos ? "" : "X-" + request.substr(at, request.find('\n', at) + 1 - at));
}

class SecretSwap : public ProxyTest {
 protected:
  SecretSwap() {
    ::setenv("FORGE_TOKEN", kMadeUpKey, 1);
    options.egress.secrets = {"FORGE_TOKEN@forge.test"};
  }
  ~SecretSwap() override { ::unsetenv("FORGE_TOKEN"); }

  std::string bearer() const { return "Authorization: Bearer " + step.env.at("FORGE_TOKEN") + "\r\n"; }

  Server forge{repeat_request, authority(), "forge.test"};
  std::string url = "https://" + allow(forge, "forge.test");
};

TEST_F(SecretSwap, ReachesAuthHeadersAloneAndNeverComesBack) {
  begin();
  const std::string stand_in = step.env.at("FORGE_TOKEN");
  const std::string response = get(url + "/" + stand_in, bearer() + "User-Agent: " + stand_in + "\r\n");
  EXPECT_THAT(forge.requests(),
              ElementsAre(AllOf(HasSubstr(std::string("Bearer ") + kMadeUpKey), HasSubstr("/" + stand_in),
                                HasSubstr("Agent: " + stand_in))));
  EXPECT_THAT(response,
              AllOf(has_status(200), HasSubstr("X-Authorization: Bearer ****"), Not(HasSubstr(kMadeUpKey))));
}

TEST_F(SecretSwap, WorksInsideBasic) {
  begin();
  for (const std::string user : {"a:", "ab:", "abc:"}) {
    const std::string real = base::to_base64(user + kMadeUpKey);
    const std::string response =
        get(url, "Authorization: Basic " + base::to_base64(user + step.env.at("FORGE_TOKEN")) + "\r\n");
    EXPECT_THAT(forge.requests().back(), HasSubstr(real));
    EXPECT_THAT(response, AllOf(has_status(200), Not(HasSubstr(real.substr(8, 8)))));
  }
}

TEST_F(SecretSwap, IsWithheldFromOtherHostsPlainHttpAndOtherSteps) {
  const Server other(say_hello, authority(), "other.test");
  const Server plain(say_hello, nullptr, "");
  const std::string other_url = "https://" + allow(other, "other.test");
  const std::string plain_url = "http://" + allow(plain, "forge.test");
  begin();
  const std::string header = bearer();
  get(other_url, header);
  get(plain_url, header);
  end();
  begin(Grant::hosts);
  EXPECT_FALSE(step.env.contains("FORGE_TOKEN"));
  get(url, header);
  for (const Server* server : {&other, &plain, &std::as_const(forge)}) {
    EXPECT_THAT(server->requests(), ElementsAre(HasSubstr(header)));
  }
}

TEST_F(SecretSwap, AResponseThatCannotBeCheckedIsWithheld) {
  const Server zipping([](const std::string&) { return ok_response("x", "Content-Encoding: gzip\r\n"); },
                       authority(), "forge.test");
  const std::string where = allow(zipping, "forge.test");
  begin();
  EXPECT_THAT(get("https://" + where, "Accept-Encoding: gzip\r\n"), has_status(502));
  EXPECT_THAT(zipping.requests(), ElementsAre(Not(HasSubstr("gzip"))));
}

TEST_F(SecretSwap, NeedsAValueAndAnInspectedHost) {
  EXPECT_NO_THROW(runner::check_gateway_options(options));
  for (const char* grant : {"UNSET_TOKEN@forge.test", "FORGE_TOKEN@other.test", "FORGE_TOKEN"}) {
    options.egress.secrets = {grant};
    EXPECT_THROW(runner::check_gateway_options(options), policy::UsageError) << grant;
  }
}

class ModelRoute : public ProxyTest {
 protected:
  ModelRoute() {
    ::setenv("ANTHROPIC_API_KEY", kMadeUpKey, 1);
    use(provider);
  }
  ~ModelRoute() override { ::unsetenv("ANTHROPIC_API_KEY"); }

  void use(const Server& server) {
    options.model = {.provider = "anthropic",
                     .endpoint = "http://127.0.0.1:" + std::to_string(server.port()),
                     .prices = {"test-model=0,10000"}};
  }

  Wire start_call(const std::string& key) const {
    const std::string body =
        R"({"model":"test-model","max_tokens":50,"messages":[{"role":"user","content":"hi"}]})";
    return start_call(key, "/v1/messages", "Content-Type: application/json", body);
  }
  Wire start_call(const std::string& key, const std::string& path, const std::string& field,
                  const std::string& body) const {
    Wire wire = enter_tls("api.anthropic.com:443");
    wire.send("POST " + path + " HTTP/1.1\r\nX-Api-Key: " + key + "\r\n" + field + "\r\n" +
              "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
    return wire;
  }
  Wire start_call() const { return start_call(step.env.at("ANTHROPIC_API_KEY")); }

  static std::string reply(const std::string&) {
    return ok_response(
        R"({"type":"message","model":"test-model","usage":{"input_tokens":7,"output_tokens":20}})",
        "Content-Type: application/json\r\n");
  }

  Server provider{reply, nullptr, ""};
};

TEST_F(ModelRoute, SwapsTheKeyAndMetersTheCall) {
  begin();
  EXPECT_THAT(start_call("another-key").read_message(), StartsWith("HTTP/1.1 4"));
  EXPECT_THAT(start_call().read_message(), has_status(200));
  EXPECT_THAT(provider.requests(), ElementsAre(HasSubstr(std::string("x-api-key: ") + kMadeUpKey)));
  const auto records = end();
  EXPECT_THAT(columns(records, {"decision", "host"}),
              ElementsAre("deny api.anthropic.com", "allow api.anthropic.com"));
  EXPECT_EQ(records.at(1)["usage"]["output_tokens"], 20);
  EXPECT_DOUBLE_EQ(traffic.turn.spend.usd, 0.2);
  gateway->close();
  EXPECT_EQ(gateway->traffic().spend.input_tokens, 7);
}

TEST_F(ModelRoute, ExistsForTheAgentAlone) {
  options.egress.allow = {"*.anthropic.com"};
  begin(Grant::hosts);
  EXPECT_FALSE(step.env.contains("ANTHROPIC_API_KEY"));
  EXPECT_EQ(resolve("api.anthropic.com"), "");
  EXPECT_THAT(ask("CONNECT api.anthropic.com:443 HTTP/1.1\r\n\r\n"), has_status(403));
  end();
  begin();
  EXPECT_EQ(resolve("api.anthropic.com"), kFirstStub);
  EXPECT_THAT(get(options.model.endpoint), has_status(403));
  EXPECT_THAT(get("https://api.anthropic.com/v1/messages", "Connection: Upgrade\r\nUpgrade: websocket\r\n"),
              has_status(426));
}

TEST_F(ModelRoute, ItsKeptConnectionServesNoOtherRequest) {
  options.egress.allow = {"127.0.0.1:" + std::to_string(provider.port())};
  begin();
  EXPECT_THAT(start_call().read_message(), has_status(200));
  EXPECT_THAT(get(options.model.endpoint + "/api/pull"), has_status(403));
  EXPECT_EQ(provider.requests().size(), 1);
}

TEST_F(ModelRoute, ABodyIsMeasuredOnceUnpacked) {
  begin();
  const auto count_tokens = [&](std::size_t bytes) {
    const std::string plain = R"({"model":"test-model","system":")" + std::string(bytes, 'a') + "\"}";
    std::string packed(1 << 20, '\0');
    uLongf size = packed.size();
    EXPECT_EQ(::compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                          reinterpret_cast<const Bytef*>(plain.data()), plain.size(), 1),
              Z_OK);
    return start_call(step.env.at("ANTHROPIC_API_KEY"), "/v1/messages/count_tokens",
                      "Content-Encoding: deflate", packed.substr(0, size))
        .read_message();
  };
  EXPECT_THAT(count_tokens(1000), has_status(200));
  EXPECT_THAT(count_tokens(proxy::kMaxModelRequestBytes), has_status(403));
}

TEST_F(ModelRoute, AProviderThatHangsUpIsUnavailable) {
  const Server rude([](Wire& wire) {
    wire.read_message();
    wire.finish_sending();
  });
  use(rude);
  begin();
  EXPECT_THAT(start_call().read_message(), has_status(502));
  end();
  EXPECT_TRUE(traffic.turn.provider_unavailable);
  EXPECT_FALSE(traffic.turn.provider_answered);
  EXPECT_EQ(traffic.turn.spend.usd, 0);
}

TEST_F(ModelRoute, TheControllerHearsHowTheLastCallWent) {
  std::string refusal;
  const Server moody([&](const std::string& request) { return refusal.empty() ? reply(request) : refusal; },
                     nullptr, "");
  use(moody);
  begin();
  EXPECT_THAT(start_call().read_message(), has_status(200));
  refusal = "HTTP/1.1 429 X\r\nX-RateLimit-Reset: 4102444800000\r\nContent-Length: 0\r\n\r\n";
  EXPECT_THAT(start_call().read_message(), has_status(429));
  end();
  EXPECT_TRUE(traffic.turn.provider_answered && traffic.turn.provider_unavailable);
  EXPECT_EQ(traffic.turn.calls_served, 1);
  EXPECT_EQ(traffic.turn.retry_at_ms, 4102444800000);

  begin();
  refusal = "HTTP/1.1 402 X\r\nContent-Length: 0\r\n\r\n";
  EXPECT_THAT(start_call().read_message(), has_status(402));
  end();
  EXPECT_TRUE(traffic.turn.out_of_credit);
}

TEST_F(ModelRoute, ASecondMintedKeyIsCappedAtWhatIsLeft) {
  const Server service(
      [](const std::string& request) {
        return request.starts_with("POST /key/") ? ok_response(R"({"key":"made-up-minted-key"})")
                                                 : reply(request);
      },
      nullptr, "");
  use(service);
  options.model.mint_service = "litellm";
  options.model.key_env = "ANTHROPIC_API_KEY";
  options.budget.usd = 0.7;
  for (const double cap : {0.7, 0.5}) {
    begin();
    const std::string order = service.requests().back();
    EXPECT_NEAR(base::Json::parse(order.substr(order.find('{')))["max_budget"].get<double>(), cap, 1e-9);
    EXPECT_THAT(start_call().read_message(), has_status(200));
    EXPECT_THAT(service.requests().back(), HasSubstr(R"("max_tokens":50)"));
    end();
    gateway.reset();
  }
}

TEST_F(ModelRoute, IsNeverATunnel) {
  for (const std::string& tunnel : {std::string("*.anthropic.com:443"), options.model.endpoint.substr(7)}) {
    options.egress.tunnel = {tunnel};
    EXPECT_THROW(runner::check_gateway_options(options), policy::UsageError) << tunnel;
  }
}

TEST_F(ModelRoute, ItsKeyCannotBecomeASecret) {
  options.egress = {.allow = {"other.test"}, .secrets = {"ANTHROPIC_API_KEY@other.test"}};
  EXPECT_THROW(runner::check_gateway_options(options), policy::UsageError);
}

TEST_F(ModelRoute, ACallThatDoesNotFitWaitsForThoseInFlight) {
  options.budget.usd = 0.95;
  begin();
  std::array calls{start_call(), start_call(), start_call()};
  for (Wire& call : calls) EXPECT_THAT(call.read_message(), has_status(200));
  end();
  EXPECT_NEAR(traffic.turn.spend.usd, 0.6, 1e-9);
}

TEST_F(ModelRoute, ASilentStreamIsClosedWhenTheAgentLeavesIt) {
  std::promise<void> arrived;
  std::promise<void> closed;
  const Server thinking([&](Wire& wire) {
    wire.read_message();
    wire.send("HTTP/1.1 200 OK\r\n\r\ndata: {\"type\":\"message_start\"}\n\n");
    arrived.set_value();
    wire.read_to_end();
    closed.set_value();
  });
  use(thinking);
  begin();
  const std::future<void> ended = closed.get_future();
  {
    const Wire call = start_call();
    ASSERT_EQ(arrived.get_future().wait_for(std::chrono::seconds(20)), std::future_status::ready);
    EXPECT_EQ(ended.wait_for(std::chrono::seconds(1)), std::future_status::timeout);
  }
  EXPECT_EQ(ended.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  end();
  EXPECT_FALSE(traffic.turn.provider_unavailable);
}

TEST_F(ModelRoute, ACallThatTheStepAbandonsCostsWhatItCouldHaveWritten) {
  std::promise<void> arrived;
  const Server silent([&](Wire& wire) {
    wire.read_message();
    arrived.set_value();
    wire.read_to_end();
  });
  use(silent);
  begin();
  const Wire call = start_call();
  ASSERT_EQ(arrived.get_future().wait_for(std::chrono::seconds(20)), std::future_status::ready);
  EXPECT_THAT(columns(end(), {"decision", "usd"}), ElementsAre("allow 0.5"));
}

TEST_F(ModelRoute, AnUnreachableProviderCostsNothing) {
  use(Server(reply, nullptr, ""));
  begin();
  EXPECT_THAT(start_call().read_message(), has_status(502));
  end();
  EXPECT_TRUE(traffic.turn.provider_unavailable);
  EXPECT_EQ(traffic.turn.spend.usd, 0);
}

}  // namespace
}  // namespace bulkhead::test
