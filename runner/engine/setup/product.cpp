#include "runner/engine/setup/product.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <ranges>
#include <thread>

#include "base/crypto.h"
#include "base/interrupts.h"
#include "clone/disk.h"
#include "clone/parallel.h"
#include "runner/engine/setup/survey.h"

namespace bulkhead::runner {
namespace {

// A file system that shares blocks between files can do so only from a block's start.
constexpr std::uint64_t kBlock = 4096;
constexpr std::uint64_t kSmallestShared = 64 << 10;
constexpr std::size_t kPiece = 1 << 20;
constexpr std::size_t kFilesInAJob = 128;
constexpr unsigned kMostCopiers = 8;

// A pack is the files' contents, then the index, then the index's length. For each path, the index has one of
// these, the path, a NUL, a link's target and a NUL.
struct Header {
  enum class Kind : std::uint32_t { removed, folder, file, symbolic_link, hard_link };
  Kind kind = Kind::removed;
  std::uint32_t mode = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};
using Kind = Header::Kind;

struct Item : Header {
  std::string path;
  std::string target;

  std::array<timespec, 2> times() const { return {{{0, UTIME_OMIT}, {seconds, nanoseconds}}}; }
};

class Packer {
 public:
  Packer(int top, const base::Path& pack, std::uint64_t limit, const base::Strings& secrets)
      : top_(top),
        pack_(base::open_file(pack, O_WRONLY | O_CREAT | O_EXCL)),
        limit_(limit),
        secrets_(secrets) {
    for (const std::string& secret : secrets) overlap_ = std::max(overlap_, secret.size());
  }

  void remove(const std::string& path) { list({}, path); }

  // A socket or a FIFO is of no use once its zone is dead.
  void add(const std::string& path, const struct stat& info) {
    Header header{.mode = info.st_mode & ACCESSPERMS,
                  .seconds = info.st_mtim.tv_sec,
                  .nanoseconds = info.st_mtim.tv_nsec};
    std::string target;
    if (S_ISDIR(info.st_mode)) {
      header.kind = Kind::folder;
    } else if (S_ISLNK(info.st_mode)) {
      header.kind = Kind::symbolic_link;
      target = target_of(path);
    } else if (!S_ISREG(info.st_mode)) {
      return;
    } else if (info.st_nlink > 1 && !first_names_.emplace(info.st_ino, path).second) {
      header.kind = Kind::hard_link;
      target = first_names_[info.st_ino];
    } else {
      header.kind = Kind::file;
      header.size = info.st_size;
      header.offset = append_file(path, header.size);
    }
    list(header, path, target);
    packed_.files += header.kind == Kind::folder ? 0 : 1;
  }

  Inventory::Packed finish() {
    refuse_secrets(index_, "a name");
    const std::uint64_t length = index_.size();
    write(index_);
    write({reinterpret_cast<const char*>(&length), sizeof length});
    base::write_all(pack_.get(), pending_);
    base::checked("sync it", [&] { return ::fdatasync(pack_.get()); });
    packed_.index_sha256 = base::sha256_hex(index_);
    return packed_;
  }

 private:
  void list(const Header& header, const std::string& path, const std::string& target = "") {
    index_.append(reinterpret_cast<const char*>(&header), sizeof header);
    index_.append(path + '\0' + target + '\0');
  }

  std::string target_of(const std::string& path) const {
    const base::Fd link = base::open_beneath(top_, path, O_PATH | O_NOFOLLOW);
    std::array<char, PATH_MAX> target;
    const ssize_t size = base::checked(
        "read a link", [&] { return ::readlinkat(link.get(), "", target.data(), target.size()); });
    return {target.data(), static_cast<std::size_t>(size)};
  }

  std::uint64_t append_file(const std::string& path, std::uint64_t size) {
    if (size > limit_ || packed_.bytes + size > limit_) throw std::runtime_error("it is too large");
    if (size >= kSmallestShared) write(std::string((kBlock - (packed_.bytes % kBlock)) % kBlock, '\0'));
    const std::uint64_t offset = packed_.bytes;
    const base::Fd file = base::open_beneath(top_, path, O_RDONLY);
    if (!file) base::throw_errno("read " + path);
    std::string window;
    for (std::uint64_t left = size; left > 0;) {
      window.erase(0, window.size() - std::min(window.size(), overlap_));
      const std::size_t kept = window.size();
      const std::size_t wanted = std::min<std::uint64_t>(left, kPiece);
      window.resize(kept + wanted);
      const ssize_t got =
          base::checked("read " + path, [&] { return ::read(file.get(), &window[kept], wanted); });
      if (got == 0) throw std::runtime_error(path + " changed while it was read");
      window.resize(kept + got);
      refuse_secrets(window, path);
      write(std::string_view(window).substr(kept));
      left -= got;
    }
    return offset;
  }

