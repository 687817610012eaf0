#include "base/crypto.h"
#include "tests/e2e/hosts/shared_host.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using std::filesystem::perms;
using testing::HasSubstr;

class HostCeilings : public SharedHost {
 protected:
  Outcome exec(const base::Strings& flags, const std::string& script = "true") const {
    return bulkhead(joined(joined({"exec"}, flags), {"--", "sh", "-c", script}));
  }
  std::string file(const std::string& name, const std::string& text) const {
    create_directories((temp.path() / name).parent_path());
    base::write_file(temp.path() / name, text, 0755);
    return temp.path() / name;
  }
  std::string spec(const std::string& rest) const {
    return file("spec.yaml",
                "loopspec: '0.1'\nid: t\npattern: react\nterminate: {signal: oracle, until: iteration >= 1}\n"
                "body: [{id: a, kind: shell, cmd: 'true'}]\n" +
                    rest);
  }
  base::Json stored_settings(const std::string& id) const {
    return base::Json::parse(base::read_file(state / "runs" / id / "settings.json"));
  }
};

TEST_F(HostCeilings, APolicyThatCannotBeReliedOnStopsEverything) {
  const auto stops = [&](const std::string& why) {
    return refused_by(bulkhead_as(alice, {"exec", "--", "true"}), why, 125);
  };
  set_policy("limits: {memroy: 1g}");
  EXPECT_TRUE(stops("limits.memroy"));
  EXPECT_TRUE(refused_by(loop(kFix), "limits.memroy"));
  set_policy("hosts: {models: [nonesuch]}");
  EXPECT_TRUE(stops("nonesuch"));
  set_policy("version: 1");
  permissions(kPolicyFile, perms(0600));
  EXPECT_TRUE(stops("Permission denied"));
  permissions(kPolicyFile, perms(0664));
  EXPECT_TRUE(stops("chmod go-w"));
  set_policy("version: 1");
  ASSERT_EQ(::chown(kPolicyFile.c_str(), bob.uid, 0), 0);
  EXPECT_TRUE(stops("not root's"));

  remove(kPolicyFile);
  create_symlink(temp.path() / "kept/policy.yml", kPolicyFile);
  EXPECT_TRUE(stops("No such file"));
  file("kept/policy.yml", "version: 1");
  shared_folder("kept", 0777);
  EXPECT_TRUE(stops("chmod go-w"));
  shared_folder("kept", 0755);
  EXPECT_EQ(bulkhead_as(alice, {"exec", "--", "true"}).status, 0);

  remove_all(kPolicyFile.parent_path());
  create_directory_symlink(temp.path() / "unmounted", kPolicyFile.parent_path());
  EXPECT_TRUE(stops("No such file"));
  shared_folder("unmounted", 0755);
  EXPECT_EQ(bulkhead_as(alice, {"exec", "--", "true"}).status, 0);
}

TEST_F(HostCeilings, NoZoneIsLentThePolicy) {
  create_symlink(file("kept/policy.yml", "version: 1"), kPolicyFile);
  for (const base::Path& folder : {shared_folder("kept", 0755), kPolicyFile.parent_path()})
    EXPECT_TRUE(refused_by(exec({"--work", folder}), "--work", 125)) << folder;
  EXPECT_EQ(exec({"--work", shared_folder("free", 0755)}).status, 0);
}

TEST_F(HostCeilings, AnAgentMustBeAmongTheToolchains) {
  const std::string top = temp.path();
  file("tools/bin/claude", "#!/bin/sh\n");
  env["PATH"] = top + "/tools/bin:" + env["PATH"];
  env["ANTHROPIC_API_KEY"] = kRealKey;
  const base::Strings plan{"isolate", "--agent", "claude-code", "--prompt", "p", "--check", kCheck};
  set_policy("mounts:");
  EXPECT_TRUE(refused_by(bulkhead(plan), "mounts.toolchains"));
  set_policy("mounts: {toolchains: " + top + "/tools}");
  EXPECT_EQ(bulkhead(plan).status, 0);
}

