#include "zones/native/launcher/root.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include <stdexcept>
#include <system_error>

#include "base/system.h"
#include "base/text.h"
#include "zones/kernel/landlock.h"
#include "zones/native/launcher/mounts.h"

namespace bulkhead::zones {
namespace {

// The folder that an entry goes in. Neighbours come in a row, so it is looked up once for them all.
class ParentFolder {
 public:
  explicit ParentFolder(int root) : root_(root) {}

  int of(std::string_view path) {
    const std::string_view wanted = path.substr(0, path.rfind('/'));
    if (!folder_ || wanted != path_) folder_ = make_folder(root_, wanted);
    path_ = wanted;
    return folder_.get();
  }

 private:
  int root_;
  std::string path_;
  base::Fd folder_;
};

std::string_view last_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

[[noreturn]] void refuse_to_show(const Entry& entry, const std::string& cause) {
  throw std::runtime_error("can't keep the sockets in " + entry.path + " from the zones (" + cause + "); " +
                           (entry.kind == Entry::Kind::toolchain ? "take it off PATH, and " : "") +
                           "give --mount-ro the files, or folders with no other mount beneath them");
}

// Seen through an overlay, a socket or FIFO is another inode, with nobody at its other end. A read-only
// mount alone would let a zone connect to it.
void cut_off_sockets(int root, int tree, const Entry& entry) {
  // A read-only overlay takes at least two layers, and /work is still an empty folder.
  const base::Fd empty = find_place(root, kWorkDir);
  try {
    const std::string layers = base::name_of(tree) + ":" + base::name_of(empty.get());
    attach(new_tree("overlay", kReadOnly, {{"lowerdir", layers}}).get(), tree);
  } catch (const std::system_error& error) {
    if (Landlock::guards_sockets()) return;
    refuse_to_show(entry, error.what());
  }
}

bool holds_other_mounts(const std::string& path) {
  return base::read_file("/proc/self/mountinfo").find(" " + path + "/") != std::string::npos;
}

// A small file costs less to copy once than its mount would cost every zone. False for anything else.
bool copy_system_file(int parent, const Entry& entry) {
  constexpr off_t kLargestCopy = 16 << 10;
  struct stat info{};
  if (entry.kind != Entry::Kind::system || !entry.path.starts_with("/etc/") ||
      ::stat(entry.path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
      (info.st_mode & (S_IROTH | S_IXOTH)) != S_IROTH || info.st_size > kLargestCopy) {
    return false;
  }
  add_file(parent, last_name(entry.path), base::read_file(entry.path));
  return true;
}

void show_host_path(int root, int parent, const Entry& entry, Identity& identity) {
  if (copy_system_file(parent, entry)) return;
  const base::Fd tree = copy_tree(AT_FDCWD, entry.path, kReadOnly);
  const mode_t mode = status_of(tree.get()).st_mode;
  const bool is_private = entry.kind != Entry::Kind::system && (mode & S_IROTH) == 0;
  if (is_private && !identity.lend(tree.get())) {
    throw std::runtime_error("zones can't read " + entry.path + "; run `chmod -R o+rX` on it");
  }
  // A toolchain, such as a database's prefix in /opt, can hold sockets too. It is spared the cost of an
  // overlay only where Landlock guards them.
  const bool unguarded_toolchain = entry.kind == Entry::Kind::toolchain && !Landlock::guards_sockets();
  const bool wants_overlay = S_ISDIR(mode) && (entry.kind == Entry::Kind::granted || unguarded_toolchain);
  // An overlay would silently leave out whatever is mounted beneath the folder.
  const bool has_mounts = wants_overlay && holds_other_mounts(entry.path);
  if (has_mounts && !Landlock::guards_sockets()) refuse_to_show(entry, "it has other mounts beneath it");
  attach_beneath(tree.get(), parent, last_name(entry.path), mode);
  if (wants_overlay && !has_mounts) cut_off_sockets(root, tree.get(), entry);
}

// A mount of a file with this text. The file itself lies in /run, where each zone's own /run hides it.
base::Fd file_holding(int root, const std::string& text) {
  if (text.empty()) return copy_tree(AT_FDCWD, "/dev/null", kDevice);
  const base::Fd file = add_file(root, "/run/" + base::to_hex(base::random_bytes(8)), text);
  return copy_tree(file.get(), "", kReadOnly);
}

void mask(int root, const Entry& entry) {
  const base::Fd place = find_place(root, entry.path);
  if (!place) {
    if (errno == ENOENT) return;
    base::throw_errno("hide " + entry.path);
  }
  const base::Fd cover =
      S_ISDIR(status_of(place.get()).st_mode) ? new_tree("tmpfs", kReadOnly) : file_holding(root, entry.text);
  attach(cover.get(), place.get());
}

void add_entry(int root, ParentFolder& parent, const Entry& entry, Identity& identity) {
  const std::string_view name = last_name(entry.path);
  if (entry.from_host()) {
    show_host_path(root, parent.of(entry.path), entry, identity);
  } else if (entry.kind == Entry::Kind::link) {
    add_link(parent.of(entry.path), name, entry.text);
  } else if (entry.kind == Entry::Kind::file) {
    add_file(parent.of(entry.path), name, entry.text);
  } else if (entry.kind == Entry::Kind::folder) {
    add_folder(parent.of(entry.path), name);
  } else if (entry.kind == Entry::Kind::cgroup) {
    attach_beneath(copy_tree(AT_FDCWD, entry.text, kReadOnly).get(), parent.of(entry.path), name, S_IFDIR);
  } else if (entry.kind == Entry::Kind::proc) {
    add_file(root, place_of_proc_text(entry), entry.text);
  } else {
    mask(root, entry);
    parent = ParentFolder(root);  // which may be covered now
  }
}

void add_devices(int root) {
  const base::Fd folder = make_folder(root, "/dev");
  for (const char* device :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    attach_beneath(copy_tree(AT_FDCWD, device, kDevice).get(), folder.get(), last_name(device), S_IFCHR);
  }
  add_folder(folder.get(), "pts");
}

void switch_to(int root) {
  mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
  base::checked("make the root read-only",
                [&] { return ::mount_setattr(root, "", AT_EMPTY_PATH, &read_only, sizeof read_only); });
  base::checked("enter the root", [&] { return ::fchdir(root); });
  // With "." as both arguments, the old root ends up stacked on the new one, and the unmount takes it off.
  base::checked("pivot_root", [] { return ::syscall(SYS_pivot_root, ".", "."); });
  base::checked("detach the host's mounts", [] { return ::umount2(".", MNT_DETACH); });
  base::checked("enter the root", [] { return ::chdir("/"); });
}

}  // namespace

std::string place_of_proc_text(const Entry& entry) {
  return "/run" + entry.path;
}

NewRoot::NewRoot() : host_(base::open_file("/proc/self/ns/mnt", O_RDONLY)) {
  base::checked("create a mount namespace (in a container, run bulkhead as an ordinary user)",
                [] { return ::unshare(CLONE_NEWNS); });
  base::checked("make mounts private",
                [] { return ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr); });

  // Paths lead to the host's files until switch_to, and nothing is shown from /dev/pts. Mounting over "/"
  // hides nothing either, but the kernel then takes this process for a chrooted one, which can't lend a
  // folder.
  root_ = new_tree("tmpfs", kWritable, {{"mode", "755"}});
  attach(root_.get(), ::access("/dev/pts", F_OK) == 0 ? "/dev/pts" : "/");
  for (const auto folder : kScratchDirs) add_folder(root_.get(), folder);
  add_devices(root_.get());
  // The kernel mounts a new procfs only where a whole one is already present. Each zone's own covers this.
  attach_beneath(copy_tree(AT_FDCWD, "/proc", kWritable).get(), root_.get(), "/proc", S_IFDIR);
}

void NewRoot::add(const std::vector<Entry>& entries, Identity& identity) const {
  ParentFolder parent(root_.get());
  for (const auto& entry : entries) add_entry(root_.get(), parent, entry, identity);
}

base::Fd NewRoot::enter() && {
  const base::Fd root = std::move(root_);
  switch_to(root.get());
  return std::move(host_);
}

}  // namespace bulkhead::zones
