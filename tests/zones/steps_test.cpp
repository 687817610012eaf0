#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include "tests/zones/fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using zones::Ending;

TEST_P(AnyRuntime, KeepsStreamsAndStatusApart) {
  const Ran ran = shell("echo one >/dev/stdout; echo two >/dev/stderr; exit 7");
  EXPECT_EQ(ran.out, "one\n");
  EXPECT_EQ(ran.err, "two\n");
  EXPECT_EQ(ran.status, 7);
  EXPECT_EQ(ran.ending, Ending::exited);
  EXPECT_EQ(shell("kill -TERM $$").status, 143);
}

TEST_P(AnyRuntime, CarriesLargeInputThroughWhileOutputFlows) {
  zones::Step cat = step("cat /dev/stdin");
  cat.input = base::to_hex(base::random_bytes(2 << 20));
  EXPECT_TRUE(run(cat).out == cat.input);
  cat.argv = {"true"};
  EXPECT_EQ(run(cat).status, 0) << "input that is never read must not block the step";
}

TEST_P(AnyRuntime, NamesAMissingProgramAndTheRemedy) {
  const Ran ran = run({.argv = {"no-such-runner"}});
  EXPECT_EQ(ran.status, 127);
  EXPECT_THAT(ran.err, HasSubstr("no-such-runner"));
  EXPECT_THAT(ran.err, HasSubstr("--mount-ro"));
}

TEST_P(AnyRuntime, StartsInTheGivenFolderWithTheGivenVariables) {
  put(work / "sub/file", "");
  zones::Step inside = step("pwd; echo \"$LANG $ADDED\"");
  inside.cwd = "sub";
  inside.env = {{"ADDED", "a b"}, {"LANG", "C"}};
  EXPECT_EQ(run(inside).out, "/work/sub\nC a b\n");
  inside.cwd = "gone";
  EXPECT_EQ(run(inside).status, 126);
}

TEST_P(AnyRuntime, OnlyTheWorkTreeOutlivesAStep) {
  const std::string places = "for d in /work /tmp /var/tmp /run /dev/shm \"$HOME\"; do ";
  ASSERT_EQ(shell(places + "touch $d/left || exit; done").status, 0);
  EXPECT_EQ(shell(places + "test -e $d/left && echo $d/left; done").out, "/work/left\n");
  EXPECT_EQ(run({.argv = {"sh", "-c", "ls -A; touch /work/x && echo writable"}}).out, "writable\n");
}

TEST_P(AnyRuntime, OnlySetUpChangesTheHome) {
  const base::Path kept = put(temp.path() / "kept/old", "").parent_path();
  give_to_zones(kept);
  const auto in_zone = [&](policy::Zone zone, const std::string& script) {
    return run({.zone = zone, .argv = {"sh", "-ec", "cd; " + script}, .home = kept});
  };
  ASSERT_EQ(in_zone(policy::Zone::setup, "mkdir d; echo installed >d/f").status, 0);
  const Ran changed =
      in_zone(policy::Zone::agent, "cat d/f; echo more >>d/f; mv d e; rm old; mkdir d; echo * */*");
  EXPECT_EQ(changed.out, "installed\nd e e/f\n") << changed;
  EXPECT_EQ(in_zone(policy::Zone::exec, "cat d/f; ls").out, "installed\nd\nold\n");
}

TEST_P(AnyRuntime, ShowsSupportFoldersReadOnly) {
  const base::Path folder = put(temp.path() / "trust/ca.pem", "certificate\n").parent_path();
  zones::Step reader = step("cd /run/bulkhead/trust && cat ca.pem; touch new || echo refused");
  reader.mounts = {{folder, "/run/bulkhead/trust"}};
  EXPECT_EQ(run(reader).out, "certificate\nrefused\n");
}

TEST_P(AnyRuntime, HasAGitIdentity) {
  const Ran ran =
      shell("git init -q . && touch a && git add a && git commit -qm first && git log --format=%an");
  EXPECT_EQ(ran.out, "bulkhead zone\n") << ran;
}

TEST_P(AnyRuntime, TimesOutWhateverTheCommandIgnores) {
  zones::Step stubborn = step("trap '' TERM INT HUP; kill -STOP 1; sleep 600");
  stubborn.timeout = std::chrono::milliseconds(200);
  const Ran ran = run(stubborn);
  EXPECT_EQ(ran.ending, Ending::timed_out);
  EXPECT_THAT(ran.explanation, HasSubstr("--step-timeout"));
  EXPECT_EQ(shell("true").status, 0);
}