  void refuse_secrets(std::string_view bytes, const std::string& where) const {
    for (const std::string& secret : secrets_) {
      if (::memmem(bytes.data(), bytes.size(), secret.data(), secret.size()) != nullptr)
        throw std::runtime_error(where + " holds what --env or --mount-ro gave it, which may be a secret");
    }
  }

  void write(std::string_view bytes) {
    packed_.bytes += bytes.size();
    if (pending_.append(bytes).size() < kPiece) return;
    base::write_all(pack_.get(), pending_);
    pending_.clear();
    if (base::interrupt_fd() >= 0 && base::readable(base::interrupt_fd()))
      throw std::runtime_error("the run was interrupted");
  }

  int top_;
  base::Fd pack_;
  std::uint64_t limit_;
  const base::Strings& secrets_;
  std::size_t overlap_ = 0;  // so that a secret is found across two pieces
  std::map<ino_t, std::string> first_names_;
  std::string index_;
  std::string pending_;
  Inventory::Packed packed_;
};

std::vector<Item> items_in(std::string_view index) {
  const auto take_text = [&] {
    std::string text(index.substr(0, index.find('\0')));
    index.remove_prefix(text.size() + 1);
    return text;
  };
  std::vector<Item> items;
  while (!index.empty()) {
    Header header;
    std::memcpy(&header, index.data(), sizeof header);
    index.remove_prefix(sizeof header);
    Item& item = items.emplace_back(Item{header});
    item.path = take_text();
    item.target = take_text();
  }
  return items;
}

// Keeps the folder of the last path open, since the next is most often in it too.
class Unpacker {
 public:
  Unpacker(int top, std::optional<base::Owner> owner) : top_(top), owner_(owner) {}

  void remove(const Item& item) { base::remove_tree_at(folder_of(item.path), name_); }

  // Its own mode comes last, as that may forbid filling it.
  void make_folder(const Item& item) {
    const int dir = folder_of(item.path);
    require(::mkdirat(dir, name_.c_str(), S_IRWXU), item);
    hand_over(dir, item);
  }

  void finish_folder(const Item& item) const {
    const base::Fd dir = base::open_beneath(top_, item.path, O_RDONLY | O_DIRECTORY);
    require(::futimens(dir.get(), item.times().data()), item);
    require(::fchmod(dir.get(), item.mode), item);
  }

