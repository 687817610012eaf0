// `run --interactive`, at a pty. The agent is a script in Claude Code's place, which runs each typed line.

#include <fcntl.h>
#include <termios.h>

#include <csignal>

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Interactive : public EndToEnd {
 protected:
  Interactive() {
    const base::Path folder = temp.path() / "bin";
    create_directory(folder);
    permissions(folder, std::filesystem::perms{0755});
    base::write_file(folder / "claude",
                     "#!/bin/sh\nfor last; do :; done; echo \"$last\"\n"
                     "while echo ready && read -r line; do eval \"$line\"; done\n",
                     0755);
    env["PATH"] = folder.string() + ":" + env["PATH"];
    env["TERM"] = "xterm";
    env["ANTHROPIC_API_KEY"] = "made-up-key";
  }

  void open(const base::Strings& arguments) {
    master.reset(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    ASSERT_EQ(::unlockpt(master.get()), 0);
    slave = base::open_file(::ptsname(master.get()), O_RDWR | O_NOCTTY);
    screen.clear();
    child = base::Child({.argv = joined({bulkhead_program()}, arguments),
                         .env = env,
                         .cwd = cwd,
                         .in = slave.get(),
                         .out = slave.get(),
                         .err = slave.get()});
    await("ready");
  }

  void await(const std::string& text) {
    const std::size_t from = screen.size();
    for (char byte = 0; screen.find(text, from) == std::string::npos; screen += byte) {
      if (!base::readable(master.get(), 20'000) || ::read(master.get(), &byte, 1) != 1)
        throw std::runtime_error("no `" + text + "` on the screen:\n" + screen);
    }
  }

  void type(const std::string& line, const std::string& then) {
    base::write_all(master.get(), line + "\r");
    await(then);
  }

  base::Json ending() {
    EXPECT_TRUE(base::readable(child.pidfd(), 20'000));
    return bulkhead({"status", "--json"}).json();
  }

  const base::Strings run{"run", "--interactive", "--agent", "claude-code"};
  base::Fd master;
  base::Fd slave;
  std::string screen;
  base::Child child;
};

TEST_F(Interactive, IsNotRacedAndAFollowUpGoesOnUnattended) {
  EXPECT_THAT(bulkhead(joined(run, {"--attempts", "2"})).err, HasSubstr("can't share one terminal"));
  open(joined(run, {"--run-id", "r"}));
  type("touch begun; exit 0", "Next:");
  ending();
  const base::Json next =
      succeeded(bulkhead({"run", "--json", "--from", "r", "--exec", kFix, "--check", kCheck}));
  EXPECT_EQ(result_file(next, "begun"), "");
}

TEST_F(Interactive, WithNoCheckTheWorkIsSignedButNoSuccess) {
  open(joined(run, {"--step-timeout", "100ms"}));
  type(R"(sleep 0.3; printf '\033]52;c;aGk=\a\033[?1049h%s\n' on-screen-only; )" + kFix, "ready");
  type("sh -c ': </dev/pts/0 && touch listened'; exit 0", "Next:");
  EXPECT_EQ(ending()["halt_reason"], "ended_unchecked");
  EXPECT_THAT(screen, testing::AllOf(Not(HasSubstr("\033]52")), HasSubstr("\033[?1049l")));
  termios modes{};
  ASSERT_EQ(::tcgetattr(slave.get(), &modes), 0);
  EXPECT_NE(modes.c_lflag & ICANON, 0U);
  EXPECT_THAT(stored("on-screen-only"), testing::IsEmpty());
  EXPECT_THAT(bulkhead({"diff"}).out, testing::AllOf(HasSubstr("$1 + $2"), Not(HasSubstr("listened"))));
  EXPECT_THAT(bulkhead({"verify"}).out, HasSubstr("verifies, but"));
  EXPECT_EQ(bulkhead({"promote"}).status, 13);
}

TEST_F(Interactive, ARedCheckWaitsForResume) {
  open(joined(run, {"--check", kCheck, "--prompt", "Mend it."}));
  type("exit", "Next:");
  EXPECT_EQ(ending()["halt_reason"], "human_required");
  open({"resume"});
  EXPECT_THAT(screen, testing::AllOf(HasSubstr("Mend it."), HasSubstr("not ok")));
  type(kFix + "; exit", "Next:");
  EXPECT_EQ(ending()["halt_reason"], "success_condition_met");
}

TEST_F(Interactive, AHangUpOrAKillLosesNoEdits) {
  open(run);
  type("echo first >>notes", "ready");
  master.reset();
  EXPECT_EQ(ending()["halt_reason"], "interrupted");
  open({"resume"});
  type("echo second >>notes", "ready");
  child.signal(SIGKILL);
  ending();
  EXPECT_THAT(bulkhead({"resume"}).err, HasSubstr("no terminal"));
  open({"resume"});
  type("exit", "Next:");
  EXPECT_EQ(result_file(ending(), "notes"), "first\nsecond\n");
}

TEST_F(Interactive, RefusesWhatItCannotHonour) {
  for (const auto& [arguments, why] : std::map<base::Strings, std::string>{
           {run, "needs a terminal"},
           {joined(run, {"--detach"}), "--detach"},
           {joined(run, {"--expect-red"}), "needs a check"},
           {{"run", "--interactive", "--exec", "true"}, "--agent"},
           {{"run", "--interactive", "--agent", "llm"}, "can't open the agent llm"}}) {
    const Outcome refused = bulkhead(arguments);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr(why));
  }
}

}  // namespace
}  // namespace bulkhead::test
