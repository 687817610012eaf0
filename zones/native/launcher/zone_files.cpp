#include "zones/native/launcher/zone_files.h"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "zones/apart/crossing.h"
#include "zones/apart/stubs.h"
#include "zones/native/launcher/mounts.h"
#include "zones/native/launcher/root.h"

namespace bulkhead::zones {
namespace {

base::Fd mount_proc() {
  try {
    base::Fd proc = new_tree("proc", kWritable | MOUNT_ATTR_NOEXEC);
    attach(proc.get(), "/proc");
    return proc;
  } catch (const std::system_error& error) {
    throw std::runtime_error("a zone can't have a /proc of its own (" + std::string(error.what()) +
                             "), as happens when a container masks parts of it: start the container with "
                             "`--security-opt systempaths=unconfined` (podman: `unmask=ALL`)");
  }
}

bool in_scratch(const Entry& entry) {
  return std::ranges::any_of(kScratchDirs, [&](auto folder) { return within(entry.path, folder); });
}

void protect(int work, const std::string& path) {
  const base::Fd place = find_place(work, path);
  if (place) {
    attach(copy_tree(place.get(), "", kReadOnly).get(), place.get());
  } else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENAMETOOLONG) {
    base::throw_errno("make " + path + " read-only");
  }
}

}  // namespace

