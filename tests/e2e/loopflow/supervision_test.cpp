// How a run is started and followed, and what judges and the operator are told of it.

#include <fcntl.h>
#include <httplib.h>

#include "tests/e2e/loopflow/fixture.h"
#include "tests/support/servers/scripted_service.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(LoopFlow, ALivePageLastsAsLongAsTheRun) {
  commit({{"loop.config", "live=true\n"}, {"a.loop", loop_text({kDoneWhenGreen, kActs})}});
  const Outcome started = bulkhead({"run", "a.loop", "--detach", "--exec", "sleep 60"});
  const auto at = started.err.find("http://127.0.0.1:");
  ASSERT_NE(at, std::string::npos) << started;
  const std::string url = started.err.substr(at, started.err.find(',', at) - at);
  httplib::Client client(url.substr(0, url.rfind('/')));
  client.set_read_timeout(60);
  EXPECT_EQ(client.Get("/")->status, 403);
  EXPECT_THAT(client.Get(url.substr(url.rfind('/')))->body, HasSubstr("In progress"));
  EXPECT_EQ(bulkhead({"stop"}).status, 0);
  EXPECT_TRUE(eventually([&] { return !client.Get("/"); }));
}

TEST_F(LoopFlow, AChannelHearsOfEachHalt) {
  const std::string file =
      "notify: slack\nloop \"<!channel>\":\n  goal: g\n  check: true\n  each cycle: observe\n  a human "
      "reviews before stopping\n";
  EXPECT_THAT(run_file(file, "true").err, HasSubstr("set BULKHEAD_NOTIFY_SLACK_URL"));
  const WebOrigin chat;
  env["BULKHEAD_NOTIFY_SLACK_URL"] = "http://127.0.0.1:" + std::to_string(chat.port()) + "/hook";
  question(run_file(file, "true"));
  succeeded(answer("approve"));
  ASSERT_EQ(chat.seen().size(), 2U);
  EXPECT_THAT(chat.seen().front().body, AllOf(HasSubstr("human_required"), Not(HasSubstr("<!"))));
  EXPECT_THAT(chat.seen().back().body, HasSubstr("success_condition_met"));
}

TEST_F(LoopFlow, AnOrchestratorAsksNothingAtATerminalAndOpensAPullRequest) {
  const WebOrigin github;
  env["GITHUB_API_URL"] = "http://127.0.0.1:" + std::to_string(github.port());
  env["GITHUB_TOKEN"] = "made-up-token";
  git({"init", "-q", "--bare", home / "remote.git"});
  const auto asks_inline = [&](const std::string& head, const base::Strings& flags) {
    base::write_file(home / "a.loop",
                     head + loop_text({kDoneWhenGreen, kActs, "a human approves before work"}));
    const base::Fd terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    ::unlockpt(terminal.get());
    // A session's leader gets the first terminal that it opens as its own.
    base::Child run({.argv = joined({"sh", "-c", R"(exec "$@" <>"$0" >&0 2>&0)", ::ptsname(terminal.get()),
                                     bulkhead_program(), "run", home / "a.loop", "--exec", kFix},
                                    flags),
                     .env = env,
                     .cwd = cwd});
    const base::Fd kept_open = base::open_file(::ptsname(terminal.get()), O_RDWR | O_NOCTTY);
    std::string shown;
    EXPECT_TRUE(eventually([&] {
      std::array<char, 4096> bytes{};
      if (base::readable(terminal.get()) && ::read(terminal.get(), bytes.data(), bytes.size() - 1) > 0)
        shown += bytes.data();
      return shown.find("[y]es") != std::string::npos || base::readable(run.pidfd());
    }));
    return !base::readable(run.pidfd());
  };
  EXPECT_TRUE(asks_inline("mode: conductor\n", {}));
  EXPECT_FALSE(
      asks_inline("mode: orchestrator\n", {"--push-to", home / "remote.git", "--open-pr", "me/calc"}));
  const base::Json run = succeeded(answer("approve"));
  ASSERT_EQ(github.seen().size(), 1U);
  EXPECT_EQ(base::Json::parse(github.seen().front().body)["head"], run["loop"]["pushed"]);
}

TEST_F(LoopFlow, AScheduleCompilesToATimerOrAWorkflow) {
  commit({{"ci/Fix it.loop", "schedule: 30 6 * * mon\n" + loop_text({"check: true", "each cycle: observe"})},
          {"push.loop", "schedule: on push\nnotify: ops\n" + loop_text({"check: true"})}});
  ASSERT_EQ(bulkhead({"compile", "ci/Fix it.loop", "--out", home, "--", "--exec", "true", "--json"}).status,
            0);
  EXPECT_THAT(base::read_file(home / "bulkhead-fix-it.timer"), HasSubstr("OnCalendar=Mon *-*-* 06:30:00\n"));
  succeeded(Started({.argv = {"sh", home / "run.sh"}, .env = env, .cwd = repo}).wait());

  ASSERT_EQ(bulkhead({"compile", "ci/Fix it.loop", "--target", "github"}).status, 0);
  EXPECT_THAT(base::read_file(repo / ".github/workflows/bulkhead-fix-it.yml"),
              AllOf(HasSubstr("cron: \"30 6 * * 1\""), HasSubstr("bulkhead run './ci/Fix it.loop'"),
                    HasSubstr("bulkhead doctor"), HasSubstr("upload-artifact"),
                    Not(HasSubstr("github.token")), Not(HasSubstr("--trust"))));
  EXPECT_THAT(bulkhead({"compile", "push.loop", "--target", "standalone"}).err, HasSubstr("--target github"));
  ASSERT_EQ(bulkhead({"compile", "push.loop", "--", "--push-to", "origin"}).status, 0);
  EXPECT_THAT(base::read_file(repo / ".github/workflows/bulkhead-push.yml"),
              AllOf(HasSubstr("  push:\n"), HasSubstr("contents: write"),
                    HasSubstr("secrets.BULKHEAD_NOTIFY_OPS_URL")));
}

