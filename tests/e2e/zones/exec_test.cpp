#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <csignal>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/web_origin.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class Exec : public EndToEnd {
 protected:
  Outcome in_zone(const std::string& script, const base::Strings& flags = {}) const {
    return bulkhead(joined(joined({"exec"}, flags), {"--", "sh", "-c", script}));
  }
  // A script on the host, in which $0 is the program.
  Outcome on_host(const std::string& script, const base::Strings& wrapper = {}) const {
    return Started(
               {.argv = joined(wrapper, {"sh", "-c", script, bulkhead_program()}), .env = env, .cwd = cwd})
        .wait();
  }
};

// The folders of the cgroups that the process with this argument is in, and that bulkhead made.
base::Strings cgroups_of_process_with(const std::string& argument) {
  const auto found = base::run(
      {.argv =
           {"sh", "-c",
            "for p in $(grep -lsxzF \"$0\" /proc/[0-9]*/cmdline); do grep -so 'bulkhead-[0-9a-f]\\{16\\}$' "
            "\"${p%/*}/cgroup\"; done | sort -u | xargs -rn1 find /sys/fs/cgroup -name",
            argument},
       .env = {{"PATH", "/usr/bin:/bin"}}});
  const auto folders = base::lines(found.out);
  return {folders.begin(), folders.end()};
}

TEST_F(Exec, PassesStreamsAndStatusThrough) {
  const Outcome outcome = on_host("echo in | \"$0\" exec -- sh -c 'cat; ls -A; echo err >&2; exit 9'");
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_EQ(outcome.err, "err\n");
  EXPECT_EQ(outcome.status, 9);
  EXPECT_EQ(on_host("\"$0\" exec -- yes | head -1").out, "y\n");
  EXPECT_EQ(on_host("env -i \"$0\" exec -- echo bare <&-").out, "bare\n");
}

TEST_F(Exec, HasStatusesOfItsOwn) {
  EXPECT_EQ(in_zone("sleep 600", {"--step-timeout", "100ms"}).status, 124);
  EXPECT_EQ(in_zone("true", {"--work", "missing"}).status, 125);
  EXPECT_EQ(in_zone("true", {"--service", "false"}).status, 125);
  EXPECT_EQ(bulkhead({"exec", "--", "no-such-program"}).status, 127);
  EXPECT_EQ(bulkhead({"exec"}).status, 2);
  for (const base::Strings& flags : {base::Strings{"--memory", "1k"},
                                     {"--cpus", "nan"},
                                     {"--pids", "0"},
                                     {"--env", "=x"},
                                     {"--zone", "setup"},
                                     {"--mount-ro", ""},
                                     {"--egress-allow", "api.test"}}) {
    const Outcome refused = in_zone("true", flags);
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.err, HasSubstr("--"));
  }
}

TEST_F(Exec, KeepsStandardOutputForTheJsonObject) {
  const Outcome outcome = in_zone("echo said; exit 3", {"--json"});
  EXPECT_EQ(outcome.json()["exit_status"], 3);
  EXPECT_EQ(outcome.err, "said\n");
  EXPECT_EQ(in_zone("true", {"--json", "--mount-ro", home}).json()["halt_reason"],
            "credential_scope_invalid");
}

TEST_F(Exec, WritesInTheGivenFolderButNotInItsGitFolder) {
  const Outcome outcome = in_zone(
      "echo new >made; git status -s; touch .git/hooks/x || mv .git aside || echo kept", {"--work", "."});
  EXPECT_EQ(outcome.out, "?? made\nkept\n") << outcome;
  EXPECT_EQ(base::read_file(repo / "made"), "new\n");
  EXPECT_THAT(in_zone("true", {"--work", home}).err, HasSubstr("credential_scope_invalid"));
}

TEST_F(Exec, KeepsRootsSetuidFilesReadOnly) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root's are looked for";
  std::filesystem::permissions(repo / "calc.sh", std::filesystem::perms(04755));
  EXPECT_EQ(
      in_zone("touch plain; for f in calc.sh plain; do [ -w $f ] && echo $f; done", {"--work", "."}).out,
      "plain\n");
}

TEST_F(Exec, ReachesOnlyAllowedHostsFromTheAgentZoneAndNamesTheRest) {
  const WebOrigin origin("api.test", WebOrigin::Scheme::https);
  const Outcome outcome = in_zone("curl -s " + origin.url() + "; curl -s https://other.test/",
                                  joined({"--zone", "agent"}, origin.flags()));
  EXPECT_EQ(outcome.out, "hello") << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("--egress-allow other.test"));
}

TEST_F(Exec, LeavesNoProcessOrCgroupHoweverItIsEnded) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const std::string seconds = unique_seconds();
    Started running = start({"exec", "--", "sleep", seconds});
    ASSERT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
    const base::Strings cgroups = cgroups_of_process_with(seconds);
    running.signal(signal);
    EXPECT_EQ(running.wait().status, 128 + signal);
    EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 0; }));
    for (const auto& folder : cgroups)
      EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(folder); })) << folder;
  }
}

