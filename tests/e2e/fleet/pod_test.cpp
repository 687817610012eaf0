#include <csignal>

#include "tests/e2e/fleet/fleet_fixture.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::HasSubstr;
using testing::Not;

class FleetPod : public Fleet {
 protected:
  base::Strings on_volume(const std::string& text) const {
    base::Strings holders;
    for (const auto& [name, content] : files_beneath(root / "volume")) {
      if (content.find(text) != std::string::npos) holders.push_back(name);
    }
    return holders;
  }

  // A loop whose every turn pays $0.20 or less, and then waits for a signal.
  void render_paying_sleeper(const TestModel& model, const std::string& seconds) {
    secret["ANTHROPIC_API_KEY"] = kRealKey + "\r\n";
    render_loop(kAskModel + " | grep 200 && sleep " + seconds,
                joined(model.flags(), {"--price", "test-model=0,10000", "--budget-usd", "0.2"}));
  }
};

TEST_F(FleetPod, EachIndexRunsItsOwnRepositoryAndAuditVerifiesThemAll) {
  git({"switch", "--quiet", "--create", "hopeless"});
  commit({{"calc.sh", "add() { echo 0; }\n"}});
  git({"switch", "--quiet", "main"});
  base::write_file(cwd / "repos.txt", url + "\n" + url + " hopeless\n");
  render_loop(kFix, {"--max-iterations", "1"});
  const Json green = succeeded(pod(0));
  const Outcome capped = pod(1);
  halted(capped, 12, "max_iterations_reached");
  EXPECT_THAT(capped.err, HasSubstr("results/mend/" + run_id(1)));
  EXPECT_THAT(capped.err, Not(HasSubstr("Next:")));

  const Outcome audited = audit();
  EXPECT_EQ(audited.status, 0) << audited;
  EXPECT_EQ(audited.json()["audited"], 2);
  EXPECT_EQ(json_lines(results() / run_id() / "events.jsonl").at(0)["source"]["url"], url);
  git({"bundle", "unbundle", results() / run_id() / "result.bundle"});
  EXPECT_THAT(git({"show", green["commit"].get<std::string>() + ":calc.sh"}), HasSubstr("$1 + $2"));
  EXPECT_FALSE(exists(root / "volume/runs/mend" / run_id()));
  EXPECT_EQ(on_volume("PRIVATE KEY"), base::Strings{});
}

TEST_F(FleetPod, ASecondPodRepeatsAFinalHaltAndRunsNothing) {
  for (const auto& [agent, status] : {std::pair{kFix, 0}, {"echo SECRET=1 > .env", 13}, {"exit 3", 40}}) {
    base::remove_tree(root / "volume");
    create_directory(root / "volume");
    render_loop(agent, {"--blocked-path", ".env"});
    EXPECT_EQ(pod().status, status);
    const std::string journal = base::read_file(results() / run_id() / "events.jsonl");
    EXPECT_EQ(pod().status, status);
    EXPECT_EQ(base::read_file(results() / run_id() / "events.jsonl"), journal);
  }
}

TEST_F(FleetPod, TheKeyReachesTheProviderAndNoZoneOrFile) {
  const TestModel model(env);
  secret["ANTHROPIC_API_KEY"] = kRealKey + "\n";
  secret["git-credentials"] = "https://me:" + kRealKey + "@git.test\n";
  render_loop("env; cat " + root.string() + "/*/*; " + kAskModel + " | grep 200 && " + kFix, model.flags());
  const Outcome outcome = pod();
  succeeded(outcome);
  EXPECT_EQ(json_lines(model.request_log()).size(), 1);
  EXPECT_THAT(on_volume("ANTHROPIC_API_KEY=[masked:run-token]"), Not(testing::IsEmpty()));
  EXPECT_EQ(on_volume(kRealKey), base::Strings{});
  EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr(kRealKey)));
}

TEST_F(FleetPod, AnEvictedRunIsExportedAndItsNextPodHasOnlyWhatIsLeftOfTheBudget) {
  const TestModel model(env);
  const std::string seconds = unique_seconds();
  render_paying_sleeper(model, seconds);
  Started first = start_pod();
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  first.signal(SIGTERM);
  halted(first.wait(), 75, "interrupted");
  EXPECT_EQ(audit().json()["runs"][0]["verified"], true);

  halted(pod(), 18, "budget_exceeded");
  EXPECT_EQ(json_lines(model.request_log()).size(), 1);
  EXPECT_EQ(audit().json()["runs"][0]["outcome"], "budget_exceeded");
}

TEST_F(FleetPod, AKilledRunFailsTheAuditAndKeepsItsSpend) {
  const TestModel model(env);
  const std::string seconds = unique_seconds();
  render_paying_sleeper(model, seconds);
  Started first = start_pod();
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  env["JOB_COMPLETION_INDEX"] = "0";
  const Outcome twin = bulkhead({"fleet-pod", "--root", root});
  EXPECT_EQ(twin.status, 75);
  EXPECT_THAT(twin.err, HasSubstr("another pod"));

  first.signal(SIGKILL);
  first.wait();
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 0; }));
  EXPECT_THAT(audit().err, HasSubstr("never_ended"));
  halted(pod(), 18, "budget_exceeded");
  EXPECT_EQ(json_lines(model.request_log()).size(), 1);
  EXPECT_EQ(audit().status, 0);
}