  void make_file(const Item& item, int pack) {
    const int dir = folder_of(item.path);
    const base::Fd file(::openat(dir, name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    require(file.get(), item);
    auto offset = static_cast<off_t>(item.offset);
    for (std::uint64_t left = item.size; left > 0;) {
      // The first shares blocks where it can, but not every file system has it.
      ssize_t copied = ::copy_file_range(pack, &offset, file.get(), nullptr, left, 0);
      if (copied < 0) copied = ::sendfile(file.get(), pack, &offset, left);
      require(copied > 0 ? 0 : -1, item);
      left -= copied;
    }
    if (owner_) require(::fchown(file.get(), owner_->uid, owner_->gid), item);
    require(::fchmod(file.get(), item.mode), item);
    require(::futimens(file.get(), item.times().data()), item);
  }

  void make_link(const Item& item) {
    const int dir = folder_of(item.path);
    // A hard link's target is a file that was made here, in folders that were.
    if (item.kind == Kind::hard_link)
      return require(::linkat(top_, item.target.c_str(), dir, name_.c_str(), 0), item);
    require(::symlinkat(item.target.c_str(), dir, name_.c_str()), item);
    hand_over(dir, item);
    require(::utimensat(dir, name_.c_str(), item.times().data(), AT_SYMLINK_NOFOLLOW), item);
  }

 private:
  int folder_of(const std::string& path) {
    const std::size_t start = path.rfind('/') + 1;
    name_ = path.substr(start);
    if (!dir_ || folder_ != std::string_view(path).substr(0, start)) {
      folder_ = path.substr(0, start);
      dir_ = base::open_beneath(top_, folder_ + ".", O_RDONLY | O_DIRECTORY);
      if (!dir_) base::throw_errno("restore " + path);
    }
    return dir_.get();
  }

  void hand_over(int dir, const Item& item) const {
    if (owner_) require(::fchownat(dir, name_.c_str(), owner_->uid, owner_->gid, AT_SYMLINK_NOFOLLOW), item);
  }

  static void require(int result, const Item& item) {
    if (result < 0) base::throw_errno("restore " + item.path);
  }

  int top_;
  std::optional<base::Owner> owner_;
  std::string folder_;
  std::string name_;
  base::Fd dir_;
};

std::string parent_of(const std::string& path) {
  return base::Path(path).parent_path();
}

}  // namespace

Inventory::Inventory(base::Path folder) : folder_(std::move(folder)) {
  survey(base::open_file(folder_, O_PATH | O_DIRECTORY).get(),
         [&](const std::string& path, const auto& info) {
           stamps_[path] = {info.st_ino, clone::nanoseconds(info.st_ctim), S_ISDIR(info.st_mode)};
           return true;
         });
}

base::Strings Inventory::folders_in(const std::string& top) const {
  base::Strings folders{""};
  for (const auto& [path, stamp] : stamps_) {
    if (stamp.is_folder && path.starts_with(top + "/")) folders.push_back(path.substr(top.size() + 1) + "/");
  }
  return folders;
}

Inventory::Packed Inventory::pack_changes(const base::Path& pack, std::uint64_t limit,
                                          const base::Strings& secrets) const {
  const base::Fd top = base::open_file(folder_, O_PATH | O_DIRECTORY);
  Packer packer(top.get(), pack, limit, secrets);
  std::set<std::string> kept;
  std::set<std::string> outermost;
  const auto is_outermost = [&](const std::string& path) {
    return path.find('/') == std::string::npos || kept.contains(parent_of(path));
  };
  survey(top.get(), [&](const std::string& path, const struct stat& info) {
    const auto before = stamps_.find(path);
    // A folder that is still one is only its contents.
    const bool same =
        before != stamps_.end() && before->second.is_folder == S_ISDIR(info.st_mode) &&
        (before->second.is_folder ||
         (before->second.inode == info.st_ino && before->second.changed == clone::nanoseconds(info.st_ctim)));
    if (same) {
      kept.insert(path);
    } else {
      if (is_outermost(path)) outermost.insert(path);
      packer.add(path, info);
    }
    return true;
  });
  for (const auto& [path, stamp] : stamps_) {
    if (kept.contains(path) || !is_outermost(path)) continue;
    packer.remove(path);
    outermost.insert(path);
  }
  Packed packed = packer.finish();
  packed.outermost = std::move(outermost);
  return packed;
}

std::optional<std::string> read_index(int pack, const Inventory::Packed& expected) {
  std::uint64_t length = 0;
  const auto end = static_cast<off_t>(expected.bytes - sizeof length);
  if (::pread(pack, &length, sizeof length, end) != sizeof length || std::cmp_greater(length, end))
    return std::nullopt;
  std::string index(length, '\0');
  const bool whole =
      std::cmp_equal(::pread(pack, index.data(), length, end - static_cast<off_t>(length)), length);
  return whole && base::sha256_hex(index) == expected.index_sha256 ? std::optional(std::move(index))
                                                                   : std::nullopt;
}

void unpack(int pack, std::string_view index, const base::Path& folder, std::optional<base::Owner> owner) {
  const base::Fd top = base::open_file(folder, O_PATH | O_DIRECTORY);
  std::map<Kind, std::vector<Item>> items;
  for (Item& item : items_in(index)) items[item.kind].push_back(std::move(item));

  Unpacker unpacker(top.get(), owner);
  for (const Item& item : items[Kind::removed]) unpacker.remove(item);
  for (const Item& item : items[Kind::folder]) unpacker.make_folder(item);
  const std::vector<Item>& files = items[Kind::file];
  const unsigned copiers = std::clamp(std::thread::hardware_concurrency(), 1U, kMostCopiers);
  clone::in_parallel((files.size() + kFilesInAJob - 1) / kFilesInAJob, copiers, [&](std::size_t job) {
    Unpacker copier(top.get(), owner);
    for (std::size_t at = job * kFilesInAJob; at < std::min(files.size(), (job + 1) * kFilesInAJob); ++at)
      copier.make_file(files[at], pack);
  });
  for (const Kind kind : {Kind::hard_link, Kind::symbolic_link}) {
    for (const Item& item : items[kind]) unpacker.make_link(item);
  }
  for (const Item& item : std::views::reverse(items[Kind::folder])) unpacker.finish_folder(item);
}

}  // namespace bulkhead::runner
