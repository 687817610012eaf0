#include "runner/cli/surroundings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "runner/cli/invocation.h"

namespace bulkhead::runner {
namespace {

// A standard stream that was closed must not come to mean one of bulkhead's own descriptors.
void fill_closed_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) == -1) base::open_file("/dev/null", O_RDWR).release();
  }
}

// Other ignored signals stay ignored, as nohup intends.
void reset_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  // While SIGCHLD is ignored, the kernel discards each child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

// The standard library takes the first of these that is set, and throws if it names no folder.
void settle_temporary_folder() {
  for (const char* name : {"TMPDIR", "TMP", "TEMP", "TEMPDIR"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    // Absolute, since git and the helpers start in other folders.
    std::error_code unusable;
    const base::Path folder = std::filesystem::absolute(value, unusable);
    if (is_directory(folder, unusable) && ::access(folder.c_str(), W_OK | X_OK) == 0) {
      ::setenv(name, folder.c_str(), 1);
      return;
    }
    if (*value != '\0') {
      tell(std::string("warning: ") + name + "=" + value +
           " is ignored; name a folder that you can write in");
    }
    ::unsetenv(name);
  }
}

}  // namespace

void normalise_surroundings() {
  fill_closed_streams();
  reset_signals();
  // What the umask denies to the group and to others stands.
  ::umask(::umask(0) & ~S_IRWXU);
  settle_temporary_folder();
}

}  // namespace bulkhead::runner
