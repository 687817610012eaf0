#include "policy/host/host_policy.h"

#include <random>

#include <gmock/gmock.h>

#include "base/files.h"
#include "policy/halt.h"
#include "policy/host/ceilings.h"

namespace bulkhead::policy {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr Machine kMachine{.memory_bytes = 16ULL << 30, .cores = 8};

auto beyond(const std::string& key) {
  return ThrowsMessage<Halt>(AllOf(HasSubstr("`" + key), HasSubstr("/etc/bulkhead/policy.yml")));
}

std::string example_text() {
  return base::read_file(BULKHEAD_SOURCE_DIR "/examples/policy.yml");
}

TEST(HostPolicyFile, TheExampleReadsTheSameHoweverItIsSaved) {
  const HostPolicy clean = read_host_policy(example_text());
  EXPECT_EQ(clean.limits.at("limits.memory"), 8ULL << 30);
  EXPECT_EQ(clean.limits.at("limits.max_duration"), Duration(12h).count());
  EXPECT_EQ(clean.daily_usd, 50);
  EXPECT_EQ(clean.mounts.value().work, base::Strings{"~/src"});
  std::string saved = "\xEF\xBB\xBF\r\n";
  for (const char c : example_text()) saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
  EXPECT_EQ(read_host_policy(saved).summary, clean.summary);
  EXPECT_NE(read_host_policy(saved).sha256, clean.sha256);
}

TEST(HostPolicyFile, EveryKeyIsInTheManual) {
  const std::string page = base::read_file(BULKHEAD_SOURCE_DIR "/docs/shared-hosts.md");
  for (const std::string& key : host_policy_keys()) EXPECT_THAT(page, HasSubstr("`" + key + "`"));
}

TEST(HostPolicyFile, AMistakeIsNamedWithItsLine) {
  for (const auto& [text, named] : std::vector<std::pair<std::string, std::string>>{
           {"limits:\n  memroy: 4g", ":2:3: there is no key `limits.memroy`; did you mean `memory`"},
           {"limits.memory: 4g", "no key `limits.memory`"},
           {"limits: 4g", "expected keys"},
           {"limits: {memory: }", "`limits.memory`: give one value"},
           {"limits: {pids: -1}", "`limits.pids`"},
           {"limits: {step_timeout: 30}", "with its unit"},
           {"budget: {usd: .nan}", "`budget.usd`"},
           {"budget: {usd: 1}\nbudget: {usd: 2}", ":2:"},
           {"version: 2", "upgrade"},
           {"# nothing\n", "is empty"},
           {"hosts: {setup: [npm]}", "not a preset"},
           {"hosts: {allow: ['*.com']}", "public suffix"},
           {"mounts: {work: [src]}", "starts with /"},
           {"mounts: {work: [~]}", "`mounts.work`"},
           {"mounts: {work: [/srv/../etc]}", "`..`"},
           {"require: [selinux]", "choose among"},
           {"images: ['*/x']", "come last"},
           {"oci_runtimes: [runc]", "`runtimes`"},
           {"per_user: {daily_usd: 5}", "`folder`"}}) {
    EXPECT_THAT([&text = text] { read_host_policy(text); }, ThrowsMessage<UsageError>(HasSubstr(named)))
        << text;
  }
}

TEST(HostPolicyFile, AnEmptySectionAllowsNothingAndAMissingOneEverything) {
  EXPECT_FALSE(read_host_policy("version: 1").hosts);
  const HostPolicy closed = read_host_policy("hosts:\nruntimes: []");
  EXPECT_THAT([&] { check_hosts(closed.hosts.value(), {.allow = {"a.test"}}); }, beyond("hosts.allow"));
  EXPECT_THAT([&] { check_zones(closed, kMachine, {}); }, beyond("runtimes"));
}

TEST(HostPolicyFile, DamageIsRefusedOrReadButNeverCrashes) {
  std::mt19937 random(7);
  int refused = 0;
  const std::string clean = example_text();
  for (int round = 0; round < 300; ++round) {
    std::string text = clean;
    text[random() % text.size()] = static_cast<char>(random());
    try {
      read_host_policy(text);
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), HasSubstr("policy.yml"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(Ceilings, ARuleFitsOnlyWithinAWiderOne) {
  const auto fits = [](const char* ceiling, const char* asked) {
    return contains(Rule::parse(ceiling), Rule::parse(asked));
  };
  EXPECT_TRUE(fits("a.test", "GET A.TEST.:443/x"));
  EXPECT_TRUE(fits("*.a.test", "b.a.test"));
  EXPECT_TRUE(fits("*.a.test", "*.a.test"));
  EXPECT_TRUE(fits("*.a.test", "*.b.a.test"));
  EXPECT_TRUE(fits("GET,HEAD a.test/org", "GET a.test/org/repo"));
  EXPECT_FALSE(fits("a.test", "a.test:22"));
  EXPECT_FALSE(fits("a.test", "*.a.test"));
  EXPECT_FALSE(fits("*.a.test", "a.test"));
  EXPECT_FALSE(fits("*.a.test", "evila.test"));
  EXPECT_FALSE(fits("*.b.a.test", "*.a.test"));
  EXPECT_FALSE(fits("GET a.test", "a.test"));
  EXPECT_FALSE(fits("GET a.test", "GET,POST a.test"));
  EXPECT_FALSE(fits("a.test/org", "a.test/organ"));
  EXPECT_FALSE(fits("a.test/org", "a.test"));
}

TEST(Ceilings, EachWayToAHostHasItsOwnList) {
  const HostCeilings hosts = read_host_policy(R"(
hosts: {allow: a.test, setup: s.test, tunnel: 't.test:22', resolve: a.test=10.0.0.1, proxy: 'p.test:3128',
        secrets: a.test, notify: n.test, push: g.test})")
                                 .hosts.value();
  check_hosts(hosts, {.allow = {"a.test"},
                      .tunnel = {"t.test:22"},
                      .resolve = {"a.test=10.0.0.1"},
                      .setup_allow = {"s.test", "a.test"},
                      .secrets = {"T@a.test"},
                      .upstream_proxy = "http://u:p@p.test:3128"});
  const auto asking = [&](const EgressSettings& egress) {
    return [&hosts, egress] { check_hosts(hosts, egress); };
  };
  EXPECT_THAT(asking({.allow = {"s.test"}}), beyond("hosts.allow"));
  EXPECT_THAT(asking({.tunnel = {"a.test:443"}}), beyond("hosts.tunnel"));
  EXPECT_THAT(asking({.resolve = {"a.test=10.0.0.2"}}), beyond("hosts.resolve"));
  EXPECT_THAT(asking({.setup_allow = {"t.test:22"}}), beyond("hosts.setup"));
  EXPECT_THAT(asking({.secrets = {"T@s.test"}}), beyond("hosts.secrets"));
  EXPECT_THAT(asking({.upstream_proxy = "http://u:hunter2@a.test:443"}),
              AllOf(beyond("hosts.proxy"), ThrowsMessage<Halt>(Not(HasSubstr("hunter2")))));

  check_notification(hosts, "https://n.test/hook");
  for (const char* url : {"https://a.test/hunter2", "http://n.test/", "https://x.test:1@n.test/", "n.test"}) {
    EXPECT_THAT([&] { check_notification(hosts, url); },
                AllOf(beyond("hosts.notify"), ThrowsMessage<Halt>(Not(HasSubstr("hunter2")))));
  }
  for (const char* remote : {"origin", "/srv/a:b.git", "file:///srv/a", "git@g.test:a/b",
                             "ssh://git@g.test:22/a", "https://a%40b@g.test/a"})
    check_push(hosts, remote);
  for (const char* remote :
       {"x.test:a", "https://g.test@x.test/a", "https://x.test#@g.test/a", "ext::g.test",
        "helper::https://g.test/a", "ssh://x.test%2f@g.test/a", "ssh://[x.test]@g.test/a",
        "g.test:a@[x.test]:b", "ssh://g.test/a%40%5Bx.test%5D/b"})
    EXPECT_THAT([&] { check_push(hosts, remote); }, beyond("hosts.push")) << remote;
}

TEST(Ceilings, LoweringMeetsEveryCeilingAndRaisesNothing) {
  const HostPolicy low = read_host_policy(
      "limits: {memory: 1g, cpus: 2, pids: 9, disk: 1g, step_timeout: 2m, max_duration: 1m}\n"
      "budget: {usd: 1, tokens: 5}");
  RunSettings settings;
  EXPECT_THAT([&] { check_zones(low, kMachine, settings.zones); }, beyond("limits.memory"));
  EXPECT_THAT([&] { check_caps(low, kMachine, settings); }, beyond("limits.max_duration: 1m"));
  settings.zones.limits.pids = 3;
  lower_caps(low, kMachine, settings);
  check_zones(low, kMachine, settings.zones);
  check_caps(low, kMachine, settings);
  EXPECT_EQ(settings.zones.limits.pids, 3);
  EXPECT_EQ(settings.zones.limits.step_timeout, 1min);
  EXPECT_EQ(settings.budget.tokens, 5);
  settings.budget.usd = 2;
  EXPECT_THAT([&] { check_caps(low, kMachine, settings); }, beyond("budget.usd: 1"));

  RunSettings roomy;
  const Limits& usual = roomy.zones.limits;
  lower_caps(read_host_policy("limits: {memory: 1t, cpus: 64, pids: 9999, disk: 1t}"), kMachine, roomy);
  EXPECT_FALSE(usual.memory_bytes || usual.cpus || usual.pids || usual.disk_bytes);
}

TEST(Ceilings, RuntimesAndImagesAreListed) {
  const HostPolicy host = read_host_policy("runtimes: podman\nimages: [localhost/team/*, one]");
  const auto asking = [&](const ZonePolicy& zones) {
    return [&host, zones] { check_zones(host, kMachine, zones); };
  };
  asking({.runtime = "podman", .agent_image = "localhost/team/a:1", .exec_image = "one"})();
  EXPECT_THAT(asking({.runtime = "docker"}), beyond("runtimes: podman"));
  EXPECT_THAT(asking({.runtime = "podman", .agent_image = "localhost/teams/a"}), beyond("images"));
  EXPECT_THAT(asking({.runtime = "podman", .exec_image = "one:2"}), beyond("images"));
  EXPECT_THAT(asking({.runtime = "podman", .oci_runtime = "/tmp/mine"}), beyond("oci_runtimes"));
}

}  // namespace
}  // namespace bulkhead::policy
