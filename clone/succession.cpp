// How one run's repository becomes the start of another's.

#include "clone/durability.h"
#include "clone/repository.h"
#include "clone/store.h"

namespace bulkhead::clone {

std::unique_ptr<Repository> Repository::copy(const base::Path& other, const base::Path& dir) {
  namespace fs = std::filesystem;
  // A zone may read the objects as another user, whatever the umask is.
  const auto make_like = [](const base::Path& model, const base::Path& folder) {
    fs::create_directory(folder);
    fs::permissions(folder, fs::status(model).permissions());
  };
  make_like(other, dir);
  std::vector<base::Path> made;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(other)) {
    const base::Path name = entry.path().lexically_relative(other);
    if (entry.is_directory()) {
      make_like(entry.path(), dir / name);
      continue;
    }
    // An object never changes, so the two can share its file.
    const bool shared = *name.begin() == "objects" || *name.begin() == "lfs";
    std::error_code unlinkable;
    if (shared) fs::create_hard_link(entry.path(), dir / name, unlinkable);
    if (!shared || unlinkable) fs::copy_file(entry.path(), dir / name);
    made.push_back(dir / name);
  }
  sync_files(std::move(made));
  return open(dir);
}

void Repository::set_origin(const std::string& source_commit, const std::string& base_commit) {
  tree_of(base_commit);
  store_->origin.source_commit = source_commit;
  store_->origin.base_commit = base_commit;
  store_->save();
}

}  // namespace bulkhead::clone
