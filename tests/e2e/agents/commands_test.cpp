// A named agent's commands in a whole run. The agent is a script in Claude Code's place.

#include "base/crypto.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class AgentCommands : public EndToEnd {
 protected:
  // `own` is what the agent does itself, and `command` what it gives to a shell.
  Outcome turn(const std::string& own, const std::string& command, const base::Strings& flags = {}) {
    const base::Path folder = temp.path() / "bin";
    create_directory(folder);
    permissions(folder, std::filesystem::perms{0755});
    env["PATH"] = folder.string() + ":" + env["PATH"];
    base::write_file(folder / "claude",
                     "#!/bin/sh\n{ " + own + "; sh -c " + base::shell_quote(command) + "; } >seen\n" + kFix +
                         "\necho '{\"type\":\"result\",\"result\":\"done\"}'\n",
                     0755);
    return bulkhead(joined(
        {"run", "--json", "--once", "--agent", "claude-code", "--prompt", "Fix it.", "--check", kCheck},
        joined(model.flags(), flags)));
  }

  static Json separation(const Json& run) {
    const Json envelope = Json::parse(base::read_file(run["receipt"].get<std::string>()));
    const Json statement = Json::parse(*base::from_base64(envelope["payload"].get<std::string>()));
    for (const Json& layer : statement["predicate"]["sessions"][0]["layers"]) {
      if (layer["name"] == "commands apart") return layer["enforced"];
    }
    return nullptr;
  }

  TestModel model{env};
};

TEST_F(AgentCommands, HaveTheAllowlistButNoModelEvenWithTheToken) {
  const WebOrigin origin;
  const Json run = succeeded(turn(kAskModel + "; echo $ANTHROPIC_API_KEY >/tmp/handed",
                                  "echo [$ANTHROPIC_API_KEY]; ANTHROPIC_API_KEY=$(cat /tmp/handed); " +
                                      kAskModel + "; curl -s " + origin.url(),
                                  origin.flags()));
  EXPECT_EQ(result_file(run, "seen"), "200\n[]\n000\nhello");
  EXPECT_EQ(json_lines(model.request_log()).size(), 1);
  EXPECT_EQ(separation(run), true);
  EXPECT_THAT(bulkhead({"logs"}).out, HasSubstr("$ echo [$ANTHROPIC_API_KEY]"));
}

TEST_F(AgentCommands, CanUseALentSecret) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  env["FORGE_TOKEN"] = "made-up-forge-secret";
  succeeded(turn("true", "curl -s -H \"Authorization: Bearer $FORGE_TOKEN\" " + origin.url(),
                 joined(origin.flags(), {"--secret", "FORGE_TOKEN@api.test"})));
  EXPECT_EQ(origin.seen().at(0).headers.at("authorization"), "Bearer made-up-forge-secret");
}

TEST_F(AgentCommands, StayBesideTheTokenOnRequestAndTheReceiptSaysSo) {
  const Json run = succeeded(turn("true", kAskModel, {"--commands-beside-agent"}));
  EXPECT_EQ(result_file(run, "seen"), "200\n");
  EXPECT_EQ(separation(run), false);
  EXPECT_EQ(separation(succeeded(loop(kFix))), nullptr);
}

TEST_F(AgentCommands, IncludeTheRepositorysHooksAndServersOnRequest) {
  commit({{".claude/settings.json",
           R"({"apiKeyHelper": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make lint"},
               {"type": "http", "url": "http://hook.test"}, {"type": "command", "command": "a", "args": []}]}]}})"},
          {".mcp.json",
           R"({"mcpServers": {"near": {"command": "./serve"}, "far": {"url": "http://mcp.test"}}})"}});
  const std::string look = "cat $CLAUDE_CONFIG_DIR/*.json";
  EXPECT_EQ(result_file(succeeded(turn(look, "echo none")), "seen"), "none\n");
  EXPECT_THAT(result_file(succeeded(turn(look, "true", {"--agent-hooks"})), "seen"),
              AllOf(HasSubstr("make lint"), HasSubstr(R"("command":"/bin/sh")"), HasSubstr("./serve"),
                    Not(HasSubstr(".test")), Not(HasSubstr("apiKeyHelper")), Not(HasSubstr(R"("a")"))));
  EXPECT_THAT(turn("true", "true", {"--agent-hooks", "--commands-beside-agent"}).err,
              HasSubstr("leave one out"));
  EXPECT_THAT(loop(kFix, kCheck, {"--agent-hooks"}).err, HasSubstr("--agent claude-code"));
}

}  // namespace
}  // namespace bulkhead::test
