#include "zones/confine.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "tests/zones/fixture.h"
#include "zones/kernel/landlock.h"

namespace bulkhead::test {
namespace {

class ConfinedService : public ZoneTest {
 protected:
  ConfinedService() { ::chmod(temp.path().c_str(), 0755); }

  // The errno with which the call fails in a confined process, or zero.
  int error_of(const std::function<long()>& call) const {
    const pid_t child = ::fork();
    if (child == 0) {
      zones::confine_service({allowed.parent_path(), "/missing"});
      ::_exit(call() < 0 ? errno : 0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  base::Path allowed = put(temp.path() / "allowed/file", "", 0666);
  base::Path other = put(temp.path() / "other", "");
};

TEST_F(ConfinedService, KeepsThreadsSocketsAndItsDescriptors) {
  const base::Fd log = base::open_file(other, O_WRONLY);
  EXPECT_EQ(error_of([&] { return ::write(log.get(), "x", 1); }), 0);
  EXPECT_EQ(error_of([] { return ::socket(AF_INET, SOCK_STREAM, 0); }), 0);
  EXPECT_EQ(error_of([] {
              long result = -1;
              std::thread([&] { result = 0; }).join();
              return result;
            }),
            0);
}

TEST_F(ConfinedService, ReadsOnlyWhatItWasGiven) {
  EXPECT_EQ(error_of([&] { return ::open(allowed.c_str(), O_RDONLY); }), 0);
  EXPECT_EQ(error_of([&] { return ::open(allowed.c_str(), O_WRONLY); }), EACCES);
  EXPECT_EQ(error_of([&] { return ::unlink(allowed.c_str()); }), ENOSYS);
  if (zones::Landlock::abi() > 0) {
    EXPECT_EQ(error_of([&] { return ::open(other.c_str(), O_RDONLY); }), EACCES);
  }
}

TEST_F(ConfinedService, LosesRootProgramsAndOtherProcesses) {
  const pid_t parent = ::getpid();
  EXPECT_EQ(error_of([] { return ::geteuid() == 0 ? -1 : 0; }), 0);
  EXPECT_EQ(error_of([] { return ::execl("/bin/true", "true", nullptr); }), ENOSYS);
  EXPECT_EQ(error_of([] { return ::fork(); }), ENOSYS);
  EXPECT_EQ(error_of([&] { return ::kill(parent, 0); }), ENOSYS);
  EXPECT_EQ(error_of([] { return ::socket(AF_UNIX, SOCK_STREAM, 0); }), ENOSYS);
}

}  // namespace
}  // namespace bulkhead::test
