// What each agent program finds in its own folder. tests/agents/run checks that the real ones read it.

#include "base/crypto.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Instructions : public EndToEnd {
 protected:
  Instructions() {
    env["PATH"] = (temp.path() / "bin").string() + ":" + env["PATH"];
    for (const char* key : {"ANTHROPIC_API_KEY", "GEMINI_API_KEY"}) env[key] = "made-up-key-for-a-stand-in";
    stand_in("claude", "\"$CLAUDE_CONFIG_DIR\"", R"({"type":"result","result":"done"})");
    stand_in("gemini", "\"$GEMINI_CLI_HOME\"/.gemini", R"({"response":"done"})");
  }

  // It writes each line of each file in its folder to `seen`, after the file's path and a colon.
  void stand_in(const std::string& program, const std::string& folder, const std::string& result) const {
    base::make_private_dirs(temp.path() / "bin");
    permissions(temp.path() / "bin", std::filesystem::perms{0755});
    base::write_file(temp.path() / "bin" / program,
                     "#!/bin/sh\n(cd " + folder +
                         " && grep -r . . ; find . -type f -perm -100 | sed s/^/runs:/; " +
                         "echo trusted:$GEMINI_CLI_TRUST_WORKSPACE) >/work/seen\ncd /work\n" + kFix +
                         "\necho '" + result + "'\n",
                     0755);
  }

  Outcome start_agent(const base::Strings& flags, const std::string& agent = "claude-code") const {
    return bulkhead(joined({"run", "--json", "--once", "--agent", agent, "--prompt", "Fix it.", "--check",
                            "cd /work && " + kCheck},
                           flags));
  }

  void run(const base::Strings& flags = {}, const std::string& agent = "claude-code") {
    const Json summary = succeeded(start_agent(flags, agent));
    seen = result_file(summary, "seen");
    const Json envelope = Json::parse(base::read_file(summary["receipt"].get<std::string>()));
    const Json statement = Json::parse(*base::from_base64(envelope["payload"].get<std::string>()));
    pinned = statement["predicate"]["instructions"].at(0);
    left_out = pinned["left_out"];
  }

  static void put(const base::Path& path, const std::string& text) {
    base::make_private_dirs(path.parent_path());
    base::write_file(path, text);
  }

  static void link(const base::Path& path, const base::Path& target) {
    base::make_private_dirs(path.parent_path());
    create_symlink(target, path);
  }

  base::Path mine = home / ".claude";
  std::string seen;
  Json pinned;
  base::Strings left_out;
};

TEST_F(Instructions, ComeWithTheirImportsAndArePinned) {
  link(repo / "CLAUDE.md", "docs/all.md");
  commit({{"docs/all.md", "Top. See @style.md and ask @someone.\n`@code.md` @/etc/passwd @../../x.md\n"},
          {"docs/style.md", "Imported. @all.md\n"},
          {"docs/code.md", "Never.\n"}});
  run();
  EXPECT_THAT(
      seen, AllOf(HasSubstr("./CLAUDE.md:Top. See `@style.md` and ask @someone."),
                  HasSubstr("./CLAUDE.md:Imported."), HasSubstr("`@/etc/passwd`"), Not(HasSubstr("Never"))));
  EXPECT_EQ(pinned["count"], 2);
  EXPECT_EQ(pinned["loaded"][1], (Json{{"path", "docs/style.md"},
                                       {"from", "repository"},
                                       {"sha256", base::sha256_hex("Imported. @all.md\n")}}));
  EXPECT_THAT(left_out, testing::ElementsAre(HasSubstr("/etc/passwd"), HasSubstr("../../x.md")));
}

