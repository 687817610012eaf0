#include "clone/copy.h"

#include "clone/durability.h"

namespace bulkhead::clone {

std::unique_ptr<Repository> copy_repository(const base::Path& original, const base::Path& dir) {
  create_directory(dir, original);
  std::vector<base::Path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(original)) {
    const base::Path target = dir / entry.path().lexically_relative(original);
    if (entry.is_directory()) {
      create_directory(target, entry.path());
      continue;
    }
    // No file there is ever changed in place, so the two can share it.
    std::error_code unlinkable;
    create_hard_link(entry.path(), target, unlinkable);
    if (unlinkable) copy_file(entry.path(), target);
    files.push_back(target);
  }
  sync_files(std::move(files));
  return Repository::open(dir);
}

}  // namespace bulkhead::clone
