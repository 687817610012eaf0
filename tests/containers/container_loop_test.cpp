// Whole runs in real containers. tests/zones has the promises that every runtime must keep.

#include <csignal>

#include "tests/support/container_engine.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class InContainers : public EndToEnd {
 protected:
  void SetUp() override {
    const auto found = ContainerEngine::find();
    if (!found) GTEST_SKIP() << kNoEngine;
    engine = found->name;
    for (const auto& [name, value] : found->variables) env[name] = value;
    env["TMPDIR"] = temp.path();
  }

  base::Strings images(const std::string& agent = kGlibcImage, const std::string& exec = kGlibcImage) const {
    return {"--runtime", engine, "--agent-image", agent, "--exec-image", exec};
  }

  std::string ask_engine(const base::Strings& arguments) const {
    const auto reply =
        base::run({.argv = joined({base::env("BULKHEAD_TEST_ENGINE").value_or("")}, arguments), .env = env});
    EXPECT_EQ(reply.status, 0) << reply.err;
    return std::string(base::trim(reply.out));
  }

  // No other test that may be running uses this image.
  bool no_musl_container() const {
    const std::string id = ask_engine({"image", "inspect", "--format", "{{.Id}}", kMuslImage});
    return ask_engine({"ps", "-aq", "--filter", "ancestor=" + id}).empty();
  }

  std::string engine;
};

