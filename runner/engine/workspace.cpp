#include "runner/engine/workspace.h"

#include <fcntl.h>

#include <algorithm>

#include "clone/trash.h"
#include "policy/path_guard.h"
#include "runner/engine/setup/cache.h"
#include "runner/engine/stale_products.h"
#include "runner/engine/turn_folder.h"
#include "runner/record/store.h"

namespace bulkhead::runner {

Workspace::Workspace(clone::Repository& repository, const base::Path& scratch, std::string commit,
                     std::optional<base::Owner> owner)
    : repository_(repository), scratch_(scratch), commit_(std::move(commit)), owner_(owner) {}

Workspace::~Workspace() {
  discard_tree();
}

void Workspace::discard_tree() {
  ahead_.reset();
  if (std::exchange(turn_open_, false)) {
    // Under another name, the folder is not removed with its owner.
    std::error_code ignored;
    std::filesystem::rename(dir_->path(), dir_->path().string() + "-open", ignored);
  } else if (dir_) {
    clone::throw_away(dir_->path(), cache_dir());
  }
  product_.reset();
  tree_.reset();
  dir_.reset();
  needs_setup_ = true;
  source_changed_ = false;
  reads_.reset();
  roles_run_.clear();
}

void Workspace::move_to(const std::string& commit) {
  if (tree_ && commit != commit_) {
    tree_->restore(commit);
    note_changes(repository_.changes(commit_, commit), commit);
  }
  commit_ = commit;
}

clone::WorkTree& Workspace::tree() {
  if (tree_) return *tree_;
  base::make_private_dirs(scratch_);
  const base::Path& dir = dir_.emplace(scratch_).path();
  const base::Path home = dir / "home";
  base::make_private_dirs(home);
  if (owner_) base::checked("chown a home", [&] { return ::chown(home.c_str(), owner_->uid, owner_->gid); });
  return tree_.emplace(repository_, dir / kWorkFolder, commit_, owner_);
}

zones::Step Workspace::place(const std::string& cwd) {
  clone::WorkTree& work = tree();
  if (!ahead_) work.restore_loans();
  return {.work = work.dir(), .cwd = cwd, .home = dir_->path() / "home", .mounts = work.mounts()};
}

clone::Snapshot Workspace::record(const std::string& message) {
  clone::Snapshot snapshot = tree().record(message, kept_);
  note_changes(snapshot.changes, snapshot.commit);
  commit_ = snapshot.commit;
  message_ = message;
  needs_setup_ = needs_setup_ || lost_a_product();
  return snapshot;
}

std::optional<clone::Snapshot> Workspace::record_lockfiles(const base::Strings& manifests,
                                                           const std::string& message) {
  base::Strings lockfiles;
  std::ranges::copy_if(altered_, std::back_inserter(lockfiles), [&](const std::string& path) {
    // A lockfile serves the manifests in its folder and beneath it.
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    return policy::is_lockfile(path) && std::ranges::any_of(manifests, [&](const std::string& manifest) {
             return manifest.starts_with(folder);
           });
  });
  if (lockfiles.empty()) return std::nullopt;
  clone::Snapshot snapshot =
      tree().record_left_by_tools(lockfiles, message_.empty() ? message : message_, kept_);
  commit_ = snapshot.commit;
  return snapshot;
}

void Workspace::start_ahead(std::unique_ptr<zones::Runtime> runtime, zones::Step step) {
  ahead_ = std::make_unique<StepAhead>(std::move(runtime), std::move(step));
}

void Workspace::begin_turn(int iteration, std::uint64_t effect, std::string_view notes) {
  // A repository that has a file of that name keeps it.
  has_notes_ = !repository_.read(commit_, kNotesFile, base::kFileLimit);
  if (has_notes_) put_notes(folder(), notes, owner_);
  open_turn(folder(), {iteration, effect, commit_, kept_, has_notes_}, tree().leftovers());
  turn_open_ = true;
}

std::optional<std::string> Workspace::take_notes() {
  return turn_open_ && has_notes_ ? runner::take_notes(dir_->path()) : std::nullopt;
}

void Workspace::end_turn() {
  if (std::exchange(turn_open_, false)) close_turn(dir_->path());
}

void Workspace::mark_set_up(base::Strings products, base::Strings altered) {
  needs_setup_ = source_changed_ = false;
  products_ = std::move(products);
  altered_ = std::move(altered);
}

void Workspace::note_reads_of_setup(Reads reads) {
  if (reads_) reads.add(*reads_);
  reads_ = std::move(reads);
}

bool Workspace::lost_a_product() const {
  if (products_.empty()) return false;
  const base::Fd top = base::open_file(tree_->dir(), O_PATH | O_DIRECTORY);
  return std::ranges::any_of(products_, [&](const std::string& path) {
    return !base::open_beneath(top.get(), path, O_PATH | O_NOFOLLOW) && errno == ENOENT;
  });
}

void Workspace::note_changes(const std::vector<clone::Change>& changes, const std::string& to) {
  outdate_products(tree_->dir(), changes);
  if (std::ranges::any_of(changes, policy::is_manifest, &clone::Change::path)) {
    needs_setup_ = true;
  } else if (reads_ && reads_->altered_by(changes, repository_, commit_, to)) {
    source_changed_ = true;
  }
}

}  // namespace bulkhead::runner
