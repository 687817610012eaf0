// The entry point of every test program. Tests run in a network namespace that has loopback alone, with
// none of the caller's variables, so that no test can reach another host or use a real key.

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <csignal>

#include <gtest/gtest.h>

#include "base/files.h"
#include "base/system.h"

namespace bulkhead::test {
namespace {

void leave_the_network() {
  const std::string uid = std::to_string(::getuid());
  const std::string gid = std::to_string(::getgid());
  const bool ordinary = ::getuid() != 0;
  base::checked("unshare", [&] { return ::unshare(CLONE_NEWNET | (ordinary ? CLONE_NEWUSER : 0)); });
  if (ordinary) {
    base::write_file("/proc/self/setgroups", "deny");
    base::write_file("/proc/self/uid_map", uid + " " + uid + " 1");
    base::write_file("/proc/self/gid_map", gid + " " + gid + " 1");
  }
  const base::Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  base::checked("bring loopback up", [&] { return ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback); });
}

void clean_the_environment() {
  for (const auto& [name, value] : base::own_environment()) {
    if (!name.starts_with("BULKHEAD_TEST_") && name != "BULKHEAD_CORPUS") ::unsetenv(name.c_str());
  }
  ::setenv("PATH", "/usr/bin:/bin", 1);
  ::setenv("HOME", "/nonexistent", 1);
  ::setenv("LANG", "C.UTF-8", 1);
}

}  // namespace
}  // namespace bulkhead::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  bulkhead::test::leave_the_network();
  bulkhead::test::clean_the_environment();
  std::signal(SIGPIPE, SIG_IGN);
  return RUN_ALL_TESTS();
}
