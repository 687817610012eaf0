#include <fmt/format.h>

#include "tests/zones/fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using zones::Ending;

TEST_P(AnyRuntime, LimitsTheMemoryOfOneProcess) {
  options.policy.limits.memory_bytes = 96 << 20;
  EXPECT_EQ(python("x = b'x' * (400 << 20); print('held')").out, "");
  EXPECT_EQ(python("x = b'x' * (20 << 20); print('held')").out, "held\n");
}

TEST_P(AnyRuntime, LimitsTheMemoryOfAllProcessesTogetherAndSaysSo) {
  options.policy.limits.memory_bytes = 96 << 20;
  const Ran ran = python(
      "import os, time\nfor n in range(6):\n if os.fork() == 0: x = b'x' * (40 << 20); time.sleep(600)\n"
      "os.wait(); exit(1)");
  EXPECT_EQ(ran.ending, Ending::out_of_memory) << ran;
  EXPECT_THAT(ran.explanation, HasSubstr("--memory"));
  EXPECT_EQ(shell("false").ending, Ending::exited) << "the next step is not blamed";
}

TEST_P(AnyRuntime, LimitsProcessesAndSaysSo) {
  options.policy.limits.pids = 24;
  EXPECT_EQ(shell("for n in $(seq 16); do sleep 600 & done").status, 0);
  const Ran ran = shell("for n in $(seq 100); do sleep 600 & done");
  EXPECT_EQ(ran.ending, Ending::out_of_pids) << ran;
  EXPECT_THAT(ran.explanation, HasSubstr("--pids"));
  EXPECT_EQ(shell("true").status, 0);
}

TEST_P(AnyRuntime, SurvivesAForkChain) {
  options.policy.limits.pids = 64;
  zones::Step chain = step(
      "python3 -c 'import os\nfor n in range(2000):\n if os.fork(): os._exit(0)\n os.setsid()'; sleep 600");
  chain.timeout = std::chrono::milliseconds(500);
  EXPECT_EQ(run(chain).ending, Ending::timed_out);
  EXPECT_EQ(shell("set -- /proc/[0-9]*; echo $#").out, "2\n");
}

TEST_P(AnyRuntime, BoundsScratchSpace) {
  options.policy.limits.disk_bytes = 4 << 20;
  EXPECT_EQ(shell("head -c 3m /dev/zero >/tmp/a").status, 0);
  if (on_gvisor()) {
    EXPECT_THAT(shell("head -c 3m /dev/zero >/tmp/a && head -c 3m /dev/zero >/tmp/b").err,
                HasSubstr("No space"));
    return;
  }
  const Ran ran = shell("head -c 3m /dev/zero >/tmp/a && head -c 3m /dev/zero >/dev/shm/b");
  EXPECT_EQ(ran.ending, Ending::out_of_disk) << ran;
  EXPECT_THAT(ran.explanation, HasSubstr("--disk"));
}

TEST_P(AnyRuntime, BoundsTheWorkTreesGrowthAcrossSteps) {
  options.policy.limits.disk_bytes = 4 << 20;
  EXPECT_EQ(shell("head -c 3m /dev/zero >a").status, 0);
  EXPECT_EQ(shell("for n in $(seq 200); do head -c 1m /dev/zero >b$n; sleep 0.01; done").ending,
            Ending::out_of_disk);
  EXPECT_FALSE(std::filesystem::exists(work / "b200"));
}

TEST_P(AnyRuntime, CountsFilesThatAreDeletedButOpen) {
  if (on_gvisor()) GTEST_SKIP() << "the host can't see its descriptors";
  options.policy.limits.disk_bytes = 4 << 20;
  const Ran ran = python(
      "import tempfile, time\nkept = []\nfor n in range(200):\n "
      "kept.append(tempfile.TemporaryFile(dir='.'))\n"
      " kept[-1].write(b'x' * (1 << 20)); time.sleep(0.01)");
  EXPECT_EQ(ran.ending, Ending::out_of_disk) << ran;
}

TEST_P(AnyRuntime, WaitsForAServiceInTheForegroundOrTheBackground) {
  const auto server = [](int port) {
    return fmt::format("sleep 0.4; exec python3 -m http.server -b 127.0.0.1 -d /work {}", port);
  };
  put(work / "page", "served\n");
  options.policy.services = {server(8001), "(" + server(8002) + ") &", "echo prepared >/tmp/once"};
  const Ran ran = shell("curl -sS localhost:8001/page localhost:8002/page; cat /tmp/once");
  EXPECT_EQ(ran.out, "served\nserved\nprepared\n") << ran;
  EXPECT_EQ(ran.err, "");
}

TEST_P(AnyRuntime, ReportsAServiceThatFails) {
  options.policy.services = {"echo no data folder; exit 3"};
  zones::Step check = step("echo ran");
  const Ran ran = run(check);
  EXPECT_EQ(ran.ending, Ending::service_failed);
  EXPECT_THAT(ran.explanation, HasSubstr("status 3; its output ends:\nno data folder"));
  EXPECT_EQ(ran.out, "");
  check.zone = policy::Zone::setup;
  EXPECT_EQ(run(check).out, "ran\n") << "set-up may be what installs the service";
  EXPECT_EQ(run({.argv = {"true"}, .services = false}).status, 0);
}

TEST_F(ZoneTest, RunsPostgreSqlAsAService) {
  if (!std::filesystem::exists("/usr/lib/postgresql")) GTEST_SKIP() << "PostgreSQL is not installed";
  options.policy.services = {
      "PATH=$(echo /usr/lib/postgresql/*/bin | tr ' ' :):$PATH; initdb -N /tmp/pg && exec postgres -D "
      "/tmp/pg"};
  const Ran ran = shell("psql -At postgres -c 'select 1' && psql -h localhost -At postgres -c 'select 2'");
  EXPECT_EQ(ran.out, "1\n2\n") << ran;
}

TEST_P(AnyRuntime, CountsEmptyFilesTowardsTheDiskLimit) {
  options.policy.limits.disk_bytes = 4 << 20;
  EXPECT_EQ(shell("touch $(seq 100)").ending, Ending::exited);
  EXPECT_EQ(shell("touch $(seq 2000)").ending, Ending::out_of_disk);
}

}  // namespace
}  // namespace bulkhead::test
