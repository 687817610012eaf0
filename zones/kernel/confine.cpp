#include "zones/confine.h"

#include <grp.h>

#include "zones/kernel/landlock.h"
#include "zones/kernel/privileges.h"

namespace bulkhead::zones {

std::vector<Layer> confine_service(const std::vector<base::Path>& readable) {
  const Layer landlock_layer = Landlock::layer();
  Landlock landlock;
  for (const auto& path : readable) landlock.allow(path, Landlock::Access::read);

  if (auto user = stand_in_for_root()) {
    // Not the zones' own id, so that the two have no rights over each other.
    --user->uid;
    --user->gid;
    base::checked("drop groups", [] { return ::setgroups(0, nullptr); });
    become(*user);
  }
  drop_capabilities();
  base::make_undumpable();
  landlock.enforce();
  load_filter(filters::writing_opens);
  load_filter(filters::service_syscalls);

  return {{"privileges", true, "uid " + std::to_string(::geteuid()) + ", no capabilities, no new privileges"},
          {"seccomp", true, "allowlist without exec, new processes or opening files for writing"},
          landlock_layer};
}

}  // namespace bulkhead::zones
