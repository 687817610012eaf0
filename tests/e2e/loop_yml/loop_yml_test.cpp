#include <sys/times.h>

#include "base/crypto.h"
#include "base/system.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class LoopYml : public EndToEnd {
 protected:
  // A whole run, with `more` at its top level. The file is left uncommitted.
  void write_loop(const std::string& more = "", const std::string& agent = kFix,
                  const std::string& check = kCheck) const {
    write({{"loop.yml",
            "agent: {command: " + base::to_text(agent) + "}\ncheck: " + base::to_text(check) + "\n" + more}});
  }
  void write_config(const std::string& text) const {
    base::make_private_dirs(home / ".config/bulkhead");
    base::write_file(home / ".config/bulkhead/config.yml", text);
  }
  Outcome run_file(const base::Strings& flags = {}) const {
    return bulkhead(joined({"run", "--json"}, flags));
  }
  std::string refusal(int status, const std::string& reason, const base::Strings& flags = {}) const {
    return halted(run_file(flags), status, reason)["errors"].dump();
  }
  static base::Json policy_of(const base::Json& run) {
    return json_lines(base::Path(run["run_dir"].get<std::string>()) / "events.jsonl").at(0)["policy"];
  }
  std::string init_writes(const Files& files) {
    cwd = temp.path() / base::sha256_hex(base::to_text(files));
    base::make_private_dirs(cwd);
    for (const auto& [name, text] : files) base::write_file(cwd / name, text);
    EXPECT_EQ(bulkhead({"init"}).status, 0);
    const base::Json validated = bulkhead({"validate", "--json"}).json();
    EXPECT_THAT(validated["needs"].dump(), testing::Not(HasSubstr("consent")));
    return validated["normalized"].dump();
  }
};

TEST_F(LoopYml, AFileAloneIsAWholeRunAndIsPinned) {
  write_loop("loop: {name: fix}\nsetup: echo ready >$HOME/mark\n", "test -e ~/mark && " + kFix);
  const base::Json policy = policy_of(succeeded(run_file()));
  EXPECT_EQ(policy["file"]["sha256"], base::sha256_hex(base::read_file(repo / "loop.yml")));
  EXPECT_EQ(policy["loop"]["name"], "fix");
}

TEST_F(LoopYml, FlagsBeatTheFileWhichBeatsTheConfig) {
  write_config("max-iterations: 1\nno-progress-k: 9\nagent: codex\n");
  write_loop("", "echo x >>notes");
  EXPECT_EQ(halted(run_file(), 12, "max_iterations_reached")["iteration"], 1);
  write_loop("loop: {max_iterations: 2}", "echo x >>notes");
  EXPECT_EQ(halted(run_file(), 12, "max_iterations_reached")["iteration"], 2);
  EXPECT_EQ(halted(run_file({"--max-iterations", "3"}), 12, "max_iterations_reached")["iteration"], 3);
  succeeded(run_file({"--exec", kFix}));
}

TEST_F(LoopYml, TheFileLowersTheConfigsCapsAndNeverRaisesThem) {
  write_config("budget-tokens: 1000\nturn-budget-usd: 2\n");
  write_loop("budget: {total_tokens: 5000, per_turn_usd: 1}");
  const base::Json budget = policy_of(succeeded(run_file()))["budget"];
  EXPECT_EQ(budget["tokens"], 1000);
  EXPECT_EQ(budget["turn_usd"], 1);
}

TEST_F(LoopYml, ABadConfigIsNamedWithItsLine) {
  write_config("\nmemroy: 4g\n");
  const Outcome outcome = loop(kFix);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("config.yml:2"), HasSubstr("`memory`")));
}

TEST_F(LoopYml, TheConfigsKeyDoesNotFollowTheFileToAnotherProvider) {
  env["MY_KEY"] = "made-up-key-for-openai";
  write_config("model-provider: openai\nkey-env: MY_KEY\n");
  write_loop("models: {executor: {provider: openai}}");
  succeeded(run_file());
  write_loop("models: {executor: {provider: anthropic}}");
  const Outcome outcome = run_file();
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("ANTHROPIC_API_KEY"));
}

TEST_F(LoopYml, AKeyNamedByAFlagGoesOnlyToAProviderThatTheOperatorNamed) {
  env["MY_KEY"] = "made-up-key-for-openai";
  write_loop("models: {executor: {provider: openrouter}}");
  halted(run_file({"--key-env", "MY_KEY"}), 13, "credential_scope_invalid");
  succeeded(run_file({"--key-env", "MY_KEY", "--model-provider", "openai"}));
}

TEST_F(LoopYml, TheFileCannotOpenTheHost) {
  write_loop("models: {executor: {provider: ollama}}");
  EXPECT_THAT(refusal(30, "workspace_invalid"), HasSubstr("--model-provider ollama"));
  write_loop("models: {executor: {endpoint: 'https://other.test'}}");
  EXPECT_THAT(refusal(13, "credential_scope_invalid"), HasSubstr("--model-endpoint"));
  write_loop("isolation: {exec_zone: {network: host}}");
  EXPECT_THAT(refusal(30, "isolation_unsatisfiable"), HasSubstr("exec_zone.network"));
  env["COLOUR"] = "red";
  write_loop("isolation: {hermetic: {env_allowlist: [PATH, COLOUR]}}");
  EXPECT_THAT(refusal(13, "credential_scope_invalid"), HasSubstr("--env COLOUR"));
  succeeded(run_file({"--env", "COLOUR"}));
}

