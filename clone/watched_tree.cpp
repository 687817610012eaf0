#include "clone/watched_tree.h"

namespace bulkhead::clone {
namespace {

// The baseline's attributes hold throughout a run. `files` are those of `commit`.
Conversion baseline_conversion(Store& store, const std::string& commit, const Entries& files) {
  const std::string& baseline = store.origin.base_commit;
  if (commit == baseline) return {store.objects, files, store.lfs};
  return {store.objects, store.trees.list_with_submodules(baseline), store.lfs};
}

}  // namespace

WatchedTree::WatchedTree(Repository& repository, const base::Path& dir, const std::string& commit,
                         std::optional<base::Owner> owner)
    : commit(commit),
      repository(repository),
      store(*repository.store_),
      tracked(store.trees.list_with_submodules(commit)),
      conversion(baseline_conversion(store, commit, tracked)),
      disk(dir, owner),
      watcher(disk.root(), tracked, store.loans.paths()) {}

bool WatchedTree::disk_has(const std::string& path, const std::optional<Entry>& entry) const {
  const auto info = disk.status(path);
  if (!info || !entry) return !info && !entry;
  if (entry->mode == Mode::submodule) return S_ISDIR(info->st_mode);
  auto file = is_too_large(*info) ? std::nullopt : disk.read(path);
  return file && conversion.identify(path, std::move(*file), entry) == entry;
}

}  // namespace bulkhead::clone
