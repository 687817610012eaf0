#include "policy/halt.h"
#include "tests/e2e/fleet/fleet_fixture.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::HasSubstr;
using testing::Not;

const base::Strings kFlagLoop{"--exec", "true", "--check", "true"};

TEST_F(Fleet, TheJobHasOneIndexForEachRepository) {
  base::write_file(cwd / "repos.txt", "https://a.test/x.git\nhttps://a.test/y.git next\nhttps://A.test/x\n");
  const Outcome outcome =
      fleet(joined(kFlagLoop, {"--retries", "2", "--budget-usd", "3", "--namespace", "ci"}));
  rendered = outcome.json();
  EXPECT_THAT(outcome.err, HasSubstr("repos.txt:3: left out, as it repeats line 1"));
  EXPECT_EQ(job()["completionMode"], "Indexed");
  EXPECT_EQ(job()["completions"], 2);
  EXPECT_EQ(job()["backoffLimitPerIndex"], 2);
  EXPECT_EQ(rendered["budget_usd"], 6);
  EXPECT_EQ(config_map()["metadata"]["namespace"], "ci");
  EXPECT_EQ(config_map()["data"]["repositories.txt"], "https://a.test/x.git\nhttps://a.test/y.git next\n");
  EXPECT_EQ(pod_spec()["volumes"][0]["configMap"]["name"], config_map()["metadata"]["name"]);
}

TEST_F(Fleet, WithoutJsonTheOutputIsTheManifestsInAscii) {
  const base::Strings flags{"--exec", "echo \u202e\x1b[2J", "--check", "true"};
  render(flags);
  const Outcome plain = bulkhead(
      joined({"fleet", "repos.txt", "--name=mend", "--image=localhost/fleet", "--claim=runs"}, flags));
  EXPECT_EQ(plain.json(), rendered["manifests"]);
  EXPECT_EQ(base::printable(plain.out), plain.out);
}

TEST_F(Fleet, ThePodIsUnprivilegedAndSizedForItsZones) {
  render(joined(kFlagLoop,
                {"--memory", "3g", "--cpus", "4", "--disk", "1g", "--seccomp-profile", "zones.json"}));
  EXPECT_EQ(pod_spec()["hostUsers"], false);
  EXPECT_EQ(pod_spec()["automountServiceAccountToken"], false);
  EXPECT_EQ(pod_spec()["securityContext"]["runAsNonRoot"], true);
  EXPECT_EQ(container()["securityContext"], Json::parse(R"({
    "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "readOnlyRootFilesystem": true,
    "procMount": "Unmasked", "seccompProfile": {"type": "Localhost", "localhostProfile": "zones.json"},
    "appArmorProfile": {"type": "Unconfined"}})"));
  EXPECT_EQ(container()["resources"], Json::parse(R"({
    "requests": {"cpu": "4", "memory": "4096Mi", "ephemeral-storage": "6144Mi"},
    "limits": {"cpu": "4", "memory": "4096Mi", "ephemeral-storage": "9216Mi"}})"));
}

TEST_F(Fleet, ThePodMayKeepSetUpsProductsBesideItsTrees) {
  render(joined(kFlagLoop, {"--setup", "true", "--disk", "1g", "--clone-space", "100m"}));
  EXPECT_EQ(container()["resources"]["requests"]["ephemeral-storage"], "1124Mi");
  EXPECT_EQ(container()["resources"]["limits"]["ephemeral-storage"], "7268Mi");
}

TEST_F(Fleet, TheSeccompProfileAllowsBuildingZonesAndLittleElse) {
  const Json profile = bulkhead({"fleet-seccomp"}).json();
  base::Strings allowed;
  for (const Json& rule : profile["syscalls"]) {
    if (rule["args"].empty()) allowed = joined(allowed, rule["names"]);
  }
  EXPECT_EQ(profile["defaultAction"], "SCMP_ACT_ERRNO");
  EXPECT_THAT(allowed, testing::IsSupersetOf({"clone", "unshare", "pivot_root", "openat"}));
  EXPECT_THAT(allowed, testing::Each(Not(testing::AnyOf("bpf", "keyctl", "io_uring_setup", "socket"))));
}