TEST_F(LoopYml, ALongAllowlistTakesTimeInProportion) {
  const auto time_to_validate = [&](int hosts) {
    std::string list = "isolation:\n  agent_zone:\n    egress_allowlist:\n";
    for (int host = 0; host < hosts; ++host) list += "    - h" + std::to_string(100'000 + host) + ".test\n";
    write_loop(list);
    // Processor time, which other work on the machine does not lengthen.
    tms before{};
    tms after{};
    ::times(&before);
    EXPECT_EQ(bulkhead({"trust"}).status, 0);
    EXPECT_EQ(bulkhead({"validate"}).status, 0);
    ::times(&after);
    return after.tms_cutime - before.tms_cutime;
  };
  // Eight times the hosts would take 64 times as long if each were compared with every other.
  EXPECT_LT(time_to_validate(16'000), 24 * (time_to_validate(2'000) + 2));
}

TEST_F(LoopYml, ConsentCoversExactlyWhatWasRequested) {
  const std::string hosts = "isolation: {agent_zone: {egress_allowlist: [api.test]}}\n";
  write_loop(hosts);
  EXPECT_THAT(refusal(30, "workspace_invalid"), HasSubstr("api.test"));
  succeeded(run_file({"--egress-allow", "api.test"}));
  succeeded(run_file({"--trust"}));
  refusal(30, "workspace_invalid");
  EXPECT_THAT(bulkhead({"trust"}).out, HasSubstr("api.test"));
  write_loop(hosts + "loop: {max_iterations: 4}");
  EXPECT_EQ(policy_of(succeeded(run_file()))["egress"]["allow"].dump(), R"(["api.test"])");
  write_loop(hosts + "budget: {total_usd: 11}");
  EXPECT_THAT(refusal(30, "workspace_invalid"), HasSubstr("$11"));
  succeeded(run_file({"--budget-usd", "5"}));
  write_loop("budget: {total_usd: 8}");
  succeeded(run_file());
  write_config("budget-usd: 2");
  EXPECT_THAT(refusal(30, "workspace_invalid"), HasSubstr("$8"));
}

TEST_F(LoopYml, AChangeToTheFileNeedsReviewAndResumeIgnoresIt) {
  write_loop("", "echo >>loop.yml; " + kFix);
  EXPECT_EQ(halted(run_file(), 11, "human_required")["review"].at(0)["id"], "loop_file_changed");
  write_loop("loop: {max_iterations: 1}", "test $BULKHEAD_ITERATION = 1 || " + kFix);
  const std::string id = halted(run_file(), 12, "max_iterations_reached")["run_id"];
  write({{"loop.yml", "["}});
  succeeded(bulkhead({"resume", "--json", id, "--max-iterations", "2"}));
}

TEST_F(LoopYml, ValidateShowsWhatRunWouldRefuse) {
  write_loop("observability: {log: ../run.jsonl}\nbudget: {total_usd: 50}");
  const Outcome outcome = bulkhead({"validate"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("observability.log"), HasSubstr("spend up to $50")));
  EXPECT_THAT(refusal(30, "workspace_invalid", {"--trust"}), HasSubstr("loop.yml:3"));
  halted(bulkhead({"validate", "--json", "missing.yml"}), 30, "workspace_invalid");
}

TEST_F(LoopYml, TheLogAndTheHeartbeatAreInTheRunsFolder) {
  write_loop("observability: {log: .loopexec/run.jsonl, heartbeat: .loopexec/heartbeat}",
             "test $BULKHEAD_ITERATION = 1 || " + kFix);
  halted(run_file({"--once"}), 12, "max_iterations_reached");
  const base::Path dir =
      succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"}))["run_dir"].get<std::string>();
  EXPECT_EQ(base::read_file(dir / "observability/.loopexec/run.jsonl"),
            base::read_file(dir / "events.jsonl"));
  const auto beat = base::Json::parse(base::read_file(dir / "observability/.loopexec/heartbeat"));
  EXPECT_EQ(beat["phase"], "halted");
  EXPECT_EQ(beat["iteration"], 2);
  EXPECT_FALSE(exists(repo / ".loopexec"));
  for (const std::string keys : {"heartbeat: /tmp/beat", "heartbeat: ../receipt.json", "log: .", "log: a/",
                                 "log: a, heartbeat: ./a", "log: a, heartbeat: a/b"}) {
    write_loop("observability: {" + keys + "}");
    EXPECT_THAT(refusal(30, "workspace_invalid"), HasSubstr("`observability.")) << keys;
  }
}

