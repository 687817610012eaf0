#include "clone/store.h"

namespace bulkhead::clone {
namespace {

// Five lines: this one, the object format, then the members of Store::Origin.
constexpr std::string_view kOriginVersion = "bulkhead repository 1";
constexpr const char* kOriginFile = "origin";

}  // namespace

Store::Store(const base::Path& git_dir, ObjectFormat format)
    : dir(std::filesystem::absolute(git_dir)),
      git(Git::own(dir)),
      objects(dir, format),
      trees(objects),
      lfs(dir),
      loans(dir) {}

std::unique_ptr<Store> Store::load(const base::Path& git_dir) {
  const auto text = base::read_file_if_present(git_dir / kOriginFile);
  if (!text)
    refuse("the run's repository " + shown(git_dir.native()) +
           " is missing or was never finished; start a new run");
  const auto fields = base::lines(*text);
  if (fields.size() != 5 || fields[0] != kOriginVersion) {
    refuse("the run's repository " + shown(git_dir.native()) +
           " is damaged, or from another version of bulkhead");
  }
  auto store =
      std::make_unique<Store>(git_dir, fields[1] == "sha256" ? ObjectFormat::sha256 : ObjectFormat::sha1);
  store->origin = {std::string(fields[2]), std::string(fields[3]), std::string(fields[4])};
  return store;
}

void Store::save() const {
  base::write_file_atomically(
      dir / kOriginFile,
      base::join({std::string(kOriginVersion), objects.format() == ObjectFormat::sha256 ? "sha256" : "sha1",
                  origin.source_commit, origin.base_commit, origin.branch, ""},
                 "\n"));
}

std::string Store::shallow() const {
  return base::read_file_if_present(dir / "shallow").value_or("");
}

}  // namespace bulkhead::clone
