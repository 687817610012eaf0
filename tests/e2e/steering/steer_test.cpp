#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "tests/e2e/hosts/shared_host.h"
#include "tests/support/end_to_end.h"
#include "tests/support/servers/test_model.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::HasSubstr;
using testing::Not;

std::string until_reached(const WebOrigin& origin, const std::string& options = "") {
  return "until curl -sf " + options + " " + origin.url() + "/ >/dev/null; do sleep 0.05; done; ";
}

class Steer : public EndToEnd {
 protected:
  Started begin(const std::string& agent, const base::Strings& flags = {}) const {
    return start(joined({"run", "--json", "--run-id", "r", "--exec", agent, "--check", kCheck}, flags));
  }
  bool holds(const std::string& file, const std::string& text) const {
    return base::read_file_if_present(state / "runs/r" / file).value_or("").find(text) != std::string::npos;
  }
  bool refusal_seen() const {
    return eventually([&] { return holds("proxy.jsonl", "\"deny\""); });
  }
  Outcome steer(const base::Strings& flags) const { return bulkhead(joined({"steer", "r"}, flags)); }
  std::vector<Json> amendments() const {
    auto events = json_lines(state / "runs/r/events.jsonl");
    std::erase_if(events, [](const Json& event) { return !event.contains("patch"); });
    return events;
  }

  WebOrigin origin{"api.test", WebOrigin::Scheme::https};
};

TEST_F(Steer, OpensAHostInAZoneThatHadNoneEvenForAClientThatIgnoresTheProxy) {
  Started run = begin(until_reached(origin, "--noproxy '*'") + "! curl -sf http://other.test/ && " + kFix);
  ASSERT_TRUE(refusal_seen());
  const Outcome steered = steer(origin.flags());
  ASSERT_EQ(steered.status, 0) << steered;
  EXPECT_EQ(succeeded(run.wait()).at("iteration"), 1);

  ASSERT_EQ(amendments().size(), 1);
  EXPECT_EQ(amendments()[0].at("uid"), ::getuid());
  EXPECT_EQ(amendments()[0].at("through"), "steer");
  EXPECT_EQ(bulkhead({"verify", "r"}).status, 0);
  EXPECT_THAT(steer({"--note", "late"}).err, HasSubstr("run --from r"));
}

TEST_F(Steer, OpensAHostForANamedAgentsCommands) {
  const TestModel model(env);
  const base::Path folder = temp.path() / "bin";
  create_directory(folder);
  permissions(folder, std::filesystem::perms{0755});
  env["PATH"] = folder.string() + ":" + env["PATH"];
  base::write_file(folder / "claude",
                   "#!/bin/sh\nsh -c " + base::shell_quote(until_reached(origin, "--noproxy '*'") + kFix) +
                       "\necho '{\"type\":\"result\",\"result\":\"done\"}'\n",
                   0755);
  Started run = start(joined(
      {"run", "--json", "--run-id", "r", "--agent", "claude-code", "--prompt", "Fix it.", "--check", kCheck},
      model.flags()));
  ASSERT_TRUE(refusal_seen());
  ASSERT_EQ(steer(origin.flags()).status, 0);
  succeeded(run.wait());
}

TEST_F(Steer, ABudgetHoldsFromTheNextCall) {
  const TestModel model(env);
  Started run = begin("until test $(" + kAskModel + ") = 200; do sleep 0.05; done; " + kFix,
                      joined(model.flags(), {"--budget-tokens", "1"}));
  ASSERT_TRUE(eventually([&] { return holds("proxy.jsonl", "budget exceeded"); }));
  ASSERT_EQ(steer({"--budget-tokens", "100000"}).status, 0);
  EXPECT_EQ(succeeded(run.wait()).at("iteration"), 1);
}

TEST_F(Steer, ANoteIsInTheNextTurnAloneAndLimitsFollow) {
  Started run = begin("grep -c 'Mind the sign' >>notes; " + until_reached(origin) +
                          "df -k /tmp >disk$BULKHEAD_ITERATION; test $BULKHEAD_ITERATION != 3 || " + kFix,
                      {"--once"});
  ASSERT_TRUE(refusal_seen());
  const Outcome steered =
      steer(joined(origin.flags(), {"--note", "Mind the sign", "--max-iterations", "3", "--disk", "64m"}));
  ASSERT_EQ(steered.status, 0) << steered;
  const Json result = succeeded(run.wait());
  EXPECT_EQ(result_file(result, "notes"), "0\n1\n0\n");
  EXPECT_THAT(result_file(result, "disk1"), Not(HasSubstr(" 65536 ")));
  EXPECT_THAT(result_file(result, "disk2"), HasSubstr(" 65536 "));
}

