#include "clone/history.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "clone/disk.h"
#include "clone/source_repository.h"
#include "clone/trash.h"

// The cache is history-v1/SOURCE/COMMIT/, a folder of packs that hold what COMMIT reaches and nothing else.
// Each source has its own folder: packing checks no hashes, so one repository could forge another's objects.

namespace bulkhead::clone {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCacheFormat = "history-v1";
constexpr const char* kInventoryFile = "inventory";
constexpr const char* kAncestorsSearched = "--max-count=5000";
// Each entry adds a pack and its index to its ancestor's. One with this many files is not built on.
constexpr std::ptrdiff_t kMaxPackFiles = 64;
// The commits this far back get entries too. What is amended or rebased later then finds one beneath it.
constexpr std::array<std::size_t, 3> kStepsBack{64, 8, 1};

base::Fd lock_cache(const base::Path& root, int how) {
  return base::open_locked(root, O_RDONLY | O_DIRECTORY, how);
}

// The name, size and modification time of each pack and index. Reading them all would cost what the cache
// saves.
std::string inventory_of(const base::Path& entry) {
  base::Strings lines;
  std::error_code unreadable;
  for (const auto& file : fs::directory_iterator(entry, unreadable)) {
    struct stat info{};
    const std::string name = file.path().filename();
    if (name == kInventoryFile || ::lstat(file.path().c_str(), &info) != 0) continue;
    lines.push_back(name + " " + std::to_string(info.st_size) + " " +
                    std::to_string(nanoseconds(info.st_mtim)) + "\n");
  }
  std::ranges::sort(lines);
  return base::join(lines, "");
}

bool is_intact(const base::Path& entry) {
  const base::Fd dir(::open(entry.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!dir) return false;
  const std::string found = inventory_of(entry);
  return !found.empty() && base::read_beneath(dir.get(), kInventoryFile, found.size()) == found;
}

void link_packs(const base::Path& from, const base::Path& into) {
  for (const auto& file : fs::directory_iterator(from)) {
    if (file.path().filename() == kInventoryFile) continue;
    const base::Path target = into / file.path().filename();
    std::error_code failure;
    fs::create_hard_link(file.path(), target, failure);
    if (failure) fs::copy_file(file.path(), target, fs::copy_options::skip_existing);
  }
}

// The nearest ancestor that is cached, or nothing.
std::string cached_ancestor(const Borrower& borrower, const std::string& commit, const base::Path& shelf) {
  if (fs::is_empty(shelf)) return "";
  const std::string ancestors = borrower.git().attempt({"rev-list", kAncestorsSearched, commit}).out;
  std::ptrdiff_t most_files = kMaxPackFiles;
  for (const std::string_view ancestor : base::lines(ancestors)) {
    if (!is_intact(shelf / ancestor)) continue;
    if (std::distance(fs::directory_iterator(shelf / ancestor), {}) < most_files)
      return std::string(ancestor);
    // Far enough back that the next runs have room again.
    most_files = kMaxPackFiles / 2;
  }
  return "";
}

void mark_used(const base::Path& entry) {
  fs::last_write_time(entry, fs::file_time_type::clock::now());
}

// `ancestor` may be empty.
void add_entry(const Location& source, const Borrower& borrower, const std::string& commit,
               const std::string& ancestor, const base::Path& shelf) {
  const base::TempDir drafts(borrower.dir());
  const base::Path draft = drafts.path() / "entry";
  base::make_private_dirs(draft);
  // Existing deltas are copied. Searching for new ones is what makes a clone slow.
  require_success(
      borrower.git().attempt({"pack-objects", "--quiet", "--revs", "--delta-base-offset", "--window=0",
                              "--compression=1", draft / "pack"},
                             commit + "\n" + (ancestor.empty() ? "" : "^" + ancestor + "\n")),
      is_partial(source)
          ? "the partial clone " + shown(source.top.native()) + " lacks files of commit " + commit +
                "; fetch them, for example with `git sparse-checkout disable` or by checking the commit out"
          : "could not read the history of " + shown(source.top.native()) + "; check it with `git fsck`");
  if (!ancestor.empty()) {
    link_packs(shelf / ancestor, draft);
    mark_used(shelf / ancestor);
  }
  base::write_file(draft / kInventoryFile, inventory_of(draft));
  // A parallel run may have got there first, with the same objects.
  if (::rename(draft.c_str(), (shelf / commit).c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST) {
    base::throw_errno("add to " + shelf.string());
  }
}

void fill_cache(const Location& source, const std::string& commit, const std::string& shallow,
                const base::Path& shelf) {
  const Borrower borrower(source, shelf.parent_path());
  if (!shallow.empty()) base::write_file(borrower.dir() / "shallow", shallow);
  std::string ancestor = cached_ancestor(borrower, commit, shelf);
  base::Strings walk{"rev-list", "--first-parent", "--max-count=" + std::to_string(kStepsBack.front() + 1),
                     commit};
  if (!ancestor.empty()) walk.push_back("^" + ancestor);
  const std::string listing = borrower.git().attempt(walk).out;
  const auto uncached = base::lines(listing);
  for (const std::size_t steps : kStepsBack) {
    if (steps >= uncached.size() || fs::exists(shelf / uncached[steps])) continue;
    const std::string earlier(uncached[steps]);
    // The ancestor may be on a branch that was merged later, and hold what `earlier` does not reach.
    if (!ancestor.empty() &&
        borrower.git().attempt({"merge-base", "--is-ancestor", ancestor, earlier}).status != 0)
      continue;
    add_entry(source, borrower, earlier, ancestor, shelf);
    ancestor = earlier;
  }
  add_entry(source, borrower, commit, ancestor, shelf);
}

std::uint64_t unshared_bytes(const base::Path& dir) {
  std::uint64_t bytes = 0;
  for (const auto& file : fs::recursive_directory_iterator(dir)) {
    if (!file.is_symlink() && file.is_regular_file() && file.hard_link_count() == 1)
      bytes += file.file_size();
  }
  return bytes;
}

}  // namespace

std::string take_history(const Location& source, const std::string& commit, const base::Path& packs,
                         const base::Path& cache) {
  // A partial clone has holes in its past that nothing could fill, so it gives the one commit.
  std::string shallow = is_partial(source)
                            ? commit + "\n"
                            : base::read_file_if_present(source.common_dir / "shallow").value_or("");
  const base::Path root = cache / kCacheFormat;
  base::make_private_dirs(root);
  base::Fd lock = lock_cache(root, LOCK_SH);
  const base::Path shelf = root / base::sha256_hex(source.common_dir.string() + '\0' + shallow);
  if (fs::exists(shelf / commit) && !is_intact(shelf / commit)) {
    // Alone, so that no run removes the entry that another has just rebuilt and is linking to.
    lock.reset();
    lock = lock_cache(root, LOCK_EX);
    if (!is_intact(shelf / commit)) base::remove_tree(shelf / commit);
  }
  base::make_private_dirs(shelf);
  if (!fs::exists(shelf / commit)) fill_cache(source, commit, shallow, shelf);
  mark_used(shelf / commit);
  link_packs(shelf / commit, packs);
  return shallow;
}

std::uint64_t collect_cache(const base::Path& cache, std::chrono::seconds unused_for) {
  empty_trash(cache);
  const base::Path root = cache / kCacheFormat;
  if (!fs::exists(root)) return 0;
  const base::Fd lock = lock_cache(root, LOCK_EX);
  const auto cutoff = fs::file_time_type::clock::now() - unused_for;
  std::uint64_t freed = 0;
  const auto discard = [&](const base::Path& dir) {
    // Moved first, so that a crash can't leave half an entry in use.
    const base::TempDir bin(root);
    fs::rename(dir, bin.path() / "discarded");
    freed += unshared_bytes(bin.path());
  };
  for (const base::Path& shelf : std::vector<base::Path>(fs::directory_iterator(root), {})) {
    // Any other name is a draft that a killed run left.
    const bool is_shelf = shelf.filename().native().size() == 64;
    if (is_shelf) {
      for (const base::Path& entry : std::vector<base::Path>(fs::directory_iterator(shelf), {})) {
        if (fs::last_write_time(entry) <= cutoff) discard(entry);
      }
    }
    if (!is_shelf || fs::is_empty(shelf)) discard(shelf);
  }
  return freed;
}

}  // namespace bulkhead::clone
