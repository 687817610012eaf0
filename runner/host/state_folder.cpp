#include "runner/host/state_folder.h"

#include <sys/statvfs.h>

#include "policy/halt.h"
#include "runner/record/store.h"

namespace bulkhead::runner::host {

void require_executable_state_folder() {
  struct statvfs mount{};
  // Before the first run the folder does not exist yet, and will be made on its nearest parent's mount.
  base::Path folder = runs_dir();
  while (::statvfs(folder.c_str(), &mount) != 0 && folder.has_relative_path()) folder = folder.parent_path();
  if ((mount.f_flag & ST_NOEXEC) == 0) return;
  throw policy::Halt(
      policy::HaltReason::workspace_invalid,
      "the state folder " + state_dir().string() +
          " is mounted noexec, so no script or built program of the repository could run; set "
          "BULKHEAD_STATE_DIR to a folder on another file system, or mount this one with exec");
}

}  // namespace bulkhead::runner::host