TEST_P(AnyRuntime, StreamsOutputAndCanBeCancelled) {
  const base::Pipe cancel = base::make_pipe();
  zones::Step endless = step("echo started; sleep 600");
  endless.cancel_fd = cancel.read.get();
  endless.output = [&](zones::Stream, std::string_view) { base::write_all(cancel.write.get(), "x"); };
  EXPECT_EQ(run(endless).ending, Ending::cancelled);
}

TEST_P(AnyRuntime, PassesAFloodOnInSmallPieces) {
  const std::size_t size = on_gvisor() ? 10'000'000 : 200'000'000;
  std::size_t total = 0;
  std::size_t largest = 0;
  zones::Step flood = step("head -c " + std::to_string(size) + " /dev/zero");
  flood.output = [&](zones::Stream, std::string_view bytes) {
    total += bytes.size();
    largest = std::max(largest, bytes.size());
  };
  EXPECT_EQ(run(flood).status, 0);
  EXPECT_EQ(total, size);
  EXPECT_LE(largest, 1 << 20);
}

TEST_P(AnyRuntime, OutlivesTheThreadThatMadeIt) {
  std::thread([&] { give_to_zones(work); }).join();
  EXPECT_EQ(shell("sleep 0.1; echo alive").out, "alive\n");
}

TEST_P(AnyRuntime, HandsOutSocketsThatAreBoundInsideTheZone) {
  zones::Step client = step(
      "cat /etc/resolv.conf; python3 -c \"import socket\n"
      "print(socket.create_connection(('127.7.7.7', 443)).recv(9).decode())\"");
  std::jthread server;
  client.egress = zones::Egress{{{53, true}, {443}}, [&](std::vector<base::Fd> sockets) {
                                  ASSERT_EQ(sockets.size(), 2);
                                  server = std::jthread([listener = std::move(sockets[1])] {
                                    if (!base::readable(listener.get(), 60'000)) return;
                                    const base::Fd connection(::accept(listener.get(), nullptr, nullptr));
                                    base::write_all(connection.get(), "served");
                                  });
                                }};
  EXPECT_EQ(run(client).out, "nameserver 127.0.0.1\nserved\n");
}

TEST_P(AnyRuntime, CountsAttemptsToReachTheNetwork) {
  if (on_gvisor()) GTEST_SKIP() << "gVisor keeps no such count";
  EXPECT_EQ(python("import socket as s; s.socket().connect_ex(('localhost', 9))").network_attempts, 0);
  EXPECT_GT(shell("getent hosts absent.test").network_attempts, 0);
}

TEST_P(AnyRuntime, GivesAPrivateTerminalOnRequest) {
  EXPECT_EQ(shell("test -t 0 || test -t 1 || (: </dev/tty) || echo none").out, "none\n");
  zones::Step interactive = step("read line </dev/tty; echo \"got $line on $(tty)\" >/dev/stderr");
  interactive.terminal.emplace();
  interactive.input = "typed\n";
  EXPECT_THAT(run(interactive).out, HasSubstr("got typed on /dev/pts/0"));
}

// A container's init has no right to add the second loopback address that this takes.
TEST_F(ZoneTest, CountsAsHavingIpv4) {
  EXPECT_EQ(
      python("import socket as s; s.getaddrinfo('localhost', 80, s.AF_INET, flags=s.AI_ADDRCONFIG)").status,
      0);
}

TEST_P(AnyRuntime, RunsEverydayTools) {
  for (const char* code : {
           "import socket as s; a = s.create_server(('', 80)); s.create_connection(('localhost', 80))",
           "import socket as s; a = s.create_server(('::1', 0), family=s.AF_INET6); "
           "s.create_connection(a.getsockname()[:2])",
           "import socket as s; s.getaddrinfo('localhost', 80, flags=s.AI_ADDRCONFIG)",
           "import socket as s; s.socket(s.AF_UNIX).bind('/tmp/s'); s.gethostbyname(s.gethostname())",
           "import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]",
           "import asyncio as a; a.run(a.to_thread(int))",
           "import os; os.openpty(); os.mkdir('a'); os.rename('a', '/work/b'); os.link(os.mknod('f') or 'f', "
           "'b/f')",
           "import os, pwd; assert os.getuid() != 0 and pwd.getpwuid(os.getuid()).pw_dir == "
           "os.environ['HOME']",
           "import ctypes; assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0",
       }) {
    const Ran ran = python(code);
    EXPECT_EQ(ran.status, 0) << code << "\n" << ran;
  }
}

}  // namespace
}  // namespace bulkhead::test