TEST_F(InContainers, TheAgentReachesItsHostsAndTheCheckNone) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  const TestModel model(env);
  const std::string fetch = "curl -sf --noproxy '*' " + origin.url();
  const base::Json run =
      succeeded(loop("{ " + fetch + "/agent; " + kAskModel +
                         "; env; cat ~/tool; git log --oneline; } >seen; echo >>tests/calc_test.sh; " + kFix,
                     "! " + fetch + "/check && " + kCheck,
                     joined(joined(images(), origin.flags()),
                            joined(model.flags(), {"--setup", "echo installed >~/tool"}))));
  const std::string seen = result_file(run, "seen");
  for (const char* part : {"hello200\n", "FROM_IMAGE=yes", "installed"}) EXPECT_THAT(seen, HasSubstr(part));
  EXPECT_THAT(seen, Not(HasSubstr(kRealKey)));
  ASSERT_EQ(origin.seen().size(), 1);
  EXPECT_EQ(origin.seen()[0].target, "/agent");

  const std::string journal = base::read_file(base::Path(run["run_dir"].get<std::string>()) / "events.jsonl");
  EXPECT_THAT(journal, HasSubstr(ask_engine({"image", "inspect", "--format", "{{.Id}}", kGlibcImage})));
  EXPECT_THAT(journal, testing::ContainsRegex(engine + " [0-9]+\\.[0-9]+"));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(InContainers, AWholeLoopRunsOnGvisor) {
  if (engine != "podman" || !base::find_program("runsc")) GTEST_SKIP() << "this takes podman and runsc";
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  const TestModel model(env);
  const std::string fetch = "curl -sf --noproxy '*' " + origin.url();
  const base::Json run = succeeded(
      loop("{ " + fetch + "/agent; " + kAskModel +
               "; cat ~/tool /proc/version; curl -s http://other.test/; } >seen; " + kFix,
           "! " + fetch + "/check && " + kCheck,
           joined(joined(images(), origin.flags()),
                  joined(model.flags(), {"--oci-runtime", "runsc", "--setup", "echo installed >~/tool"}))));
  EXPECT_THAT(result_file(run, "seen"), HasSubstr("hello200\ninstalled\nLinux version 4.4.0"));
  EXPECT_EQ(origin.seen().size(), 1);
  EXPECT_EQ(proxy_log(run, "deny").at(0)["host"], "other.test");
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

// The agent's image has only a shell.
TEST_F(InContainers, AnAgentsCommandsRunInTheExecImage) {
  const WebOrigin origin;
  const TestModel model(env);
  const base::Path agent = temp.path() / "claude";
  base::write_file(agent,
                   "#!/bin/sh\n/bin/sh -c " +
                       base::shell_quote("{ curl -s " + origin.url() + "; " + kAskModel +
                                         "; echo [$ANTHROPIC_API_KEY]; python3 -V; } >seen; " + kFix) +
                       "\ntest -n \"$ANTHROPIC_API_KEY\" && git --version >>seen\n" +
                       R"(echo '{"type":"result","result":"done"}')",
                   0755);
  const base::Json run = succeeded(
      bulkhead(joined({"run", "--json", "--agent", "claude-code", "--prompt", "Fix it.", "--check", kCheck,
                       "--mount-ro", agent, "--env", "PATH=/usr/bin:/bin:" + temp.path().string()},
                      joined(images(kMuslImage, kGlibcImage), joined(origin.flags(), model.flags())))));
  EXPECT_THAT(result_file(run, "seen"),
              testing::AllOf(HasSubstr("hello000\n[]\nPython 3"), HasSubstr("git version")));
  for (const auto& left : std::filesystem::directory_iterator(temp.path()))
    EXPECT_THAT(left.path().filename().string(), Not(testing::StartsWith("bulkhead-")));
}

TEST_F(InContainers, AMuslImageHasTheSameWayOut) {
  const WebOrigin origin;
  const std::string port = std::to_string(origin.port());
  const base::Json run =
      succeeded(loop("fetch api.test " + port + " /musl >seen; fetch other.test " + port +
                         " /; test -s \"$SSL_CERT_FILE\" && echo >done",
                     "test -e done", joined(images(kMuslImage, kMuslImage), origin.flags())));
  EXPECT_THAT(result_file(run, "seen"), HasSubstr("hello"));
  EXPECT_EQ(proxy_log(run, "deny").at(0)["host"], "other.test");
  EXPECT_TRUE(no_musl_container());
}

TEST_F(InContainers, AMovedTagChangesNoStep) {
  const std::string tag = "localhost/bulkhead-test-moving";
  ask_engine({"tag", kGlibcImage, tag});
  const WebOrigin origin;
  const base::Path shown = temp.path() / "shown";
  base::write_file(shown, "");
  const std::string agent =
      "curl -s " + origin.url() + "; until test -s " + shown.string() + "; do sleep 0.1; done; echo >done";
  Started run = start(
      joined({"run", "--json", "--mount-ro", shown, "--exec", agent, "--check", "python3 -V && test -e done"},
             joined(images(tag, tag), origin.flags())));
  ASSERT_TRUE(eventually([&] { return !origin.seen().empty(); }));
  ask_engine({"tag", kMuslImage, tag});
  base::write_file(shown, "moved");
  succeeded(run.wait());
  ask_engine({"rmi", tag});
}

TEST_F(InContainers, AReplayRunsTheRecordedImage) {
  const std::string tag = "localhost/bulkhead-test-replayed";
  ask_engine({"tag", kGlibcImage, tag});
  succeeded(loop("echo >done", "python3 -V && test -e done", images(tag, tag)));
  ask_engine({"rmi", tag});
  const Outcome replayed = bulkhead({"replay"});
  EXPECT_EQ(replayed.status, 0) << replayed;

  const std::string exported = temp.path() / "exported";
  bulkhead({"export", "--to", exported});
  const std::string id = ask_engine({"image", "inspect", "--format", "{{.Id}}", kGlibcImage});
  EXPECT_THAT(bulkhead({"replay", exported}).err,
              HasSubstr("--exec-image sha256:" + id.substr(id.find(':') + 1)));
}

TEST_F(InContainers, NoContainerOutlivesItsController) {
  for (const int signal : {SIGINT, SIGKILL}) {
    const std::string seconds = unique_seconds();
    const base::Strings shell{"sh", "-c", "while :; do sleep 1; done", seconds};
    Started step = start(joined({"exec", "--runtime", engine, "--exec-image", kMuslImage, "--"}, shell));
    ASSERT_TRUE(eventually([&] { return count_processes(shell) >= 1; }));
    EXPECT_FALSE(no_musl_container());
    step.signal(signal);
    EXPECT_EQ(step.wait().status, 128 + signal);
    EXPECT_TRUE(eventually([&] { return count_processes(shell) == 0 && no_musl_container(); }));
    EXPECT_EQ(bulkhead({"gc", "--json"}).json()["temporary_folders"].size(), signal == SIGKILL ? 1 : 0);
  }
}

TEST_F(InContainers, NoContainerOnGvisorOutlivesItsController) {
  if (engine != "podman" || !base::find_program("runsc")) GTEST_SKIP() << "this takes podman and runsc";
  Started step = start({"exec", "--runtime", engine, "--oci-runtime", "runsc", "--exec-image", kMuslImage,
                        "--work", repo, "--", "sh", "-c", ": >started; while :; do sleep 1; done"});
  ASSERT_TRUE(eventually([&] { return exists(repo / "started"); }));
  EXPECT_FALSE(no_musl_container());
  step.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return no_musl_container(); }));
}

TEST_F(InContainers, WhatCannotWorkIsRefusedBeforeTheRunExists) {
  const auto refusal = [&](const base::Strings& flags) {
    const Outcome outcome = bulkhead(joined({"run", "--json", "--check", kCheck}, flags));
    halted(outcome, 30, "isolation_unsatisfiable");
    EXPECT_FALSE(exists(state / "runs"));
    return outcome.err;
  };
  const base::Strings fix{"--exec", kFix};
  EXPECT_THAT(refusal(joined(fix, images("localhost/absent"))), HasSubstr("pull localhost/absent"));
  EXPECT_THAT(refusal(joined(joined(fix, images()), {"--oci-runtime", "absent"})), HasSubstr("absent"));
  env["ANTHROPIC_API_KEY"] = kRealKey;
  EXPECT_THAT(refusal(joined({"--agent", "claude-code", "--prompt", "Fix it"}, images())),
              HasSubstr("no `claude`"));
  const WebOrigin daemon;
  env["CONTAINER_HOST"] = env["DOCKER_HOST"] = "tcp://127.0.0.1:" + std::to_string(daemon.port());
  EXPECT_THAT(refusal(joined(fix, images())), HasSubstr("remote daemon"));
  EXPECT_TRUE(daemon.seen().empty());
}

}  // namespace
}  // namespace bulkhead::test