TEST_F(FleetPod, AsAContainersFirstProcessItPassesSignalsOnAndWaitsForOrphans) {
  const std::string seconds = unique_seconds();
  // The orphan's folder in /proc lasts until someone has waited for it.
  render_loop("sleep " + seconds,
              {"--on-halt",
               "orphan=$(sh -c 'sleep 0.05 & echo $!'); for try in $(seq 100); do "
               "test -e /proc/$orphan || exec echo orphan-$((1 + 1))-is-gone; sleep 0.05; done"});
  runtime = {"unshare", "--pid", "--kill-child", "--mount-proc"};
  if (::geteuid() != 0) runtime.emplace_back("--map-current-user");
  Started outer = start_pod();
  ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  ASSERT_EQ(::kill(children_named(outer.pid(), "bulkhead").at(0), SIGTERM), 0);
  const Outcome outcome = outer.wait();
  halted(outcome, 75, "interrupted");
  EXPECT_THAT(outcome.err, HasSubstr("orphan-2-is-gone"));
}

TEST_F(FleetPod, AnOutageIsRetriedAndPagesOnlyFromTheLastPod) {
  secret["ANTHROPIC_API_KEY"] = kRealKey;
  render_loop(kAskModel + " | grep 200", {"--model-provider", "anthropic", "--model-endpoint",
                                          "http://127.0.0.1:1", "--retries", "1", "--escalate", "file"});
  EXPECT_FALSE(halted(pod(0, 0), 75, "provider_unavailable").contains("escalation"));
  EXPECT_EQ(halted(pod(0, 1), 75, "provider_unavailable")["escalation"]["state"], "paged");
  EXPECT_EQ(audit().json()["runs"][0]["verified"], true);
}

TEST_F(FleetPod, ALaterJobMayRaiseCapsButNotChangeTheLoop) {
  const std::string slow = "echo >> notes; test $BULKHEAD_ITERATION = 1 || " + kFix;
  render_loop(slow, {"--max-iterations", "1"});
  halted(pod(), 12, "max_iterations_reached");
  render_loop(kFix, {"--resume"});
  EXPECT_THAT(pod().err, HasSubstr("choose another --name"));
  render_loop(slow, {"--max-iterations", "2"});
  halted(pod(), 12, "max_iterations_reached");
  render_loop(slow, {"--max-iterations", "2", "--resume"});
  EXPECT_EQ(succeeded(pod())["iteration"], 2);
  EXPECT_EQ(audit().status, 0);
}

TEST_F(FleetPod, AWrongSecretOrReleaseFailsTheJobBeforeAnyRun) {
  const auto refusal = [&] {
    const Outcome outcome = pod();
    EXPECT_EQ(action(outcome.status), "FailJob") << outcome;
    EXPECT_FALSE(exists(results() / run_id()));
    return outcome.err;
  };
  render_loop(kFix, {"--model-provider", "openai"});
  EXPECT_THAT(refusal(), HasSubstr("OPENAI_API_KEY"));
  secret["signing-key.pem"] = base::read_file(public_key);
  EXPECT_THAT(refusal(), HasSubstr("is no Ed25519 private key"));
  secret.clear();
  EXPECT_THAT(refusal(), HasSubstr("signing-key.pem is missing"));

  Json& text = rendered["manifests"]["items"][0]["data"]["plan.json"];
  Json plan = Json::parse(text.get<std::string>());
  plan["bulkhead"] = "99.0.0";
  text = plan.dump();
  EXPECT_THAT(refusal(), HasSubstr("bulkhead 99.0.0 wrote it"));
}

TEST_F(FleetPod, AnAuthorityOfTheRenderingHostComesAlong) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  render_loop("curl -fsS " + origin.url() + " && " + kFix, origin.flags());
  succeeded(pod());
  EXPECT_EQ(origin.seen().size(), 1);
}

TEST_F(FleetPod, RunsALoopSpecFile) {
  const std::string file = BULKHEAD_SOURCE_DIR "/examples/until-green.loopspec.yaml";
  render({file, "--input", "check=" + kCheck, "--exec", kFix, "--model-provider", "ollama", "--model-id",
          "none"});
  succeeded(pod());
}

TEST_F(FleetPod, RunsALoopFlowFileWithTheFilesThatItNamesAndWaitsAtItsGate) {
  const base::Path loops = cwd / "loops";
  create_directory(loops);
  base::write_file(loops / "all.loop", "flow all:\n  run \"mend.loop\"\n");
  base::write_file(loops / "plan.md", "Swap the sign.\n");
  base::write_file(loops / "mend.loop",
                   "loop \"mend\":\n  goal: it adds\n  done when \"" + kCheck +
                       "\" passes\n  plan from \"plan.md\"\n  allow edits automatically\n"
                       "  a human reviews before stopping\n");
  const base::Strings flags{loops / "all.loop", "--exec", "grep -q 'Swap the sign' && " + kFix, "--resume"};
  render(flags);
  base::remove_tree(loops);
  halted(pod(), 11, "human_required");

  create_directory_symlink(root / "volume/runs/mend", state / "runs");
  ASSERT_EQ(bulkhead({"approve", run_id()}).status, 0);
  succeeded(pod());
}

TEST_F(Fleet, NoLinkInTheImageShowsAZoneTheSecret) {
  create_directory_symlink(root / "secret", temp.path() / "data");
  render_loop(kFix, {"--mount-ro", temp.path() / "data"});
  const Outcome refused = pod();
  EXPECT_EQ(refused.status, 2) << refused;
  EXPECT_THAT(refused.err, testing::HasSubstr("the pod's Secret"));

  remove(temp.path() / "data");
  create_directory(temp.path() / "data");
  succeeded(pod());
}

}  // namespace
}  // namespace bulkhead::test