TEST_F(LoopYml, ALinkInARepositoryGetsNoOtherFileQuoted) {
  base::write_file(home / "private", "made-up-password: 1\n");
  create_symlink(home / "private", repo / "loop.yml");
  EXPECT_THAT(refusal(30, "workspace_invalid"),
              testing::AllOf(HasSubstr("is a link"), testing::Not(HasSubstr("made-up"))));
  write_loop();
  succeeded(run_file());
}

TEST_F(LoopYml, ChecksSeeThePinnedClockZoneAndSeed) {
  const std::string pinned =
      R"sh(test "$(date +%F.%H.%Z) $PYTHONHASHSEED $LC_ALL" = "2031-05-06.09.JST 7 C" && )sh";
  write_loop("isolation: {hermetic: {clock: 2031-05-06, timezone: Asia/Tokyo, seed: 7, locale: C}}", kFix,
             pinned + kCheck);
  succeeded(run_file());
  write_loop("isolation: {hermetic: {timezone: Asia/Tokio}}");
  EXPECT_THAT(refusal(30, "isolation_unsatisfiable"), HasSubstr("Asia/Tokio"));
  write_loop("isolation: {hermetic: {locale: xx_YY.UTF-8}}");
  EXPECT_THAT(refusal(30, "isolation_unsatisfiable"), HasSubstr("xx_YY"));
}

TEST_F(LoopYml, WaitsTakeTheirUsualTimeUnderAPinnedClock) {
  commit({{"waits.py", R"py(import multiprocessing, threading, time
for wait in (time.sleep, threading.Event().wait, multiprocessing.Event().wait):
    start = time.time()
    wait(0.05)
    assert time.time() - start > 0.04 and time.gmtime().tm_mday == 6
)py"}});
  for (const std::string year : {"2001", "2091"}) {
    write_loop("isolation: {hermetic: {clock: " + year + "-05-06}}", kFix, "python3 waits.py && " + kCheck);
    succeeded(run_file({"--once", "--step-timeout", "20s"}));
  }
}

TEST_F(LoopYml, AToolThatChangesBeforeResumeHaltsTheRun) {
  const base::Path tools = temp.path() / "tools";
  base::make_private_dirs(tools);
  const auto install = [&](const std::string& version) {
    base::write_file(tools / "ruby", "#!/bin/sh\necho " + version + "\n", 0755);
  };
  std::filesystem::permissions(tools, std::filesystem::perms(0755));
  install("3.1");
  write_loop("isolation: {hermetic: {tool_versions_pinned: true}}", "echo x >>notes");
  halted(run_file({"--once", "--mount-ro", tools, "--env", "PATH=" + tools.string() + ":/bin:/usr/bin"}), 12,
         "max_iterations_reached");
  halted(bulkhead({"resume", "--json", "--max-iterations", "2"}), 12, "max_iterations_reached");
  install("3.2");
  halted(bulkhead({"resume", "--json", "--max-iterations", "3"}), 14, "hermeticity_violation");
}

TEST_F(LoopYml, LeavingTheAllowlistHaltsOnlyWhenTheFileSaysSo) {
  const std::string strict = "isolation: {hermetic: {on_egress_outside_allowlist: hermeticity_violation}}";
  write_loop("", "getent hosts other.test; " + kFix);
  succeeded(run_file());
  write_loop(strict, "getent hosts other.test");
  halted(run_file(), 14, "hermeticity_violation");
  write_loop(strict, "getent ahosts api.test && " + kFix);
  succeeded(run_file({"--egress-allow", "api.test"}));
}

TEST_F(LoopYml, InitWritesAFileThatWorksAndKeepsAnOldOne) {
  EXPECT_EQ(bulkhead({"init"}).status, 2);
  EXPECT_EQ(bulkhead({"init", "--check", kCheck + " # a: b"}).status, 0);
  succeeded(run_file({"--exec", kFix}));
  EXPECT_THAT(bulkhead({"init", "--check", "true"}).err, HasSubstr("--force"));
}

TEST_F(LoopYml, InitKnowsEachEcosystem) {
  EXPECT_THAT(init_writes({{"package.json", R"({"scripts":{"test":"jest"},"devDependencies":{"jest":"*"}})"},
                           {"package-lock.json", "{}"}}),
              HasSubstr("npm ci"));
  EXPECT_THAT(
      init_writes({{"pyproject.toml", "[project]\r\n[project.optional-dependencies]\r\ntest = []\r\n"}}),
      HasSubstr("-e '.[test]'"));
  EXPECT_THAT(init_writes({{"test_a.py", "class A(unittest.TestCase): pass"}}),
              HasSubstr("unittest discover"));
  EXPECT_THAT(init_writes({{"Cargo.toml", ""}}), HasSubstr("cargo fetch"));
  EXPECT_THAT(init_writes({{"go.mod", ""}}), HasSubstr("go test"));
  EXPECT_THAT(init_writes({{"pom.xml", ""}}), HasSubstr("mvn"));
  EXPECT_THAT(init_writes({{"CMakeLists.txt", ""}}), HasSubstr("ctest"));
  EXPECT_THAT(init_writes({{"Makefile", "all:\ncheck: all\n"}}), HasSubstr("make check"));
}

}  // namespace
}  // namespace bulkhead::test