ZoneFiles::ZoneFiles(const RootPlan& plan, Identity& identity)
    : identity_(identity),
      root_(base::open_file("/", O_PATH)),
      proc_(mount_proc()),
      own_namespace_(base::open_file("/proc/self/ns/mnt", O_RDONLY)) {
  // Keyrings belong to no namespace, so /proc/keys would list those of the user who started bulkhead.
  if (const base::Fd keys = find_place(proc_.get(), "keys")) {
    attach(copy_tree(AT_FDCWD, "/dev/null", kDevice).get(), keys.get());
  }
  for (const Entry& entry : plan.entries) {
    if (entry.kind == Entry::Kind::proc)
      attach(copy_tree(AT_FDCWD, place_of_proc_text(entry), kReadOnly).get(), entry.path);
  }
  const base::Fd ptys =
      new_tree("devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC, {{"ptmxmode", "666"}, {"max", "256"}});
  attach(ptys.get(), "/dev/pts");
  mount_scratch(plan);
}

// One tmpfs holds every scratch folder, so that one limit bounds them all.
void ZoneFiles::mount_scratch(const RootPlan& plan) {
  // What the prepared root shows beneath those folders is about to be covered, and has to be put back.
  std::vector<std::pair<const Entry*, base::Fd>> covered;
  for (const auto& entry : plan.entries) {
    if (!(entry.from_host() || entry.kind == Entry::Kind::link) || !in_scratch(entry)) continue;
    covered.emplace_back(&entry, entry.from_host() ? copy_tree(AT_FDCWD, entry.path, 0) : base::Fd());
  }

  const std::string inodes = std::to_string(std::max<std::uint64_t>(plan.scratch_bytes / 4096, 1024));
  scratch_ = new_tree("tmpfs", kWritable,
                      {{"size", std::to_string(plan.scratch_bytes)}, {"nr_inodes", inodes}, {"mode", "700"}});
  // Only an attached mount can be copied from. The last turn of the loop covers this one up again.
  attach(scratch_.get(), kScratchDirs.back());
  for (const auto folder : kScratchDirs) {
    std::string name(folder);
    std::ranges::replace(name, '/', '_');
    make_own_folder(name, folder.ends_with("/tmp") || folder == "/dev/shm" ? 01777 : 0755);
    attach(copy_tree(scratch_.get(), name, 0).get(), folder);
  }
  make_own_folder("_run/lock", 0755);
  make_own_folder("_run/postgresql", 0755);

  for (const auto& [entry, tree] : covered) {
    if (tree) {
      attach_beneath(tree.get(), root_.get(), entry->path);
    } else {
      add_link(root_.get(), entry->path, entry->text);
    }
  }
}

void ZoneFiles::make_own_folder(const std::string& name, mode_t mode) const {
  const base::Owner owner = identity_.file_owner();
  const std::string what = "create a scratch folder";
  base::checked(what, [&] { return ::mkdirat(scratch_.get(), name.c_str(), mode); });
  base::checked(what, [&] { return ::fchownat(scratch_.get(), name.c_str(), owner.uid, owner.gid, 0); });
}

void ZoneFiles::mount_step(const StepPlan& step, int host_namespace) {
  const HostTrees trees = fetch(step, host_namespace);
  // Before any folder of the step's is there, so that every link on the way is the system's own.
  for (std::size_t index = 0; index < step.covers.size(); ++index) {
    const base::Fd place(::open(step.covers[index].inside.c_str(), O_PATH | O_CLOEXEC));
    if (place) attach(trees.covers[index].get(), place.get());
  }
  if (trees.work) {
    attach(trees.work.get(), kWorkDir);
    for (const auto& path : step.read_only) protect(trees.work.get(), path);
    if (!step.work_path.empty())
      attach_beneath(copy_tree(trees.work.get(), "", 0).get(), root_.get(), step.work_path, S_IFDIR);
  }
  if (trees.home && step.keep_home) attach(trees.home.get(), kHomeDir);
  if (trees.home && !step.keep_home) mount_disposable_home(trees.home.get());
  for (std::size_t index = 0; index < step.mounts.size(); ++index) {
    attach_beneath(trees.support[index].get(), root_.get(), step.mounts[index].inside);
  }
  base::write_file("/run/resolv.conf", step.egress ? kOwnResolver : kNoResolver, 0644);
  own_namespace_.reset();
}

std::vector<base::Fd> ZoneFiles::share(const StepPlan& step) {
  std::vector<base::Fd> trees;
  // What is mounted beneath these is a read-only toolchain, and may be the agent itself.
  for (const auto& folder : step.shared)
    forbid_execution(trees.emplace_back(copy_tree(AT_FDCWD, folder, 0)).get());
  return trees;
}

void ZoneFiles::mount_for_agent(const StepPlan& step, const std::vector<base::Fd>& shared) const {
  for (const std::string& program : programs_to_cover(value_in(step.env, "PATH"))) {
    if (within(program, kWorkDir)) continue;
    attach_beneath(copy_tree(AT_FDCWD, program, 0).get(), root_.get(), std::string(kCoveredFolder) + program);
    attach(copy_tree(AT_FDCWD, std::string(kStub), 0).get(), program);
  }
  for (std::size_t index = 0; index < shared.size(); ++index) attach(shared[index].get(), step.shared[index]);
}

// Only mounts of the current namespace can be copied, but the copies can be attached in any.
ZoneFiles::HostTrees ZoneFiles::fetch(const StepPlan& step, int host_namespace) {
  HostTrees trees;
  writes_as_operator_ = step.borrowed_work;
  if (step.work.empty() && step.home.empty() && step.mounts.empty() && step.covers.empty()) return trees;
  base::checked("visit the host's mounts", [&] { return ::setns(host_namespace, CLONE_NEWNS); });
  const std::uint64_t no_execution = step.role == StepPlan::Role::agent ? MOUNT_ATTR_NOEXEC : 0;
  if (!step.work.empty()) trees.work = copy_tree(AT_FDCWD, step.work, kWritable | no_execution);
  if (!step.home.empty()) trees.home = copy_tree(AT_FDCWD, step.home, kWritable);
  for (const auto& mount : step.mounts) trees.support.push_back(copy_tree(AT_FDCWD, mount.host, kReadOnly));
  for (const auto& cover : step.covers) trees.covers.push_back(copy_tree(AT_FDCWD, cover.host, kReadOnly));
  base::checked("return to the zone's mounts", [&] { return ::setns(own_namespace_.get(), CLONE_NEWNS); });

  if (trees.work) make_writable(trees.work.get(), step.work);
  if (trees.home) make_writable(trees.home.get(), step.home);
  // Where this fails, the zone still reads whatever all users may.
  for (const auto& tree : trees.support) identity_.lend(tree.get());
  return trees;
}

void ZoneFiles::make_writable(int tree, const std::string& path) {
  if (!identity_.started_by_root() || status_of(tree).st_uid == identity_.file_owner().uid) return;
  writes_as_operator_ = true;
  if (identity_.lend(tree)) return;
  throw std::runtime_error("zones that root starts can write in " + path +
                           " only through an idmapped mount, which its file system lacks; run bulkhead as "
                           "an ordinary user, or use a folder on ext4, XFS or Btrfs");
}

void ZoneFiles::mount_disposable_home(int content) const {
  attach(content, kHomeDir);
  make_own_folder("changes", 0755);
  make_own_folder("staging", 0755);
  const std::string scratch = base::name_of(scratch_.get());
  // Only root may have the overlay record renamed folders; for others, rename fails with EXDEV.
  const bool root = identity_.started_by_root();
  const base::Fd overlay = new_tree("overlay", kWritable,
                                    {{"lowerdir", std::string(kHomeDir)},
                                     {"upperdir", scratch + "/changes"},
                                     {"workdir", scratch + "/staging"},
                                     {root ? "redirect_dir" : "userxattr", root ? "on" : ""}});
  attach(overlay.get(), kHomeDir);
}

}  // namespace bulkhead::zones
