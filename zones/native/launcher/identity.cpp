#include "zones/native/launcher/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "base/text.h"
#include "zones/kernel/privileges.h"
#include "zones/native/launcher/mounts.h"
#include "zones/view/entry.h"

namespace bulkhead::zones {
namespace {

bool sysctl_is(const std::string& name, std::string_view value) {
  return base::trim(base::read_file_if_present("/proc/sys/" + name).value_or("")) == value;
}

std::string user_namespace_remedy() {
  if (sysctl_is("user/max_user_namespaces", "0")) {
    return "have root run `sysctl -w user.max_user_namespaces=15000`";
  }
  if (sysctl_is("kernel/unprivileged_userns_clone", "0")) {
    return "have root run `sysctl -w kernel.unprivileged_userns_clone=1`";
  }
  if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor restricts them, as on Ubuntu 24.04, so give bulkhead its profile: sudo " +
           base::shell_quote(std::filesystem::read_symlink("/proc/self/exe")
                                 .replace_filename("bulkhead-apparmor")
                                 .string()) +
           " load";
  }
  return "check the sysctl user.max_user_namespaces; in a container, start that with "
         "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
         "--security-opt systempaths=unconfined`";
}

struct IdMaps {
  std::string users;
  std::string groups;
};

IdMaps zone_user_as(base::Owner outside) {
  const auto line = [](unsigned from, unsigned to) {
    return std::to_string(from) + " " + std::to_string(to) + " 1";
  };
  return {line(kZoneUser.uid, outside.uid), line(kZoneUser.gid, outside.gid)};
}

void write_id_maps(const base::Path& process, const IdMaps& maps) {
  base::write_file(process / "setgroups", "deny");
  base::write_file(process / "uid_map", maps.users);
  base::write_file(process / "gid_map", maps.groups);
}

// A namespace needs a process to be made with. One that has exited, and is not yet reaped, will do.
base::Fd make_user_namespace(const IdMaps& maps) {
  alignas(16) std::array<char, 16384> stack;
  const pid_t holder = base::checked("clone", [&] {
    return ::clone([](void*) { return 0; }, stack.data() + stack.size(),
                   CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, nullptr);
  });
  const base::Path process = "/proc/" + std::to_string(holder);
  write_id_maps(process, maps);
  base::Fd made = base::open_file(process / "ns/user", O_RDONLY);
  base::checked("waitpid", [&] { return ::waitpid(holder, nullptr, 0); });
  return made;
}

void enter_own_user_namespace() {
  const base::Owner outside{::geteuid(), ::getegid()};
  base::checked("unshare", [] { return ::unshare(CLONE_NEWUSER); });
  write_id_maps("/proc/self", zone_user_as(outside));
  // AppArmor lets the namespace be made, and then denies its capabilities. This is their first use.
  base::checked("unshare", [] { return ::unshare(CLONE_NEWNS); });
}

auto with_remedy(const auto& make) {
  try {
    return make();
  } catch (const std::system_error& error) {
    throw std::runtime_error("this host does not allow user namespaces (" + std::string(error.what()) +
                             "): " + user_namespace_remedy());
  }
}

}  // namespace

Identity::Identity(std::optional<base::Owner> stand_in) : stand_in_(stand_in) {
  if (!stand_in_) with_remedy(enter_own_user_namespace);
}

base::Fd Identity::make_zone_namespace() const {
  return with_remedy([&] { return make_user_namespace(zone_user_as(stand_in_.value())); });
}

void Identity::prepare_to_assume(base::Fd made) {
  if (stand_in_ && !zone_namespace_) zone_namespace_ = made ? std::move(made) : make_zone_namespace();
}

base::Owner Identity::file_owner() const {
  return stand_in_.value_or(kZoneUser);
}

bool Identity::lend(int tree) {
  const struct stat top = status_of(tree);
  if (!stand_in_ || top.st_uid == stand_in_->uid) return true;
  return map_owners(tree, mapping_from({top.st_uid, top.st_gid}));
}

void Identity::prepare_to_lend() {
  if (stand_in_) mapping_from({::geteuid(), ::getegid()});
}

int Identity::mapping_from(base::Owner owner) {
  base::Fd& mapping = mappings_[{owner.uid, owner.gid}];
  if (mapping) return mapping.get();
  mapping = make_user_namespace({id_map_lending("/proc/self/uid_map", owner.uid, stand_in_->uid),
                                 id_map_lending("/proc/self/gid_map", owner.gid, stand_in_->gid)});
  return mapping.get();
}

void Identity::assume() {
  if (!stand_in_) return;
  base::checked("drop groups", [] { return ::setgroups(0, nullptr); });
  base::checked("enter the user namespace", [&] { return ::setns(zone_namespace_.get(), CLONE_NEWUSER); });
  become(kZoneUser);
  zone_namespace_.reset();
  mappings_.clear();
}

}  // namespace bulkhead::zones
