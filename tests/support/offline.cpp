// The entry point of every test program. Tests run in a network namespace that has loopback alone, with
// none of the caller's variables, so that no test can reach another host or use a real key.

#include <fcntl.h>
#include <grp.h>
#include <net/if.h>
#include <pwd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <stdexcept>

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

// Rootless podman can't map a user's subordinate ids inside the user namespace that such a user needs to
// leave the network. So root leaves it, and then becomes that user.
void become_the_test_user() {
  const auto name = base::env("BULKHEAD_TEST_USER");
  if (!name) return;
  const passwd* user = ::getpwnam(name->c_str());
  if (user == nullptr) throw std::runtime_error("there is no user " + *name);
  base::checked("setgroups", [] { return ::setgroups(0, nullptr); });
  base::checked("setgid", [&] { return ::setgid(user->pw_gid); });
  base::checked("setuid", [&] { return ::setuid(user->pw_uid); });
  base::checked("own /proc/self again", [] { return ::prctl(PR_SET_DUMPABLE, 1, 0, 0, 0); });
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
  bulkhead::test::become_the_test_user();
  bulkhead::test::clean_the_environment();
  std::signal(SIGPIPE, SIG_IGN);
  return RUN_ALL_TESTS();
}
