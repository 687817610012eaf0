#include "runner/agents/harness.h"

#include "credentials/provider.h"
#include "policy/halt.h"
#include "tests/credentials/broker_fixture.h"

namespace bulkhead::runner {
namespace {

using credentials::BrokerTest;
using credentials::find_provider;
using credentials::json;
using credentials::post;
using credentials::provider_names;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

Launch launch(const std::string& harness, std::optional<base::Strings> tools = {},
              const policy::ModelSettings& model = {}) {
  return plan_launch({.harness = harness, .prompt = "--fix {model}", .allowed_tools = std::move(tools)},
                     model);
}

TEST(Harnesses, ThePromptIsNeverAnOptionOrATemplate) {
  for (const char* name : {"claude-code", "codex", "opencode", "pi", "gemini-cli"}) {
    const Launch planned = launch(name);
    EXPECT_THAT(planned.argv, Contains(harness_program(name)));
    EXPECT_EQ(planned.input, "--fix {model}");
  }
  for (const char* name : {"cursor-agent", "antigravity"})
    EXPECT_EQ(launch(name).argv.back(), " --fix {model}");
  EXPECT_THROW(plan_launch({"cursor-agent", std::string(200'000, 'x')}, {}), policy::UsageError);
  EXPECT_THROW(launch("pi", {}, {.model_id = "--api-key"}), policy::UsageError);
}

TEST(Harnesses, AListOfToolsIsEnforcedOrRefused) {
  EXPECT_THAT(launch("claude-code").argv, Contains("--dangerously-skip-permissions"));
  const base::Strings limited = launch("claude-code", {{"Read", "Bash(git log:*)"}}).argv;
  EXPECT_THAT(limited, IsSupersetOf({"--tools=Bash,Read", "--allowedTools=Read,Bash(git log:*)"}));
  EXPECT_THAT(limited, Not(Contains("--dangerously-skip-permissions")));
  EXPECT_EQ(launch("pi", {{"Read", "Grep"}}).argv.back(), "read,grep");
  EXPECT_EQ(launch("pi", base::Strings{}).argv.back(), "--no-tools");
  EXPECT_EQ(launch("opencode", base::Strings{"Read"}).env["OPENCODE_PERMISSION"],
            R"({"*":"deny","read":"allow"})");
  for (const char* name : {"codex", "cursor-agent", "antigravity", "opencode", "pi"}) {
    EXPECT_THAT([&] { launch(name, base::Strings{"Bash(ls)"}); },
                testing::ThrowsMessage<policy::UsageError>(HasSubstr(name)));
  }
}

TEST(Harnesses, TheProviderMustBeOneThatTheAgentSpeaks) {
  EXPECT_THROW(launch("codex", {}, {.provider = "anthropic"}), policy::UsageError);
  EXPECT_THROW(launch("codex", {}, {.provider = "ollama"}), policy::UsageError) << "no model is named";
  EXPECT_THAT(launch("codex", {}, {.provider = "openrouter"}).argv,
              Contains(HasSubstr(R"(base_url="https://openrouter.ai/api/v1",env_key="OPENROUTER_API_KEY")")));
  EXPECT_THAT(launch("opencode", {}, {.provider = "gemini", .model_id = "g"}).argv,
              Contains("--model=google/g"));
  EXPECT_THAT([] { default_provider("clod"); },
              testing::ThrowsMessage<policy::UsageError>(HasSubstr("claude-code")));
}

TEST(Harnesses, NothingOfAnAgentsOwnLeavesTheRunsModelOrDefeatsItsCache) {
  EXPECT_THAT(launch("claude-code", {}, {.model_id = "m"}).env,
              IsSupersetOf(base::Environment{{"CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK", "1"},
                                             {"CLAUDE_CODE_ATTRIBUTION_HEADER", "0"},
                                             {"CLAUDE_CODE_SUBAGENT_MODEL", "m"},
                                             {"CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1"}}));
  EXPECT_THAT(launch("codex").argv, Not(Contains("--ephemeral"))) << "it breaks spawn_agent";
}

TEST(Harnesses, TheCliCommandIsTheOperators) {
  EXPECT_THROW(launch("cli"), policy::UsageError);
  ::setenv("BULKHEAD_AGENT_CMD", " my-agent  --yes ", 1);
  EXPECT_EQ(launch("cli").argv, (base::Strings{"my-agent", "--yes", " --fix {model}"}));
  ::unsetenv("BULKHEAD_AGENT_CMD");
}

TEST(Harnesses, EnvelopesGiveTheTextOrTheError) {
  struct Case {
    const char* harness;
    const char* output;
    const char* text;
    const char* error;
  };
  const std::vector<Case> cases{
      {"claude-code", "noise\n{\"type\":\"result\",\"is_error\":false,\"result\":\"done\"}\n", "done", ""},
      {"claude-code", R"({"type":"result","subtype":"success","is_error":true,"result":"no"})", "no", "no"},
      {"claude-code", R"({"type":"result","subtype":"error_max_turns"})", "", "error_max_turns"},
      {"claude-code", "", "", "the agent printed no result"},
      {"codex", R"({"type":"error","message":"Reconnecting"}
                   cut in the midd"}
                   {"type":"item.completed","item":{"type":"agent_message","text":"done"}}
                   {"type":"turn.completed"})",
       "done", ""},
      {"codex", R"({"type":"turn.failed","error":{"message":"no"}})", "", "no"},
      {"opencode", R"({"type":"text","part":{"text":"done"}})", "done", ""},
      {"opencode", R"({"type":"error","error":{"data":{"message":"no"}}}
                      {"type":"step_finish"})",
       "", "no"},
      {"pi", R"({"type":"message_end","message":{"role":"assistant","content":[{"text":"done"}]}})", "done",
       ""},
      {"pi",
       R"({"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"no"}})",
       "", "no"},
      {"gemini-cli", "{\n\"response\": \"done\"\n}", "done", ""},
      {"gemini-cli", R"({"response":"","error":{"type":"INVALID_STREAM","message":"no"}})", "", "no"},
      {"antigravity", R"({"status":"SUCCESS","response":"done"})", "done", ""},
      {"antigravity", R"({"status":"ERROR"})", "", "error"},
      {"cli", "done\n", "done", ""},
      {"llm", R"({"content":[{"type":"thinking"},{"text":"done"}]})", "done", ""},
      {"llm", "{\n\"choices\":[{\"message\":{\"content\":\"done\"}}]\n}", "done", ""},
      {"llm", R"({"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"done"}]}}]})",
       "done", ""},
      {"llm", R"({"error":{"message":"no"}})", "", "no"},
  };
  for (const Case& each : cases) {
    const AgentReply reply = read_reply(each.harness, each.output);
    EXPECT_EQ(reply.text, each.text) << each.output;
    EXPECT_EQ(reply.error, each.error) << each.output;
  }
}

using Llm = BrokerTest;

TEST_F(Llm, ItsRequestIsAdmittedByEveryProvider) {
  for (const std::string& provider : provider_names()) {
    restart();
    config.model = {.provider = provider, .model_id = "some-model"};
    const Launch planned = launch("llm", {}, config.model);
    const std::string_view origin = find_provider(provider).origin;
    ASSERT_TRUE(planned.argv.at(1).starts_with(origin));
    EXPECT_EQ(refusal(post(planned.argv[1].substr(origin.size()), json(planned.input))).reason, "");
  }
}

}  // namespace
}  // namespace bulkhead::runner