TEST_F(Steer, AResumedRunKeepsTheHostsAndAnUnreadNote) {
  Started run = begin("if grep -q 'Mind the sign'; then " + until_reached(origin) + kFix +
                      "; else curl -s http://other.test/; sleep 60; fi");
  ASSERT_TRUE(refusal_seen());
  ASSERT_EQ(steer(joined(origin.flags(), {"--note", "Mind the sign"})).status, 0);
  run.signal(SIGKILL);
  run.wait();
  EXPECT_THAT(steer({"--note", "more"}).err, HasSubstr("`resume` takes the same flags"));
  succeeded(bulkhead({"resume", "--json", "r"}));
}

TEST_F(Steer, WhatCannotTakeEffectIsRefusedByNameAndChangesNothing) {
  Started run = begin("test ! -e " + (state / "runs/r/steer.sock").string() + " || exit; " +
                      until_reached(origin) + kFix);
  ASSERT_TRUE(refusal_seen());
  for (const base::Strings& flags : std::vector<base::Strings>{{"--env", "A=b"},
                                                               {"--price", "m=1,1"},
                                                               {"--upstream-ca", "/nowhere"},
                                                               {"--setup-allow", "a.test"}}) {
    const Outcome refused = steer(joined({"--egress-allow", "other.test"}, flags));
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.err, HasSubstr(flags[0]));
  }
  EXPECT_TRUE(is_socket(state / "runs/r/steer.sock"));
  EXPECT_EQ(steer({}).status, 2);
  EXPECT_THAT(amendments(), testing::IsEmpty());
  EXPECT_FALSE(holds("settings.json", "other.test"));
  ASSERT_EQ(steer(origin.flags()).status, 0);
  succeeded(run.wait());
}

TEST_F(Steer, AtATerminalOnlyAnAnswerToTheQuestionAllowsAHost) {
  const base::Fd terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(::unlockpt(terminal.get()), 0);
  const std::string path = ::ptsname(terminal.get());
  const base::Fd held = base::open_file(path, O_RDWR | O_NOCTTY);
  std::string screen;
  const auto shows = [&](const std::string& text) {
    return eventually([&] {
      std::array<char, 4096> piece{};
      if (base::readable(terminal.get()))
        screen.append(piece.data(), std::max<ssize_t>(::read(terminal.get(), piece.data(), piece.size()), 0));
      return screen.find(text) != std::string::npos;
    });
  };
  env["TERM"] = "xterm";
  base::write_all(terminal.get(), "y\n");
  Started run(
      {.argv = joined({"sh", "-c", "exec \"$@\" <" + path + " 2>" + path, "sh", bulkhead_program(), "run",
                       "--json", "--run-id", "r", "--exec", until_reached(origin) + kFix, "--check", kCheck},
                      {"--egress-resolve", "api.test=127.0.0.1", "--upstream-ca", origin.flags().back()}),
       .env = env,
       .cwd = repo});
  ASSERT_TRUE(shows("Refused: api.test:")) << screen;
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  EXPECT_THAT(amendments(), testing::IsEmpty());
  base::write_all(terminal.get(), "y\n");
  ASSERT_TRUE(shows("through terminal")) << screen;
  succeeded(run.wait());
}

using SteerOnASharedHost = SharedHost;

TEST_F(SteerOnASharedHost, TheCeilingsBindAndOnlyTheRunsUserMaySteer) {
  set_policy("budget: {usd: 20}\nhosts: {allow: [good.test]}");
  const Started run = start_sleeper(alice, "r");
  EXPECT_TRUE(refused_by(bulkhead_as(alice, {"steer", "r", "--budget-usd", "21"}), "budget.usd"));
  EXPECT_TRUE(refused_by(bulkhead_as(alice, {"steer", "r", "--egress-allow", "bad.test"}), "hosts"));
  EXPECT_EQ(bulkhead_as(alice, {"steer", "r", "--budget-usd", "20", "--egress-allow", "good.test"}).status,
            0);

  env["BULKHEAD_STATE_DIR"] = alice.state();
  EXPECT_THAT(bulkhead({"steer", "r", "--note", "from root"}).err, HasSubstr("only the user who drives"));
}

}  // namespace
}  // namespace bulkhead::test