TEST_F(HostCeilings, AFleetMeetsThePolicyOfItsPodsAlone) {
  const WebOrigin proxy;
  const base::Strings render{"fleet",
                             "--json",
                             file("repos.txt", "http://git.test/app.git"),
                             "--name",
                             "f",
                             "--image",
                             "i",
                             "--claim",
                             "c",
                             "--exec",
                             "true",
                             "--check",
                             "true",
                             "--egress-proxy",
                             "http://127.0.0.1:" + std::to_string(proxy.port())};
  const base::Json manifests = bulkhead(render).json().at("manifests");
  set_policy("hosts:\nbudget: {usd: 1}");
  EXPECT_EQ(bulkhead(render).json().at("manifests"), manifests);

  set_policy("hosts:");
  for (const auto& [name, text] : manifests["items"][0]["data"].items()) file("pod/plan/" + name, text);
  bulkhead({"key"});
  file("pod/secret/signing-key.pem", base::read_file(state / "signing-key.pem"));
  for (const std::string folder : {"volume", "scratch", "memory"}) shared_folder("pod/" + folder, 0700);
  env["JOB_COMPLETION_INDEX"] = "0";
  EXPECT_TRUE(refused_by(bulkhead({"fleet-pod", "--root", temp.path() / "pod"}), "hosts.proxy", 75));
  EXPECT_TRUE(proxy.seen().empty());
}

TEST_F(HostCeilings, EveryCommandThatStartsAZoneIsBound) {
  succeeded(loop(kFix, kCheck, {"--run-id", "done"}));
  halted(loop("true", kCheck, {"--run-id", "capped", "--once"}), 12, "max_iterations_reached");
  set_policy("runtimes: []");
  for (const base::Strings& command :
       std::vector<base::Strings>{{"run", "--exec", kFix, "--check", kCheck},
                                  {"isolate", "--exec", kFix, "--check", kCheck},
                                  {"resume", "capped", "--max-iterations", "2"},
                                  {"demo"},
                                  {"replay", "done"},
                                  {"reexecute", "done", "--confirm"},
                                  {"probe-check", "--check", kCheck},
                                  {"doctor"},
                                  {"build-context", "--check", kCheck}}) {
    EXPECT_TRUE(refused_by(bulkhead(command), "`runtimes")) << command[0];
  }
  EXPECT_TRUE(refused_by(exec({}), "`runtimes", 125));
  set_policy("allow_exec: false");
  EXPECT_TRUE(refused_by(exec({}), "allow_exec", 125));
  EXPECT_EQ(bulkhead({"replay", "done"}).status, 0);
}

TEST_F(HostCeilings, ADefaultIsLoweredAndAnAskIsRefused) {
  const std::string text = "limits: {memory: 256m, pids: 64, max_duration: 5m}\nbudget: {usd: 2}\nhosts:";
  set_policy(text);
  file("home/.config/bulkhead/config.yml", "memory: 1g");
  const base::Json run = succeeded(loop(kFix, kCheck, {"--run-id", "r"}));
  EXPECT_EQ(stored_settings("r")["zones"]["limits"]["memory_bytes"], 256 << 20);
  EXPECT_EQ(stored_settings("r")["budget"]["usd"], 2);
  const base::Json envelope = base::Json::parse(base::read_file(run["receipt"].get<std::string>()));
  const auto statement = base::Json::parse(base::from_base64(envelope["payload"].get<std::string>()).value());
  EXPECT_EQ(statement["predicate"]["sessions"][0]["host_policy"]["sha256"], base::sha256_hex(text));
  succeeded(bulkhead({"run", "--json", spec("")}));
  succeeded(bulkhead({"demo", "--json"}));
  EXPECT_EQ(bulkhead({"probe-check", "--check", kCheck, "--runs", "1"}).status, 0);
  EXPECT_NE(exec({}, "for n in $(seq 100); do sleep 1 & done").status, 0);
  EXPECT_EQ(exec({"--pids", "64"}).status, 0);

  EXPECT_TRUE(refused_by(exec({"--pids", "65"}), "limits.pids: 64", 125));
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, {"--budget-usd", "10"}), "budget.usd: 2"));
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, {"--max-duration", "6m"}), "limits.max_duration"));
  EXPECT_TRUE(
      refused_by(bulkhead({"run", spec("caps: {max_iterations: 1, budget: {usd: 3}}")}), "budget.usd"));
}