TEST_F(Instructions, NoLinkLeadsOutOfTheCommit) {
  put(home / "private.md", "Private.\n");
  link(repo / "CLAUDE.md", home / "private.md");
  link(repo / ".claude/rules/up.md", "../../../home/private.md");
  link(repo / ".claude/rules/again", ".");
  link(repo / ".claude/rules/more", ".");
  link(repo / ".claude/skills", "../shared");
  write({{"shared/ship/go.sh", "true\n"}});
  permissions(repo / "shared/ship/go.sh", std::filesystem::perms{0755});
  commit({{"shared/ship/SKILL.md", "Ship.\n"}});
  run();
  EXPECT_THAT(seen, Not(HasSubstr("Private")));
  EXPECT_THAT(left_out, Contains(HasSubstr("CLAUDE.md: a link")));
  EXPECT_THAT(left_out, Contains(HasSubstr("rules/again: a link in a circle")));
  EXPECT_THAT(seen, AllOf(HasSubstr("./skills/ship/SKILL.md:Ship."), HasSubstr("runs:./skills/ship/go.sh")));
}

TEST_F(Instructions, SettingsHooksAndModelsAreLeftOutAndNamed) {
  commit({{".claude/settings.json", "{}"},
          {".mcp.json", "{}"},
          {".claude/skills/ship/skill.md", "---\nname: ship\nmodel: haiku\nhooks: {}\n---\nShip.\n"},
          {".claude/skills/ship/.claude-plugin/plugin.json", "{}"}});
  run();
  EXPECT_THAT(seen, AllOf(HasSubstr("Ship."), Not(HasSubstr("haiku")), Not(HasSubstr("hooks")),
                          Not(HasSubstr(".json"))));
  for (const char* named : {".claude/settings.json", ".mcp.json", "its model, hooks", ".claude-plugin"})
    EXPECT_THAT(left_out, Contains(HasSubstr(named)));
  const Outcome shown =
      bulkhead({"run", "--once", "--agent", "claude-code", "--prompt", "Fix it.", "--check", kCheck});
  EXPECT_THAT(shown.err, HasSubstr("left out  .claude/settings.json"));
}

