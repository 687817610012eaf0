// Copies of a run's repository.

#include "clone/repository.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

constexpr const char* kAlternatesFile = "objects/info/alternates";

// An object never changes, so it can be shared. The run may be writing meanwhile: what vanishes was a
// temporary file.
void fill_from(const base::Path& from, const base::Path& to, const base::Path& part = {}) {
  std::filesystem::create_directory(to / part, from / part);
  const bool shared = !part.empty() && (*part.begin() == "objects" || *part.begin() == "lfs");
  for (const auto& entry : std::filesystem::directory_iterator(from / part)) {
    const base::Path name = part / entry.path().filename();
    try {
      if (entry.is_directory()) {
        fill_from(from, to, name);
      } else if (name != kAlternatesFile && !exists(to / name)) {
        if (!shared || ::link(entry.path().c_str(), (to / name).c_str()) != 0)
          copy_file(entry.path(), to / name);
      }
    } catch (const std::filesystem::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
}

}  // namespace

std::unique_ptr<Repository> Repository::duplicate(const base::Path& dir) {
  // A zone could not follow a path to the lender, so the copy has its objects too.
  if (const auto lender = base::read_file_if_present(store_->dir / kAlternatesFile))
    fill_from(base::Path(base::trim(*lender)).parent_path(), dir);
  fill_from(store_->dir, dir);
  return open(dir);
}

}  // namespace bulkhead::clone
