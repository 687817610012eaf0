// How one run's repository becomes the start of another's.

#include "clone/durability.h"
#include "clone/repository.h"
#include "clone/store.h"

namespace bulkhead::clone {

namespace {

constexpr const char* kAlternatesFile = "objects/info/alternates";

// Adds the files that it makes to `made`. The run may be writing meanwhile: what vanishes was a temporary
// file.
void fill_from(const base::Path& from, const base::Path& to, std::vector<base::Path>& made,
               const base::Path& part = {}) {
  std::filesystem::create_directory(to / part);
  // A zone may read the objects as another user, whatever the umask is.
  permissions(to / part, status(from / part).permissions());
  // An object never changes, so the two can share its file.
  const bool shared = !part.empty() && (*part.begin() == "objects" || *part.begin() == "lfs");
  for (const auto& entry : std::filesystem::directory_iterator(from / part)) {
    const base::Path name = part / entry.path().filename();
    try {
      if (entry.is_directory()) {
        fill_from(from, to, made, name);
      } else if (name != kAlternatesFile && !exists(to / name)) {
        if (!shared || ::link(entry.path().c_str(), (to / name).c_str()) != 0)
          copy_file(entry.path(), to / name);
        made.push_back(to / name);
      }
    } catch (const std::filesystem::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
}

}  // namespace

std::unique_ptr<Repository> Repository::copy(const base::Path& other, const base::Path& dir) {
  std::vector<base::Path> made;
  // A zone could not follow a path to the lender, so the copy has its objects too.
  if (const auto lender = base::read_file_if_present(other / kAlternatesFile))
    fill_from(base::Path(base::trim(*lender)).parent_path(), dir, made);
  fill_from(other, dir, made);
  sync_files(std::move(made));
  return open(dir);
}

std::unique_ptr<Repository> Repository::duplicate(const base::Path& dir) const {
  return copy(store_->dir, dir);
}

void Repository::set_origin(const std::string& source_commit, const std::string& base_commit,
                            const std::string& branch) {
  tree_of(base_commit);
  store_->origin = {source_commit, base_commit, branch};
  store_->save();
}

}  // namespace bulkhead::clone