TEST_F(HostCeilings, AResumedRunMeetsThePolicyOfToday) {
  const base::Strings flags{"--run-id", "r", "--once", "--egress-allow", "a.test", "--memory", "1g"};
  halted(loop("true", kCheck, flags), 12, "max_iterations_reached");
  const base::Strings resume{"resume", "--json", "r", "--max-iterations", "2"};
  set_policy("hosts:");
  EXPECT_TRUE(refused_by(bulkhead(resume), "hosts.allow"));
  set_policy("hosts: {allow: a.test}\nlimits: {memory: 256m}\nbudget: {usd: 1}");
  EXPECT_TRUE(refused_by(bulkhead(joined(resume, {"--budget-usd", "2"})), "budget.usd"));
  EXPECT_TRUE(refused_by(bulkhead(joined(resume, {"--memory", "1g"})), "limits.memory"));
  EXPECT_TRUE(refused_by(bulkhead(joined(resume, {"--egress-allow", "b.test"})), "hosts.allow"));
  halted(bulkhead(resume), 12, "max_iterations_reached");
  EXPECT_EQ(stored_settings("r")["zones"]["limits"]["memory_bytes"], 256 << 20);
}

TEST_F(HostCeilings, OnlyListedHostsAreReached) {
  const WebOrigin origin("api.test");
  const std::string place = "api.test:" + std::to_string(origin.port());
  const base::Strings flags = joined({"--zone", "agent"}, origin.flags());
  set_policy("hosts: {allow: '" + place + "'}");
  EXPECT_TRUE(refused_by(exec(flags, "curl -s " + origin.url()), "hosts.resolve", 125));
  EXPECT_TRUE(origin.seen().empty());
  set_policy("hosts: {allow: '" + place + "', resolve: api.test=127.0.0.1, setup: 'GET,HEAD mirror.test'}");
  EXPECT_EQ(exec(flags, "curl -s " + origin.url()).out, "hello");

  const base::Strings preset{"--setup", "true", "--setup-allow", "pypi"};
  env["PIP_INDEX_URL"] = "https://elsewhere.test/simple";
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, preset), "elsewhere.test"));
  env["PIP_INDEX_URL"] = "https://mirror.test/simple";
  succeeded(loop(kFix, kCheck, preset));
}

TEST_F(HostCeilings, TrustDoesNotLiftALoopFileAboveThem) {
  set_policy("hosts: {allow: a.test}");
  const auto asking = [&](const std::string& host) {
    return file("loop.yml",
                "version: 1\nagent: {command: 'true'}\ncheck: {command: 'true'}\nisolation: "
                "{agent_zone: {egress_allowlist: [" +
                    host + "]}}");
  };
  succeeded(bulkhead({"run", "--json", "--trust", asking("a.test")}));
  EXPECT_TRUE(refused_by(bulkhead({"run", "--trust", asking("b.test")}), "hosts.allow"));
  EXPECT_THAT(bulkhead({"validate", "--json", asking("b.test")}).json()["needs"].dump(),
              HasSubstr("hosts.allow"));
}

TEST_F(HostCeilings, OnlyListedModelsAndChannelsAreCalled) {
  const TestModel model(env);
  const WebOrigin channel;
  const std::string hook = "127.0.0.1:" + std::to_string(channel.port());
  env["BULKHEAD_NOTIFY_OPS_URL"] = env["BULKHEAD_SLACK_WEBHOOK"] = "http://" + hook + "/hook";
  const base::Strings notifying{"run", "--json", spec("notify: {policy: always, channels: [ops]}")};
  set_policy("hosts: {models: anthropic}");
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, model.flags()), "hosts.models"));
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, {"--escalate", "slack"}), "hosts.notify"));
  EXPECT_TRUE(refused_by(bulkhead(notifying), "hosts.notify"));
  EXPECT_TRUE(channel.seen().empty());

  set_policy("hosts: {models: 'anthropic@" + model.flags().back() + "/', notify: '" + hook + "'}");
  succeeded(loop(kAskModel + ";" + kFix, kCheck, model.flags()));
  succeeded(bulkhead(notifying));
  EXPECT_EQ(channel.seen().size(), 1U);
  const base::Strings judged{"--judge-provider", "openai", "--judge-model", "m"};
  env["OPENAI_API_KEY"] = kRealKey;
  EXPECT_TRUE(refused_by(loop(kFix, kCheck, judged), "hosts.models"));
}

