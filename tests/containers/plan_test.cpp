// What needs no container engine: the plan, and all that is refused before one is started.

#include "tests/support/end_to_end.h"
#include "zones/container/command_line.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

base::Strings in_engine(const std::string& engine) {
  return {"--runtime", engine, "--agent-image", "localhost/a", "--exec-image", "localhost/e"};
}

class Isolate : public EndToEnd {
 protected:
  Outcome isolate(const base::Strings& flags) const {
    return bulkhead(joined({"isolate", "--json", "--exec", kFix, "--check", kCheck}, flags));
  }

  // A mint that leaves a mark, so that a test can tell that none took place.
  base::Strings minting() const {
    return {"--model-provider", "anthropic",
            "--revoke-cmd",     "true",
            "--mint-cmd",       "touch " + mark.string() + "; echo made-up-minted-key"};
  }

  base::Path mark = temp.path() / "minted";
};

TEST_F(Isolate, ShowsBothCommandLinesAndStartsNothing) {
  for (const std::string engine : {"podman", "docker"}) {
    const Outcome outcome =
        isolate(joined(joined(in_engine(engine), minting()),
                       {"--egress-allow", "API.test", "--oci-runtime", "runsc", "--env", "A=private"}));
    ASSERT_EQ(outcome.status, 0) << outcome;
    const base::Json plan = outcome.json()["isolation"];
    const auto confined =
        AllOf(HasSubstr(engine), HasSubstr("--network none --read-only --cap-drop all"),
              HasSubstr("seccomp="), HasSubstr("--runtime runsc"), Not(HasSubstr("--user 0")));
    EXPECT_THAT(plan["agent_zone_cmd"].get<std::string>(), AllOf(confined, EndsWith(" -- localhost/a")));
    EXPECT_THAT(plan["exec_zone_cmd"].get<std::string>(), AllOf(confined, EndsWith(" -- localhost/e")));
    EXPECT_EQ(plan["egress_allow"], base::Json({"api.test:443", "api.anthropic.com:443"}));
    EXPECT_EQ(plan["key_env"], "ANTHROPIC_API_KEY");
    EXPECT_EQ(plan["executed"], false);
    EXPECT_THAT(outcome.out, Not(HasSubstr("A=private")));
  }
  EXPECT_FALSE(exists(mark));
  EXPECT_FALSE(exists(state));
}

TEST_F(Isolate, ShowsTheNativePlanAsText) {
  const Outcome outcome = bulkhead({"isolate", "--exec", "echo \033[2J", "--check", kCheck, "--pids", "9"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr(std::string(base::trim(git({"rev-parse", "HEAD"})))),
                                 HasSubstr("exec --zone exec"), HasSubstr("--pids 9"),
                                 HasSubstr("no host is allowed"), Not(HasSubstr("\033"))))
      << outcome;
}

TEST_F(Isolate, RunsOnlyWhenConfirmed) {
  EXPECT_EQ(isolate(joined(minting(), {"--execute"})).status, 2);
  EXPECT_FALSE(exists(mark));
  const base::Json plan = succeeded(isolate(joined(minting(), {"--execute", "--confirm"})))["isolation"];
  for (const char* key : {"executed", "minted", "revoked"}) EXPECT_EQ(plan[key], true) << key;
}

TEST_F(Isolate, RefusesWhatWouldBecomeAnOptionOrDoNothing) {
  const std::vector<std::pair<base::Strings, std::string>> cases{
      {{"--exec-image=--privileged"}, "image's name"},
      {{"--agent-image", "a --privileged"}, "image's name"},
      {{"--oci-runtime=--root=/"}, "OCI runtime"},
      {{"--runtime", "lxc"}, "podman"},
      {{"--run-id=--rm"}, "--rm"},
      {{"--exec-image", "localhost/e"}, "--runtime podman"},
      {{"--agent-network", "inside"}, "built-in proxy"}};
  for (const auto& [flags, remedy] : cases) {
    const Outcome outcome = isolate(flags);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(remedy));
  }
}

TEST_F(Isolate, NamesTheImageFlagThatIsMissing) {
  const Outcome outcome = isolate({"--runtime", "podman", "--exec-image", "localhost/e"});
  halted(outcome, 30, "isolation_unsatisfiable");
  EXPECT_THAT(outcome.err, HasSubstr("--agent-image"));
}

TEST_F(Isolate, RefusesAMissingEngineBeforeMinting) {
  const base::Path tools = temp.path() / "bin";
  create_directory(tools);
  create_symlink(base::Path("/usr/bin/git"), tools / "git");
  env["PATH"] = tools;
  const Outcome outcome = loop(kFix, kCheck, joined(in_engine("podman"), minting()));
  halted(outcome, 30, "isolation_unsatisfiable");
  EXPECT_THAT(outcome.err, HasSubstr("install it"));
  EXPECT_FALSE(exists(mark));
}

TEST(ContainerCommandLine, AFileNameAddsNoOptionAndALinkNoMount) {
  const base::TempDir work;
  const std::string folder = canonical(work.path());
  base::write_file(work.path() / "a,\"rw", "");
  create_symlink(base::Path("/etc"), work.path() / "link");
  zones::RuntimeOptions options;
  options.policy.runtime = "podman";
  options.policy.exec_image = "localhost/e";
  const base::Strings argv =
      zones::preview_container(options, {.argv = {"true"},
                                         .work = work.path(),
                                         .read_only = {"a,\"rw", "link", "link/passwd", "..", "absent"}});
  EXPECT_THAT(argv, Contains("type=bind,\"src=" + folder + "/a,\"\"rw\",\"dst=/work/a,\"\"rw\",ro"));
  EXPECT_THAT(argv, Contains(HasSubstr("dst=/work/")).Times(1));
}

TEST(PresumedLimits, HoldOnlyIfTheCgroupShowsBoth) {
  const base::TempDir cgroup;
  EXPECT_FALSE(zones::cgroup_holds(cgroup.path(), 8192, 10));
  const auto holds = [&](std::string_view memory, std::string_view pids) {
    base::write_file(cgroup.path() / "memory.max", memory);
    base::write_file(cgroup.path() / "pids.max", pids);
    return zones::cgroup_holds(cgroup.path(), 8192, 10);
  };
  EXPECT_TRUE(holds("8192\n", "10\n"));
  EXPECT_TRUE(holds("4096\n", "10\n"));
  EXPECT_FALSE(holds("max\n", "10\n"));
  EXPECT_FALSE(holds("8192\n", "max\n"));
  EXPECT_FALSE(holds("12288\n", "10\n"));
  EXPECT_FALSE(holds("8192\n", "11\n"));
}

}  // namespace
}  // namespace bulkhead::test