TEST_F(LoopFlow, APresetIsFetchedOnlyWithTrustAndOnlyAtItsCommit) {
  const base::Path source = home / "registry/me/sums";
  env["BULKHEAD_PRESET_REGISTRY"] = home / "registry";
  git({"init", "-q", source});
  const auto publish = [&](const std::string& text) {
    base::write_file(source / "sums.loop", text);
    git({"-C", source, "add", "."});
    git({"-C", source, "commit", "-qm", "Publish"});
    return "use me/sums@" + git({"-C", source, "rev-parse", "HEAD"}).substr(0, 40) + "\n";
  };
  const std::string first = publish(loop_text({kDoneWhenGreen, kActs}));
  const std::string second = publish("sandbox:\n  allow egress to \"a.test\"\n" + loop_text({"check: true"}));

  EXPECT_THAT(run_file(first, kFix).err, HasSubstr("fetch the preset me/sums@"));
  EXPECT_FALSE(exists(state / "presets"));
  EXPECT_THAT(run_file("use me/sums@" + std::string(40, '1'), kFix, {"--trust"}).err,
              HasSubstr("could not be fetched"));
  EXPECT_THAT(run_file(second, "true").err, HasSubstr("asks to"));
  EXPECT_THAT(bulkhead({"trust", temp.path() / "a.loop"}).out, HasSubstr("reach a.test"));
  succeeded(run_file(first, kFix, {"--trust"}));

  base::remove_tree(source);
  halted(run_file(first, kFix), 30, "workspace_invalid");
  EXPECT_EQ(bulkhead({"trust", temp.path() / "a.loop"}).status, 0);
  succeeded(run_file(first, kFix));
}

TEST_F(LoopFlow, AJudgeOfTheTrajectorySeesActionsFromBeforeAResume) {
  int calls = 0;
  const ScriptedService model([&](const ScriptedService::Request&) {
    return ScriptedService::Reply{
        .body = R"({"model":"m","usage":{"input_tokens":5,"output_tokens":7},"content":[)"
                R"({"type":"tool_use","id":"a","name":"Read","input":{"file_path":"/work/seen-)" +
                std::to_string(++calls) + R"("}}]})"};
  });
  env["ANTHROPIC_API_KEY"] = kRealKey;
  // Calls 1 and 3 are the acts', and 2 is the first judge's.
  const std::string agent = "cat >$HOME/prompt; " + kAskModel + R"(; [ $BULKHEAD_PHASE = judge ] || exit 0
      grep -q 'Read seen-1' $HOME/prompt && grep -q 'Read seen-3' $HOME/prompt && ! grep -q seen-2 $HOME/prompt && echo VERDICT: APPROVED; true)";
  question(run_file("observe:\n  trace\n  meter tokens and cost\n" +
                        loop_text({kActs, "done when the skill \"path\" approves on the trajectory",
                                   "when it fails: ask a human"}),
                    agent, {"--model-provider", "anthropic", "--model-endpoint", model.url()}));
  const Outcome resumed = answer("approve");
  const base::Json loop = succeeded(resumed)["loop"]["loops"][0];
  EXPECT_EQ(loop["trace"]["first_pass"], false);
  EXPECT_EQ(loop["meter"]["tokens"], 48);
  EXPECT_EQ(loop["meter"]["phases"]["judge"]["calls"], 2);
  EXPECT_THAT(resumed.err, AllOf(HasSubstr("attempt 2: act "), HasSubstr("attempt 2: 24 tokens")));
}

TEST_F(LoopFlow, ARuleThatRequiresTheGoalWaitsForPeople) {
  const auto rule_has_fired = [&](const std::string& condition) {
    const Outcome outcome =
        run_file(loop_text({"check: true", "each cycle: observe", "done when a human confirms \"it\"",
                            "when " + condition + ": stop and warn \"shipped\""}),
                 "true");
    question(outcome);
    return outcome.err.find("shipped") != std::string::npos;
  };
  EXPECT_TRUE(rule_has_fired("it passes"));
  EXPECT_FALSE(rule_has_fired("it passes and the goal is met"));
  const Outcome resumed = answer("approve");
  succeeded(resumed);
  EXPECT_THAT(resumed.err, HasSubstr("shipped"));
}

TEST_F(LoopFlow, ALoopThatLooksAtTheLastFailureGetsMoreOfIt) {
  const auto status = [&](const std::string& context) {
    return run_file(
               loop_text({kActs, "check: test -f found || { seq 10000; false; }", "look at: " + context}),
               "if grep -qx '> 5000'; then touch found; fi", {"--once"})
        .status;
  };
  EXPECT_EQ(status("calc.sh"), 12);
  EXPECT_EQ(status("calc.sh, and the last failure"), 0);
}

TEST_F(LoopFlow, KnowledgeIsProtectedOrSaidNotToBe) {
  const Outcome outcome = run_file(
      loop_text({kActs, kDoneWhenGreen, "knowledge: tests and calc.sh, the diagram"}), kFix, {"--once"});
  EXPECT_EQ(outcome.status, 12);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("changed calc.sh, which is `knowledge`"),
                                 HasSubstr("`the diagram` names no file")));
}

}  // namespace
}  // namespace bulkhead::test