TEST_F(HostCeilings, AMountIsJudgedByWhereItLeads) {
  const std::string open = file("data/open", "open");
  const std::string closed = file("data-private/closed", "closed");
  create_symlink(closed, temp.path() / "data/link");
  file("tools/bin/listed", "#!/bin/sh\n");
  file("other/bin/unlisted", "#!/bin/sh\n");
  const std::string top = temp.path();
  env["PATH"] += ":" + top + "/tools/bin:" + top + "/other/bin";
  EXPECT_EQ(exec({}, "unlisted").status, 0);

  set_policy("mounts: {read_only: " + top + "/data/, toolchains: " + top + "/tools, work: ~/src}");
  EXPECT_EQ(exec({"--mount-ro", open}, "listed && cat " + open).out, "open");
  EXPECT_EQ(exec({}, "unlisted").status, 127);
  EXPECT_NE(exec({"--mount-ro", top + "/data"}, "cat " + top + "/data/link").status, 0);
  for (const std::string& path : {closed, top + "/data/link", top + "/data/../data-private"})
    EXPECT_TRUE(refused_by(exec({"--mount-ro", path}), "mounts.read_only", 125)) << path;

  ASSERT_EQ(start_as(alice, {"mkdir", "src", "other"}).wait().status, 0);
  EXPECT_EQ(bulkhead_as(alice, {"exec", "--work", "src", "--", "true"}).status, 0);
  EXPECT_TRUE(refused_by(bulkhead_as(alice, {"exec", "--work", "other", "--", "true"}), "mounts.work", 125));
  const User borrower{bob.uid, alice.home};
  EXPECT_TRUE(refused_by(bulkhead_as(borrower, {"exec", "--work", "src", "--", "true"}), "mounts.work", 125));
}

TEST_F(HostCeilings, ARequiredLayerMustHold) {
  set_policy("require: [seccomp, namespaces]");
  EXPECT_EQ(bulkhead_as(alice, {"exec", "--", "true"}).status, 0);
  // Nobody has delegated a cgroup to this user.
  set_policy("require: cgroups");
  EXPECT_TRUE(refused_by(bulkhead_as(alice, {"exec", "--", "true"}), "require: cgroups", 125));
  EXPECT_TRUE(refused_by(bulkhead_as(alice, {"doctor"}), "require: cgroups"));
}

TEST_F(HostCeilings, TheExampleWorksAndIsShown) {
  std::string text = base::read_file(BULKHEAD_SOURCE_DIR "/examples/policy.yml");
  for (const std::string name : {"users", "receipts"}) {
    const std::string usual = "/var/lib/bulkhead/" + name;
    text.replace(text.find(usual), usual.size(), shared_folder(name));
  }
  set_policy(text);
  for (const base::Strings& command :
       std::vector<base::Strings>{{"doctor"},
                                  {"validate", spec("")},
                                  {"isolate", "--no-repo", "--exec", "true", "--check", "true"}}) {
    EXPECT_THAT(bulkhead_as(alice, command).out, HasSubstr("per_user.daily_usd: 50")) << command[0];
  }
}

using OperatorConfig = EndToEnd;

TEST_F(OperatorConfig, ReachesTheCommandsThatTryACheck) {
  const base::Strings probe{"probe-check", "--check", "echo \"seen $WORD\"; [ $WORD = configured ]", "--runs",
                            "1"};
  EXPECT_THAT(bulkhead(probe).out, HasSubstr("was red"));
  base::make_private_dirs(home / ".config/bulkhead");
  base::write_file(home / ".config/bulkhead/config.yml",
                   "agent: codex\nenv: WORD=configured\npids: 77\nsetup-allow: pypi\nmax-tokens: 1\n");
  EXPECT_THAT(bulkhead(probe).out, HasSubstr("was green"));
  EXPECT_THAT(bulkhead(joined(probe, {"--env", "WORD=flag"})).out, HasSubstr("was red"));
  EXPECT_THAT(bulkhead({"build-context", "--check", "echo seen $WORD; false"}).out,
              HasSubstr("seen configured"));
  EXPECT_THAT(bulkhead({"doctor"}).out, HasSubstr("77, by"));
}

}  // namespace
}  // namespace bulkhead::test