TEST_F(Fleet, AFinalHaltFailsItsIndexAlone) {
  render(kFlagLoop);
  for (const int status : {11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 30, 40})
    EXPECT_EQ(action(status), "FailIndex");
  for (const int status : {50, 75, 130, 137, 143}) EXPECT_EQ(action(status), "Count");
  EXPECT_EQ(action(policy::UsageError::kExitStatus), "FailJob");
  EXPECT_FALSE(job().contains("maxFailedIndexes"));
}

TEST_F(Fleet, NoTextOfTheLoopOrTheListIsInTheJob) {
  base::write_file(cwd / "repos.txt", "https://a.test/marker.git $(marker)\n");
  render({"--exec", "echo $(marker)", "--check", "true", "--env", "A=$(marker)"});
  EXPECT_THAT(job().dump(), Not(HasSubstr("marker")));
  EXPECT_EQ(rendered["runs"][0]["branch"], "$(marker)");
}

TEST_F(Fleet, NoCredentialIsRendered) {
  const base::Strings model = joined(kFlagLoop, {"--model-provider", "anthropic"});
  render(model);
  EXPECT_EQ(rendered["secret_entries"], Json::array({"ANTHROPIC_API_KEY", "signing-key.pem"}));
  env["ANTHROPIC_API_KEY"] = kRealKey;
  render(model);
  EXPECT_THAT(rendered.dump(), Not(HasSubstr(kRealKey)));
  for (const base::Strings& leak : {base::Strings{"--env", "COPY=" + kRealKey},
                                    {"--env", "ANTHROPIC_API_KEY"},
                                    {"--egress-proxy", "http://me:" + kRealKey + "@proxy.test:3128"}}) {
    const Outcome outcome = fleet(joined(model, leak));
    halted(outcome, 13, "credential_scope_invalid");
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr(kRealKey)));
  }
}

TEST_F(Fleet, ALoopFileNeedsTrustAndCannotOpenTheHost) {
  const std::string loop = "agent: {command: 'true'}\ncheck: {command: 'true'}\n";
  base::write_file(cwd / "loop.yml", loop + "isolation: {agent_zone: {egress_allowlist: [api.test]}}\n");
  const Outcome refused = fleet({});
  EXPECT_FALSE(halted(refused, 30, "workspace_invalid").contains("manifests"));
  EXPECT_THAT(refused.err, HasSubstr("reach api.test"));
  EXPECT_EQ(fleet({"--trust"}).status, 0);
  ASSERT_EQ(bulkhead({"trust"}).status, 0);
  EXPECT_EQ(fleet({}).status, 0);

  base::write_file(cwd / "loop.yml", loop + "isolation: {hermetic: {env_allowlist: [ANTHROPIC_API_KEY]}}\n");
  halted(fleet({"--trust"}), 13, "credential_scope_invalid");
}

TEST_F(Fleet, WhatAPodCannotHonourIsRefusedByName) {
  for (const auto& [flags, named] : std::vector<std::pair<base::Strings, std::string>>{
           {{"--runtime", "podman", "--agent-image", "a", "--exec-image", "b"}, "leave out --runtime"},
           {{"--success-exit-code", "10"}, "--success-exit-code"},
           {{"--cpus", "1.5"}, "--cpus"},
           {{"--mount-ro", "/bulkhead/secret"}, "--mount-ro"},
           {{"--mount-ro", "/opt/.."}, "--mount-ro"},
           {{"--namespace", "Team"}, "--namespace"},
           {{"--key-secret", "a..b"}, "--key-secret"},
           {{"--mint-cmd", "true", "--model-provider", "openai"}, "--revoke-cmd"}}) {
    const Outcome outcome = fleet(joined(kFlagLoop, flags));
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(named));
  }
  EXPECT_EQ(fleet(joined(kFlagLoop, {"--mount-ro", "/opt/data"})).status, 0);
}

TEST_F(Fleet, APlanThatNoConfigMapHoldsIsRefused) {
  std::string list;
  for (int number = 0; number < 600; ++number)
    list += "https://a.test/" + std::to_string(number) + std::string(1900, 'x') + "\n";
  base::write_file(cwd / "repos.txt", list);
  EXPECT_THAT(fleet(kFlagLoop).err, HasSubstr("a ConfigMap holds 1048576"));
}

}  // namespace
}  // namespace bulkhead::test