TEST_F(Exec, RelaysAPrivateTerminalAndRestoresTheOperators) {
  const base::Fd master = base::open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
  ASSERT_EQ(::unlockpt(master.get()), 0);
  const base::Fd terminal(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  const auto resize = [&](winsize size) { ::ioctl(master.get(), TIOCSWINSZ, &size); };
  auto screen_shows = [&, screen = std::string()](const std::string& text) mutable {
    return eventually([&] {
      for (char letter = 0; base::readable(master.get()) && ::read(master.get(), &letter, 1) == 1;)
        screen += letter;
      return screen.find(text) != std::string::npos;
    });
  };
  resize({31, 97});
  const std::string script =
      "trap 'stty size' WINCH; trap 'exit 5' INT; stty size; read line; echo \"<$line>\"; while :; do sleep "
      "0.05; done";
  base::Child shell({.argv = {bulkhead_program(), "exec", "--", "sh", "-c", script},
                     .env = env,
                     .in = terminal.get(),
                     .out = terminal.get(),
                     .err = terminal.get()});
  ASSERT_TRUE(screen_shows("31 97"));
  base::write_all(master.get(), "typed\r");
  ASSERT_TRUE(screen_shows("<typed>"));
  resize({40, 120});
  shell.signal(SIGWINCH);
  ASSERT_TRUE(screen_shows("40 120"));
  base::write_all(master.get(), "\x03");
  EXPECT_EQ(shell.wait(), 5);
  termios mode{};
  ::tcgetattr(terminal.get(), &mode);
  EXPECT_NE(mode.c_lflag & ICANON, 0);
}

// An ordinary user's test makes such a host out of namespaces of its own. Root's would still be root in them.
TEST_F(Exec, KnowsALinkedWorktreeButNoGitDirectoryThatACommandNamed) {
  git({"worktree", "add", "-q", temp.path() / "linked"});
  EXPECT_EQ(in_zone("git branch --show-current", {"--work", temp.path() / "linked"}).out, "linked\n");
  std::filesystem::create_directory(temp.path() / "planted");
  base::write_file(temp.path() / "planted/.git", "gitdir: " + (repo / ".git").string() + "\n");
  EXPECT_NE(in_zone("git log", {"--work", temp.path() / "planted"}).status, 0);
}

TEST_F(Exec, ShowsTheTrackedFilesAroundASubfolder) {
  commit({{"part/file", "x\n"}, {"beside", "tracked\n"}});
  write({{"private", "canary\n"}});
  EXPECT_EQ(in_zone("git rev-parse --show-prefix; cat ../beside ../private; touch ../beside || echo kept",
                    {"--work", "part"})
                .out,
            "part/\ntracked\nkept\n");
}

TEST_F(Exec, WarnsOfUncommittedWorkUnlessItRunsOnACopy) {
  EXPECT_EQ(in_zone("true", {"--work", "."}).err, "");
  write({{"draft", "x\n"}});
  EXPECT_THAT(in_zone("true", {"--work", "."}).err, HasSubstr("uncommitted work in 1 file"));
  const Outcome copied = in_zone("cat draft; rm " + (repo / "draft").string(), {"--work", ".", "--copy"});
  EXPECT_EQ(copied.out + copied.err, "x\n");
  EXPECT_TRUE(exists(repo / "draft"));
}

TEST_F(Exec, NamesTheRemedyOnAHostThatCannotIsolate) {
  const base::Strings nested{"unshare", "--user", "--map-root-user", "--mount"};
  const Outcome no_namespaces =
      on_host("echo 0 >/proc/sys/user/max_user_namespaces && \"$0\" exec -- echo ran", nested);
  const Outcome masked_proc = on_host("mount --bind /dev/null /proc/uptime && \"$0\" doctor", nested);
  EXPECT_EQ(no_namespaces.status, 125);
  EXPECT_EQ(no_namespaces.out, "");
  EXPECT_EQ(masked_proc.status, 30);
  EXPECT_THAT(no_namespaces.err,
              HasSubstr(::geteuid() == 0 ? "ordinary user" : "sysctl -w user.max_user_namespaces"));
  EXPECT_THAT(masked_proc.err, HasSubstr(::geteuid() == 0 ? "ordinary user" : "systempaths=unconfined"));
}

TEST_F(Exec, DoctorShowsEachLayer) {
  const Outcome outcome = bulkhead({"doctor", "--json", "--cpus", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const base::Json report = outcome.json();
  base::Strings holding;
  for (const auto& layer : report["layers"]) {
    if (layer["enforced"]) holding.push_back(layer["name"]);
  }
  EXPECT_THAT(holding,
              testing::IsSupersetOf({"namespaces", "privileges", "seccomp", "memory limit", "process limit",
                                     "cpu limit", "disk limit", "time limit", "files", "network"}));
}

TEST_F(Exec, NpmAloneMakesNoNetworkAttempt) {
  if (!base::find_program("npm")) GTEST_SKIP() << "npm is not installed";
  const std::string script = R"(echo '{"scripts": {"test": "sleep 1"}}' >package.json; npm test)";
  EXPECT_EQ(in_zone(script, {"--json"}).json()["network_attempts"], 0);
  EXPECT_GT(
      in_zone(script, {"--json", "--env", "npm_config_update_notifier=true"}).json()["network_attempts"], 0);
}

}  // namespace
}  // namespace bulkhead::test
