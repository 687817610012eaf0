#include "clone/baseline.h"

#include <algorithm>
#include <ctime>

#include "clone/conversion.h"
#include "clone/history.h"
#include "clone/uncommitted.h"

namespace bulkhead::clone {
namespace {

constexpr int kMaxSubmoduleDepth = 16;

class Taker {
 public:
  Taker(Store& store, const base::Path& cache) : store_(store), cache_(cache) {}

  // `prefix` is where the repository sits in the whole tree. Returns the commit's files.
  Entries take(const Location& source, const std::string& commit, const std::string& prefix, int depth) {
    const std::string shallow =
        take_history(source, store_.objects.checked_id(commit), store_.dir / "objects/pack", cache_);
    if (!shallow.empty()) base::write_file_atomically(store_.dir / "shallow", store_.shallow() + shallow);
    Entries files = store_.trees.list(commit);
    take_lfs_content(source, files, prefix);
    for (const auto& [path, entry] : files) {
      if (entry.mode != Mode::submodule) continue;
      if (depth == kMaxSubmoduleDepth)
        refuse("the submodule " + shown(prefix + path) + " is nested too deeply");
      const std::string name = submodule_name(files, path);
      if (const auto inner = find_submodule(source, path, name, entry.id)) {
        take(*inner, entry.id, prefix + path + "/", depth + 1);
      } else if (!is_switched_off(source, name)) {
        refuse("the submodule " + shown(prefix + path) + " has no local copy of commit " + entry.id +
               "; run `git submodule update --init --recursive`, or, to leave it empty, `git config " +
               base::printable(base::shell_quote("submodule." + name + ".active")) + " false`");
      }
    }
    return files;
  }

 private:
  void take_lfs_content(const Location& source, const Entries& files, const std::string& prefix) {
    const Conversion conversion(store_.objects, files, store_.lfs);
    base::Strings paths;
    base::Strings ids;
    for (const auto& [path, entry] : files) {
      if (!entry.regular() || conversion.filter(path) != "lfs") continue;
      paths.push_back(prefix + path);
      ids.push_back(entry.id);
    }
    const LfsStore theirs(source.common_dir);
    store_.objects.read_each("blob", ids, [&](std::size_t index, const std::optional<Content>& blob) {
      const auto pointer = blob ? LfsPointer::parse(*blob) : std::nullopt;
      if (pointer && pointer->size > 0) store_.lfs.write(theirs.read(*pointer, paths[index]));
    });
  }

  std::string submodule_name(const Entries& files, const std::string& path) const {
    constexpr std::string_view kSection = "submodule.";
    const auto list = lookup(files, ".gitmodules");
    if (!list) return path;
    const auto listing = store_.git.attempt(
        {"config", "-z", "--no-includes", "--blob", list->id, "--get-regexp", R"(^submodule\..*\.path$)"});
    for (const auto& [key, value] : parse_config_listing(listing.out)) {
      if (value == path) return key.substr(kSection.size(), key.rfind('.') - kSection.size());
    }
    return path;
  }

  static bool is_switched_off(const Location& source, const std::string& name) {
    auto settings = source.settings(R"(^submodule\..*\.(active|update)$)");
    const auto active = settings.find("submodule." + name + ".active");
    return (active != settings.end() && !is_on(active->second)) ||
           settings["submodule." + name + ".update"] == "none";
  }

  // Checked out in the work tree, or else kept in the git directory, as it is for another branch's submodule.
  static std::optional<Location> find_submodule(const Location& source, const std::string& path,
                                                const std::string& name, const std::string& commit) {
    std::vector<Location> places;
    if (!source.bare && Disk(source.top).status(path + "/.git"))
      places.push_back(Location::of(source.top / path));
    const auto parts = base::split(name, '/');
    if (!name.starts_with('/') && std::ranges::find(parts, "..") == parts.end()) {
      for (const base::Path& dir :
           {source.git_dir / "modules" / name, source.common_dir / "modules" / name}) {
        if (std::filesystem::exists(dir / "objects")) places.push_back({dir, dir, dir, source.format, true});
      }
    }
    for (const Location& place : places) {
      if (Borrower(place).git().attempt({"cat-file", "-e", commit}).status == 0) return place;
    }
    return std::nullopt;
  }

  Store& store_;
  const base::Path& cache_;
};

std::unique_ptr<Store> new_store(const base::Path& dir, ObjectFormat format) {
  init_git_dir(dir, format);
  return std::make_unique<Store>(dir, format);
}

void require_start_folder(Store& store, const std::string& subdir) {
  if (subdir.empty()) return;
  const auto entry = store.trees.find(store.origin.base_commit, subdir);
  if (!entry || entry->mode != Mode::folder) {
    refuse("the folder " + shown(subdir) +
           " is not in the commit that the run starts from; start in one that is");
  }
}

}  // namespace

std::unique_ptr<Store> take_baseline(const base::Path& dir, const std::optional<Source>& source,
                                     const base::Path& cache) {
  if (!source) {
    auto store = new_store(dir, ObjectFormat::sha1);
    store->origin.base_commit = store->trees.commit_nothing();
    return store;
  }
  const Location location = Location::of(source->top);
  auto store = new_store(dir, location.format);
  store->origin = {source->commit, source->commit, source->branch};
  std::string& base = store->origin.base_commit;
  Entries files;
  if (base.empty()) {
    base = store->trees.commit_nothing();
  } else {
    files = Taker(*store, cache).take(location, base, "", 0);
  }
  if (source->include_uncommitted) {
    const Edits edits = UncommittedWork(location, source->commit).store(store->objects, files, store->lfs);
    if (!edits.empty()) {
      base = store->trees.commit_tree(store->trees.tree_with(base, edits), {base}, "Include uncommitted work",
                                      std::time(nullptr));
    }
  }
  require_start_folder(*store, source->subdir);
  return store;
}

}  // namespace bulkhead::clone
