#include "runner/engine/stale_products.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <set>

namespace bulkhead::runner {
namespace {

// A file that was moved or copied into place may look older than what was built from the one it replaced.
void bring_up_to_date(int top, const std::string& path) {
  const base::Fd file = base::open_beneath(top, path, O_RDONLY);
  struct stat info{};
  if (!file || ::fstat(file.get(), &info) != 0) return;
  const bool written_last =
      info.st_mtim.tv_sec == info.st_ctim.tv_sec && info.st_mtim.tv_nsec == info.st_ctim.tv_nsec;
  if (!written_last) ::futimens(file.get(), nullptr);
}

// Python trusts bytecode whose source has the same size and the same time, in whole seconds.
void remove_bytecode(int top, const base::Path& folder, const std::set<std::string>& modules) {
  const base::Fd cache = base::open_beneath(top, folder / "__pycache__", O_RDONLY | O_DIRECTORY);
  if (!cache) return;
  for (const auto& entry : std::filesystem::directory_iterator(base::name_of(cache.get()))) {
    const std::string name = entry.path().filename();
    if (modules.contains(name.substr(0, name.find('.')))) ::unlinkat(cache.get(), name.c_str(), 0);
  }
}

}  // namespace

void outdate_products(const base::Path& tree, const std::vector<clone::Change>& changes) {
  if (changes.empty()) return;
  const base::Fd top = base::open_file(tree, O_PATH | O_DIRECTORY);
  std::map<base::Path, std::set<std::string>> modules;
  for (const auto& [kind, path] : changes) {
    if (kind != clone::Change::Kind::deleted) bring_up_to_date(top.get(), path);
    if (const base::Path file(path); file.extension() == ".py")
      modules[file.parent_path()].insert(file.stem());
  }
  // Bytecode that the same step added to the result is part of that result.
  for (const auto& [kind, path] : changes) {
    const base::Path file(path);
    const auto of_folder = modules.find(file.parent_path().parent_path());
    if (kind == clone::Change::Kind::deleted || file.extension() != ".pyc" || of_folder == modules.end())
      continue;
    of_folder->second.erase(file.filename().native().substr(0, file.filename().native().find('.')));
  }
  for (const auto& [folder, names] : modules) remove_bytecode(top.get(), folder, names);
}

}  // namespace bulkhead::runner
