#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <future>

#include <fmt/format.h>

#include "tests/support/end_to_end.h"
#include "tests/zones/fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

base::Fd listen_at(const base::Path& path) {
  base::Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  base::checked("bind",
                [&] { return ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address); });
  base::checked("listen", [&] { return ::listen(socket.get(), 1); });
  ::chmod(path.c_str(), 0777);
  return socket;
}

// Prints the name of the call's errno, or "ok".
std::string try_syscall(long number, const std::string& arguments) {
  return fmt::format(
      "import ctypes, errno\nc = ctypes.CDLL(None, use_errno=True)\n"
      "print('ok' if c.syscall({}, {}) >= 0 else errno.errorcode[ctypes.get_errno()], end='')",
      number, arguments);
}

TEST_P(AnyRuntime, HasNoPrivileges) {
  const std::string status = shell("cat /proc/self/status").out;
  for (const char* set : {"CapInh", "CapPrm", "CapEff", "CapBnd"}) {
    EXPECT_THAT(status, HasSubstr(set + std::string(":\t0000000000000000")));
  }
  // gVisor leaves these out of that file.
  if (on_gvisor()) {
    EXPECT_EQ(python(fmt::format("import ctypes, signal; print(ctypes.CDLL(None).prctl({}, 0, 0, 0, 0), "
                                 "signal.pthread_sigmask(signal.SIG_BLOCK, []))",
                                 PR_GET_NO_NEW_PRIVS))
                  .out,
              "1 set()\n");
  } else {
    for (const char* line : {"CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "SigBlk:\t0000000000000000"})
      EXPECT_THAT(status, HasSubstr(line));
  }
  EXPECT_THAT(status, HasSubstr("Seccomp:\t2"));
  EXPECT_THAT(status, Not(HasSubstr("Uid:\t0")));
}

TEST_P(AnyRuntime, IsNotRootOnTheHost) {
  ASSERT_EQ(shell("touch made").status, 0);
  struct stat info{};
  ASSERT_EQ(::stat((work / "made").c_str(), &info), 0);
  EXPECT_NE(info.st_uid, 0);
  EXPECT_NE(info.st_gid, 0);
  EXPECT_EQ(info.st_uid, runtime().owner() ? runtime().owner()->uid : ::geteuid());
}

TEST_P(AnyRuntime, RefusesSystemCallsOutsideTheAllowlist) {
  for (const long number : {SYS_unshare, SYS_setns, SYS_mount, SYS_fsopen, SYS_chroot, SYS_bpf, SYS_keyctl,
                            SYS_io_uring_setup, SYS_userfaultfd, SYS_perf_event_open, SYS_clone3}) {
    EXPECT_EQ(python(try_syscall(number, "0, 0, 0, 0, 0")).out, "ENOSYS") << number;
  }
  EXPECT_EQ(python(try_syscall(SYS_clone, fmt::format("{}, 0, 0, 0, 0", CLONE_NEWUSER | SIGCHLD))).out,
            "ENOSYS");
  for (const int family : {AF_VSOCK, AF_PACKET, AF_ALG}) {
    EXPECT_EQ(python(try_syscall(SYS_socket, fmt::format("{}, 1, 0", family))).out, "ENOSYS") << family;
  }
  EXPECT_EQ(python(try_syscall(SYS_socket, fmt::format("{}, 1, 0", AF_INET))).out, "ok");
}

TEST_P(AnyRuntime, InheritsNoFileVariableOrDescriptor) {
  const base::Path secret = put(home / "secret", "canary");
  const base::Fd inheritable(::open(secret.c_str(), O_RDONLY));
  ::setenv("OTHER_TOKEN", "canary", 1);
  const Ran ran =
      shell(fmt::format("cat {} /proc/*/environ /proc/*/cmdline; ls /proc/$$/fd >&2", secret.string()));
  EXPECT_THAT(ran.out, HasSubstr("HOME="));
  EXPECT_THAT(ran.out, Not(HasSubstr("canary")));
  EXPECT_EQ(python("import os; print(*os.listdir('/proc/self/fd'))").out, "0 1 2 3\n")
      << "3 is the listing's own";
}

TEST_P(AnyRuntime, CanChangeNeitherTheSystemNorItsInit) {
  for (const char* attempt :
       {"touch /x", "touch /usr/x", "touch /etc/x", "touch /dev/x", "echo >>/etc/passwd", "cat /etc/shadow",
        "python3 -c 'import os; os.readlink(\"/proc/1/fd/0\")'", ": </proc/1/mem", "cd /proc/1/root/"}) {
    EXPECT_NE(shell(attempt).status, 0) << attempt;
  }
  if (on_gvisor()) {
    EXPECT_THROW(shell("kill -KILL 1; sleep 600"), policy::Halt)
        << "its init can be killed, but gives no status";
    return;
  }
  EXPECT_EQ(shell("kill -KILL 1; kill -TERM 1; sleep 0.1; touch /tmp/x && echo alive").out, "alive\n");
}

TEST_P(AnyRuntime, ReachesNoHostSocketEvenThroughAMount) {
  const base::Path shown = put(temp.path() / "shown/file", "readable\n").parent_path();
  const base::Fd early = listen_at(shown / "early");
  options.policy.mounts_ro = {shown};
  if (on_gvisor()) {
    EXPECT_THAT(refusal(), HasSubstr("name its files"));
    options.policy.mounts_ro = {shown / "file"};
  }
  runtime();
  const base::Fd late = listen_at(shown / "late");
  const base::Fd tcp(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(7411), {htonl(INADDR_LOOPBACK)}};
  ASSERT_EQ(::bind(tcp.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(::listen(tcp.get(), 1), 0);

  const Ran ran = python(
      fmt::format("import os, socket as s\nos.chdir('{}')\nprint(open('file').read(), end='')\n"
                  "own = s.socket(s.AF_UNIX); own.bind('/tmp/own'); own.listen()\n"
                  "print([s.socket(s.AF_UNIX).connect_ex(p) == 0 for p in ('/tmp/own', 'early', 'late')],"
                  " s.socket().connect_ex(('127.0.0.1', 7411)) == 0)",
                  shown.string()));
  EXPECT_EQ(ran.out, "readable\n[True, False, False] False\n") << ran;
}

TEST_P(AnyRuntime, KeepsReadOnlyPathsWithoutFollowingLinksOrCreatingAny) {
  put(work / "tests/a", "a");
  put(work / "config", "c");
  put(work / "src/main", "m");
  std::filesystem::create_directory_symlink("src", work / "link");
  std::filesystem::create_directory_symlink(home, work / "escape");
  put(home / "secret", "canary");
  zones::Step guarded = step(
      "for f in tests/a tests/new config src/main; do (echo >>$f) && echo $f; done; rm -r tests config; "
      "mv tests moved; cat escape/secret; ls");
  guarded.read_only = {"tests",    "tests/a",   "config", "missing/deep",
                       "config/x", "link/main", "link",   "escape"};
  EXPECT_EQ(run(guarded).out, "src/main\nconfig\nescape\nlink\nsrc\ntests\n");
  EXPECT_EQ(shell("echo >>tests/a").status, 0);
}

TEST_P(AnyRuntime, KeepsThousandsOfReadOnlyPaths) {
  base::Strings paths;
  for (int index = 0; index < 3000; ++index) {
    put(work / paths.emplace_back(fmt::format("d{}/f{}_test.go", index % 30, index)), "");
  }
  put(work / "d0/free.go", "");
  zones::Step guarded = step("for f in */*; do [ -w $f ] && echo $f; done");
  guarded.read_only = paths;
  const std::string writable = run(guarded).out;
  if (options.policy.in_containers()) {
    // An engine takes only the first few hundred.
    EXPECT_THAT(writable,
                testing::AllOf(HasSubstr("d0/free.go"), Not(HasSubstr(paths[on_gvisor() ? 90 : 200]))));
  } else {
    EXPECT_EQ(writable, "d0/free.go\n");
  }
}

TEST_P(AnyRuntime, WritesInABorrowedFolderButLeavesNoSetuidFile) {
  const Ran ran =
      run({.argv = {"python3", "-c",
                    "import os\nopen('plain', 'w'); os.chmod('plain', 0o755)\n"
                    "for attempt in (lambda: os.chmod('plain', 0o4755), lambda: os.chmod('plain', 0o2755),"
                    " lambda: os.open('a', os.O_CREAT, 0o4755), lambda: os.mknod('b', 0o104755)):\n"
                    " try: attempt()\n except PermissionError: print('refused')"},
           .work = work,
           .borrowed_work = true});
  EXPECT_EQ(ran.out, "refused\nrefused\nrefused\nrefused\n") << ran;
  for (const base::Path& path : {work, work / "plain"}) {
    struct stat info{};
    ASSERT_EQ(::stat(path.c_str(), &info), 0);
    EXPECT_EQ(info.st_uid, ::geteuid());
    EXPECT_EQ(info.st_mode & 07777, 0755);
  }
}

TEST_P(AnyRuntime, LeavesNoDaemonBehindAndReapsOrphans) {
  const std::string seconds = unique_seconds();
  const Ran ran = shell("(setsid sleep " + seconds + " &); (true &); sleep 0.2; cat /proc/*/stat");
  EXPECT_THAT(ran.out, HasSubstr("(sleep)"));
  EXPECT_THAT(ran.out, Not(HasSubstr(") Z ")));
  EXPECT_EQ(count_processes({"sleep", seconds}), 0);
}

TEST_P(AnyRuntime, EndsTheZoneWhenOutputCannotBeHandled) {
  const std::string seconds = unique_seconds();
  zones::Step noisy = step("sleep " + seconds + " & sleep 0.1; echo; wait");
  noisy.output = [](zones::Stream, std::string_view) { throw std::runtime_error("the disk is full"); };
  EXPECT_THROW(run(noisy), std::runtime_error);
  EXPECT_EQ(count_processes({"sleep", seconds}), 0);
}

TEST_P(AnyRuntime, DiesWithAKilledController) {
  if (on_gvisor()) GTEST_SKIP() << "the host can't see its processes; containers_tests asks the engine";
  const std::string seconds = unique_seconds();
  const pid_t controller = ::fork();
  if (controller == 0) {
    run({.argv = {"sleep", seconds}});
    ::_exit(0);
  }
  EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
  ::kill(controller, SIGKILL);
  ::waitpid(controller, nullptr, 0);
  EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 0; }));
}

// To the calling thread and the programs that it starts, the kernel seems to lack Landlock.
void hide_landlock() {
  std::array<sock_filter, 4> code{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                   {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_landlock_create_ruleset},
                                   {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                   {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{code.size(), code.data()};
  base::checked("prctl", [] { return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); });
  base::checked("seccomp", [&] { return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program); });
}

TEST_F(ZoneTest, ReachesNoSocketInAToolchainEvenWithoutLandlock) {
  const base::Path bin = put_script(temp.path() / "database/bin/client", "echo client").parent_path();
  const base::Fd server = listen_at(bin / "socket");
  ::setenv("PATH", (bin.string() + ":/usr/bin:/bin").c_str(), 1);
  std::async(std::launch::async, [&] {
    hide_landlock();
    runtime();
  }).get();
  EXPECT_EQ(shell("client").out, "client\n");
  const Ran ran =
      python(fmt::format("import socket as s\ns.socket(s.AF_UNIX).connect('{}/socket')", bin.string()));
  EXPECT_THAT(ran.err, HasSubstr("ConnectionRefusedError")) << ran;
}

}  // namespace
}  // namespace bulkhead::test