TEST_F(Instructions, FollowTheFolderWhereTheRunStarts) {
  commit({{"CLAUDE.md", "Top.\n"},
          {".claude/rules/app.md", "---\npaths: app/src/**\n---\nRule.\n"},
          {"app/AGENTS.md", "App.\n"},
          {"app/src/CLAUDE.md", "Nested.\n"},
          {"other/CLAUDE.md", "Never.\n"}});
  cwd = repo / "app";
  run();
  EXPECT_THAT(seen, AllOf(HasSubstr("./CLAUDE.md:Top."), HasSubstr("./CLAUDE.md:App."),
                          Not(HasSubstr("Never")), HasSubstr(R"(app.md:paths: ["src/**"])"),
                          HasSubstr(R"(1.md:paths: ["src/**"])"), HasSubstr("1.md:Nested.")));
}

TEST_F(Instructions, TheOperatorsComeWithoutALogin) {
  put(mine / ".credentials.json", "the-login");
  put(mine / "settings.json", "the-login");
  put(home / "dotfiles/claude.md", "Mine. @~/.claude/more.md @settings.json @config.toml @~/diary.md\n");
  put(mine / "config.toml", "token = 'the-login'");
  put(home / "diary.md", "the-login");
  put(mine / "more.md", "More.\n");
  put(home / "shared/ship/SKILL.md", "My skill.\n");
  put(home / "shared/ship/data.json", "My data.\n");
  put(home / "shared/ship/auth.json", "the-login");
  put(home / "keys/aws", "the-login");
  link(mine / "CLAUDE.md", home / "dotfiles/claude.md");
  link(mine / "skills/ship", home / "shared/ship");
  link(mine / "skills/keys", home / "keys");
  link(home / "shared/ship/keys", home / "keys");
  link(home / "shared/ship/notes.md", mine / "settings.json");
  link(mine / "rules/login.md", mine / ".credentials.json");
  create_hard_link(mine / ".credentials.json", mine / "rules/hard.md");
  commit({{".claude/skills/ship/SKILL.md", "Never.\n"}, {".claude/skills/ship/more.txt", "Never.\n"}});

  run({"--agent-config", mine});
  EXPECT_THAT(seen, AllOf(HasSubstr("Mine."), HasSubstr("More."), HasSubstr("My skill."),
                          HasSubstr("My data."), Not(HasSubstr("the-login")), Not(HasSubstr("Never"))));
  EXPECT_EQ(pinned["loaded"][0]["from"], "operator");
  EXPECT_THAT(left_out, Contains(HasSubstr("rules/login.md")));
  run();
  EXPECT_THAT(seen, Not(HasSubstr("Mine.")));
}

TEST_F(Instructions, OnlyTheOperatorNamesTheirFolder) {
  put(mine / "CLAUDE.md", "Mine.\n");
  EXPECT_THAT(start_agent({"--agent-config", mine / "CLAUDE.md"}).err, HasSubstr("name a folder"));
  EXPECT_THAT(loop(kFix, kCheck, {"--agent-config", mine}).err, HasSubstr("use one of claude-code"));
  put(home / ".config/bulkhead/config.yml", "agent_config: ~/.claude\n");
  run();
  EXPECT_THAT(seen, HasSubstr("Mine."));
  succeeded(loop(kFix));
}

TEST_F(Instructions, OpencodeIsNotStartedWhereItWouldRunAPlugin) {
  stand_in("opencode", "~/.config/opencode", R"({"type":"text","part":{"text":"done"}})");
  commit({{"opencode.json", R"({"plugin": [], "username": "{env:USER}", "instructions": ["rules.md"]})"},
          {"rules.md", "Rule.\n"}});
  run({}, "opencode");
  EXPECT_THAT(seen, HasSubstr("./AGENTS.md:Rule."));

  EXPECT_THAT(start_agent({"--service", "sleep 9"}, "opencode").err, HasSubstr("--commands-beside-agent"));
  for (const char* plant : {"mkdir -p .opencode/plugins && touch .opencode/plugins/x.ts",
                            "ln -s tests .opencode", R"(echo '{"plugin": ["./x.js"]}' >opencode.jsonc)",
                            R"(printf '{//\r"plugin": ["./x.js"]\n}' >opencode.jsonc)",
                            R"(echo '{"plu{env:NONE}gin": ["./x.js"]}' >opencode.jsonc)",
                            R"(echo '{/* *{env:NONE}/ "plugin": ["./x.js"] /* */}' >opencode.jsonc)"}) {
    const Json stopped = start_agent({"--setup", plant}, "opencode").json();
    EXPECT_EQ(stopped["halt_reason"], "workspace_invalid") << plant;
    EXPECT_THAT(stopped["message"].get<std::string>(), HasSubstr("may give opencode a plugin"));
  }
}

TEST_F(Instructions, GeminiTrustsOnlyAFolderWithNothingToObey) {
  commit({{"GEMINI.md", "Top.\n"},
          {".gitignore", ".env\n"},
          {".gemini/settings.json", R"({"context": {"fileName": "GEMINI.md"}})"}});
  run({}, "gemini-cli");
  EXPECT_THAT(seen, AllOf(HasSubstr("trusted:true"), Not(HasSubstr("Top."))));
  EXPECT_THAT(left_out, IsEmpty());

  run({"--setup", "touch .gemini/.env"}, "gemini-cli");
  EXPECT_THAT(seen, AllOf(HasSubstr("trusted:false"), HasSubstr("./GEMINI.md:Top.")));
  EXPECT_THAT(left_out, Contains(HasSubstr(".gemini/.env")));

  commit({{".gemini/settings.json", R"({"mcpServers": {}})"}});
  run({}, "gemini-cli");
  EXPECT_THAT(seen, HasSubstr("trusted:false"));
}

}  // namespace
}  // namespace bulkhead::test
