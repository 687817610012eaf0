#include <fmt/format.h>

#include "tests/zones/fixture.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LikeTheHost : public ZoneTest {};

TEST_P(AnyRuntime, HasAMachineIdThatIsNotTheHosts) {
  const std::string id = shell("grep -E '^[0-9a-f]{32}$' /etc/machine-id").out;
  EXPECT_EQ(id.size(), 33);
  EXPECT_NE(id, base::read_file_if_present("/etc/machine-id"));
}

TEST_P(AnyRuntime, JoinsAListThatBothTheOperatorAndTheStepSet) {
  options.policy.env = {"NO_PROXY=app.internal", "HTTPS_PROXY=http://mine"};
  zones::Step both = step("echo $NO_PROXY $no_proxy $HTTPS_PROXY");
  both.env = {{"NO_PROXY", "localhost"}, {"no_proxy", "localhost"}, {"HTTPS_PROXY", "http://ours"}};
  testing::internal::CaptureStderr();
  const Ran ran = run(both);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("--env HTTPS_PROXY is replaced"));
  EXPECT_EQ(ran.out, "app.internal,localhost app.internal,localhost http://ours\n");
}

TEST_F(LikeTheHost, ListsOnlyItsOwnDevicesAndNoServicesState) {
  EXPECT_EQ(shell("ls /sys/class/net /sys/class/power_supply | xargs").out,
            "/sys/class/net: lo /sys/class/power_supply:\n");
  EXPECT_THAT(shell("ls /var/lib").out, testing::AllOf(HasSubstr("dbus"), Not(HasSubstr("systemd"))));
}

TEST_F(LikeTheHost, ShowsItsLimits) {
  options.policy.limits.memory_bytes = 256 << 20;
  options.policy.limits.cpus = 1;
  EXPECT_EQ(shell("nproc; getconf _NPROCESSORS_ONLN; awk '/MemTotal/ {print $2}' /proc/meminfo").out,
            "1\n1\n262144\n");
  EXPECT_EQ(shell("cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes").out,
            "268435456\n");
  EXPECT_EQ(shell("find /sys/fs/cgroup -mindepth 2 -type d -o -type f -writable").out, "");
}

TEST_F(LikeTheHost, DoesNotCountMemoryThatIsOnlyReserved) {
  options.policy.limits.memory_bytes = 96 << 20;
  const Ran ran = python("import mmap; mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)");
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(LikeTheHost, FindsTheUsersGemsWithoutTheirToken) {
  put(home / ".gem/ruby/3.9.0/specifications/a.gemspec", "gem\n");
  put(home / ".gem/credentials", "canary");
  EXPECT_EQ(shell("cat ${GEM_PATH%%:*}/specifications/*; cat " + (home / ".gem/credentials").string()).out,
            "gem\n");
}

TEST_F(LikeTheHost, LinksAMountedCacheBeneathItsHomeAndLeavesNoTraceThere) {
  put(home / ".cache/browsers/one", "browser\n");
  options.policy.mounts_ro = {home / ".cache/browsers"};
  zones::Step setup = step("cat ~/.cache/browsers/one");
  setup.zone = policy::Zone::setup;
  setup.home = temp.path() / "kept";
  std::filesystem::create_directory(setup.home);
  give_to_zones(setup.home);
  EXPECT_EQ(run(setup).out, "browser\n");
  EXPECT_TRUE(std::filesystem::is_empty(setup.home));
}

TEST_F(LikeTheHost, ShowsWorkAtItsOwnPathWithTheSameProtection) {
  put(work / "kept", "kept\n");
  options.hidden = {work};
  options.work_path = work;
  zones::Step own = step("pwd; touch new && ls /work; echo lost >kept; cat kept");
  own.work_path = work;
  own.read_only = {"kept"};
  EXPECT_EQ(run(own).out, work.string() + "\nkept\nnew\nkept\n");
}

TEST_F(LikeTheHost, WritesInAFolderWhoseFilesHaveSeveralOwners) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can make such files";
  const base::Path shared = temp.path() / "shared";
  ASSERT_EQ(::chown(put(shared / "ours", "").c_str(), 4242, 0), 0);
  std::filesystem::permissions(shared / "ours", std::filesystem::perms(0664));
  ASSERT_EQ(::chown(put(shared / "theirs", "").c_str(), 4242, 4242), 0);
  zones::Step edit = step("echo x >ours && echo wrote; echo x >theirs || echo refused");
  edit.work = shared;
  EXPECT_EQ(run(edit).out, "wrote\nrefused\n");
}

}  // namespace
}  // namespace bulkhead::test
