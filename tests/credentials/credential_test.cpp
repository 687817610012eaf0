#include "credentials/credential.h"

#include <httplib.h>
#include <sys/wait.h>

#include <thread>

#include "policy/halt.h"
#include "tests/credentials/broker_fixture.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/scripted_service.h"

namespace bulkhead::credentials {
namespace {

class Keys : public testing::Test {
 protected:
  ~Keys() override {
    for (const std::string& name : exported_) ::unsetenv(name.c_str());
  }

  void set(const std::string& name, const std::string& value) {
    ::setenv(exported_.emplace_back(name).c_str(), value.c_str(), 1);
  }

  void mint_with(const std::string& command) {
    model.mint_command = command;
    model.revoke_command = "echo \"$ANTHROPIC_API_KEY\" >>" + (temp.path() / "revoked").string();
  }
  std::string revoked() const { return base::read_file_if_present(temp.path() / "revoked").value_or(""); }

  std::string complaint() const {
    try {
      const Credential credential(model, {}, history);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  base::TempDir temp;
  base::Path history = temp.path() / "credential.jsonl";
  policy::ModelSettings model{.provider = "anthropic"};

 private:
  base::Strings exported_;
};

TEST_F(Keys, EachRunHasItsOwnTokenAndTheZoneNeverGetsTheKey) {
  set("ANTHROPIC_API_KEY", kKey + "\r\n");
  Credential first(model, {});
  const BrokerConfig config = first.broker_config({});
  EXPECT_EQ(config.key, kKey);
  EXPECT_EQ(first.zone_environment(), (base::Environment{{"ANTHROPIC_API_KEY", config.token}}));
  EXPECT_NE(Credential(model, {}).broker_config({}).token, config.token);
  EXPECT_THAT(first.close().dump(), Not(HasSubstr(kKey)));
}

TEST_F(Keys, ASubscriptionIsUsedWhenThereIsNoApiKey) {
  set("CLAUDE_CODE_OAUTH_TOKEN", kKey);
  EXPECT_EQ(Credential(model, {}).broker_config({}).model.key_env, "CLAUDE_CODE_OAUTH_TOKEN");
  set("ANTHROPIC_API_KEY", "other");
  EXPECT_EQ(key_variable(model), "ANTHROPIC_API_KEY");
}

TEST_F(Keys, BadSettingsNameTheirRemedy) {
  set("SPACED", "two words");
  const std::vector<std::pair<policy::ModelSettings, std::string>> cases{
      {{.provider = "anthropic"}, "set ANTHROPIC_API_KEY"},
      {{.provider = "openai", .key_env = "MINE"}, "MINE"},
      {{.provider = "openai", .key_env = "SPACED"}, "not a key"},
      {{.provider = "openai", .key_env = "sk-value"}, "not its value"},
      {{.provider = "antropic"}, "anthropic, openai"},
      {{.provider = "bedrock"}, "--login bedrock"},
      {{.provider = "gemini", .endpoint = "https://us-east5-aiplatform.googleapis.com"}, "Vertex"},
      {{.provider = "openai", .endpoint = "gateway.test"}, "http://"},
      {{.provider = "openai", .endpoint = "https://me:pw@gateway.test"}, "no user"},
      {{.provider = "openai", .endpoint = "https://gateway.test:99999"}, "port"},
      {{.provider = "openai", .mint_command = "true"}, "--revoke-cmd"},
      {{.provider = "openai", .mint_service = "litellm"}, "--model-endpoint"},
      {{.provider = "openrouter", .mint_service = "openrouter"}, "OPENROUTER_MANAGEMENT_KEY"},
      {{.endpoint = "https://gateway.test"}, "--model-provider"},
  };
  for (const auto& [settings, remedy] : cases) {
    model = settings;
    EXPECT_THAT(complaint(), HasSubstr(remedy));
  }
  model = {.provider = "ollama", .endpoint = "http://[::1]:9"};
  EXPECT_EQ(complaint(), "");
}

TEST_F(Keys, AMintedKeyIsRevokedOnceAndNeverStored) {
  mint_with("echo " + kKey);
  {
    Credential credential(model, {}, history);
    EXPECT_EQ(credential.broker_config({}).key, kKey);
    EXPECT_EQ(revoked(), "");
    const Json closed = credential.close();
    EXPECT_EQ(closed["revoked"], true);
    EXPECT_FALSE(closed.contains("error"));
    EXPECT_EQ(credential.close(), closed);
  }
  EXPECT_EQ(revoked(), kKey + "\n");
  EXPECT_THAT(base::read_file(history), Not(HasSubstr(kKey)));
}

TEST_F(Keys, DroppingTheCredentialRevokes) {
  mint_with("echo " + kKey);
  EXPECT_EQ(complaint(), "");
  EXPECT_EQ(revoked(), kKey + "\n");
}

TEST_F(Keys, AKilledControllersKeyIsRevokedEvenInMidMint) {
  const std::string started = temp.path() / "started";
  const std::string killed = temp.path() / "killed";
  mint_with("touch " + started + "; until [ -e " + killed + " ]; do sleep 0.02; done; echo " + kKey);
  const pid_t controller = ::fork();
  if (controller == 0) {
    complaint();
    ::_exit(1);
  }
  EXPECT_TRUE(test::eventually([&] { return std::filesystem::exists(started); }));
  ::kill(controller, SIGKILL);
  ::waitpid(controller, nullptr, 0);
  base::write_file(killed, "");
  EXPECT_TRUE(test::eventually([&] { return credential_history(history)["revoked"] == true; }));
  EXPECT_EQ(revoked(), kKey + "\n");
}

TEST_F(Keys, AFailedRevocationIsStillReportedAfterAResume) {
  mint_with("echo " + kKey);
  model.revoke_command = "echo \"no such key $ANTHROPIC_API_KEY\" >&2; exit 3";
  const std::string error = Credential(model, {}, history).close().at("error");
  EXPECT_THAT(error, HasSubstr("exited 3: no such key ***"));
  EXPECT_EQ(credential_history(history)["error"], error);
  mint_with("echo second-key");
  EXPECT_EQ(Credential(model, {}, history).close()["error"], error);
}

TEST_F(Keys, AFailedMintLeavesNoKeyAlive) {
  mint_with("echo vault is sealed >&2; exit 4");
  EXPECT_THAT(complaint(), HasSubstr("exited 4: vault is sealed"));
  mint_with("true");
  EXPECT_THAT(complaint(), HasSubstr("printed no key"));
  EXPECT_EQ(revoked(), "");
  mint_with("echo " + kKey + "; exit 1");
  EXPECT_THAT(complaint(), Not(HasSubstr(kKey)));
  EXPECT_EQ(revoked(), kKey + "\n");
  mint_with("echo one; echo two");
  EXPECT_THAT(complaint(), HasSubstr("single line"));
}

// The key-management routes of OpenRouter and LiteLLM.
class KeyService : public Keys {
 protected:
  KeyService() {
    server_.Post("/api/v1/keys", handler({{"key", kKey}, {"data", {{"hash", "abc123"}}}}));
    server_.Delete("/api/v1/keys/abc123", handler({{"deleted", true}}));
    server_.Post("/key/generate", handler({{"key", kKey}}));
    server_.Post("/key/delete", handler({{"deleted_keys", {kKey}}}));
    model.endpoint = "http://127.0.0.1:" + std::to_string(server_.bind_to_any_port("127.0.0.1"));
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    test::eventually([this] { return server_.is_running(); });
  }
  ~KeyService() override { server_.stop(); }

  std::vector<std::pair<std::string, Json>> calls;

 private:
  httplib::Server::Handler handler(const Json& reply) {
    return [this, text = reply.dump()](const httplib::Request& request, httplib::Response& response) {
      response.status = request.get_header_value("Authorization") == "Bearer manager" ? 200 : 401;
      calls.emplace_back(request.method + " " + request.path, Json::parse(request.body, nullptr, false));
      if (response.status == 200) response.set_content(text, "application/json");
    };
  }

  httplib::Server server_;
  std::jthread thread_;
};

TEST_F(KeyService, OpenRouter) {
  model.provider = model.mint_service = "openrouter";
  set("OPENROUTER_MANAGEMENT_KEY", "manager");
  Credential credential(model, {.usd = 2.5}, history);
  EXPECT_EQ(credential.broker_config({}).key, kKey);
  EXPECT_EQ(credential.close()["revoked"], true);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].second["limit"], 2.5);
  EXPECT_GT(calls[0].second["expires_at"], base::timestamp());
  EXPECT_EQ(calls[1].first, "DELETE /api/v1/keys/abc123");
}

TEST_F(KeyService, LiteLlm) {
  model.mint_service = "litellm";
  model.token_lifetime = std::chrono::hours(1);
  set("LITELLM_MASTER_KEY", "manager");
  EXPECT_EQ(Credential(model, {.usd = 2.5}, history).close()["revoked"], true);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].second["max_budget"], 2.5);
  EXPECT_EQ(calls[0].second["duration"], "3600s");
  EXPECT_EQ(calls[1].second["keys"], Json::array({kKey}));

  set("LITELLM_MASTER_KEY", "wrong");
  EXPECT_THAT(complaint(), HasSubstr("answered 401; check that LITELLM_MASTER_KEY"));
}

TEST_F(Keys, ALiteLlmWithNoDatabaseIsExplained) {
  const test::ScriptedService gateway([](const auto&) {
    return test::ScriptedService::Reply{500, R"({"error":{"message":"{'error': 'DB not connected.'}"}})"};
  });
  model = {.provider = "openai", .endpoint = gateway.url(), .mint_service = "litellm"};
  set("LITELLM_MASTER_KEY", "manager");
  EXPECT_THAT(complaint(), HasSubstr("DATABASE_URL"));
}

}  // namespace
}  // namespace bulkhead::credentials
