#include "clone/baseline.h"

#include <algorithm>
#include <ctime>

#include "clone/conversion.h"
#include "clone/history.h"
#include "clone/known_refs.h"
#include "clone/uncommitted.h"

namespace bulkhead::clone {
namespace {

constexpr int kMaxSubmoduleDepth = 16;

class Taker {
 public:
  Taker(Store& store, const base::Path& cache) : store_(store), cache_(cache) {}

  // `prefix` is where the repository sits in the whole tree.
  void take(const Location& source, const std::string& commit, const std::string& prefix, int depth) {
    const std::string shallow =
        take_history(source, store_.objects.checked_id(commit), store_.dir / "objects/pack", cache_);
    if (!shallow.empty()) base::write_file_atomically(store_.dir / "shallow", store_.shallow() + shallow);
    if (depth == 0) {
      KnownRefs::take(source, store_).save(store_);
      if (is_partial(source) &&
          store_.objects.read("commit", commit).find("\nparent ") != std::string::npos) {
        store_.notices.push_back(shown(source.top.native()) +
                                 " is a partial clone, so the run has its one commit without the history, "
                                 "which `git describe` and "
                                 "`git log` read; if the build needs that, start from a full clone");
      }
    }
    const auto listing = store_.trees.listing(commit);
    const Entries& files = *listing;
    take_lfs_content(source, files, prefix);
    for (const auto& [path, entry] : files) {
      if (entry.mode != Mode::submodule) continue;
      if (depth == kMaxSubmoduleDepth)
        refuse("the submodule " + shown(prefix + path) + " is nested too deeply");
      take_submodule(source, submodule_name(files, path), path, entry.id, prefix, depth + 1);
    }
  }

 private:
  void take_submodule(const Location& source, const std::string& name, const std::string& path,
                      const std::string& commit, const std::string& prefix, int depth) {
    const std::vector<Location> copies = copies_of_submodule(source, path, name);
    for (const Location& copy : copies) {
      if (Borrower(copy).git().attempt({"cat-file", "-e", commit}).status != 0) continue;
      take(copy, commit, prefix + path + "/", depth);
      return;
    }
    if (is_switched_off(source, name)) return;
    const std::string subject = "the submodule " + shown(prefix + path);
    // Whoever fetched it builds with it, so a run without it would not be like their checkout.
    if (!copies.empty()) {
      refuse(subject + " has no local copy of commit " + commit +
             "; run `git submodule update --init --recursive`, or, to leave it empty, `git config " +
             base::printable(base::shell_quote("submodule." + name + ".active")) + " false`");
    }
    store_.notices.push_back(subject +
                             " was never fetched, so it stays empty; if the build needs it, run `git "
                             "submodule update --init --recursive`");
  }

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
    base::Strings unfetched;
    store_.objects.read_each("blob", ids, [&](std::size_t index, const std::optional<Content>& blob) {
      const auto pointer = blob ? LfsPointer::parse(*blob) : std::nullopt;
      if (!pointer || pointer->size == 0) return;
      if (!theirs.holds(*pointer) && shows_pointer(source, paths[index].substr(prefix.size()))) {
        store_.lfs.do_without(*pointer);
        unfetched.push_back(paths[index]);
      } else {
        store_.lfs.write(theirs.read(*pointer, paths[index]));
      }
    });
    if (unfetched.empty()) return;
    const std::string others =
        unfetched.size() > 1 ? " and " + std::to_string(unfetched.size() - 1) + " more" : "";
    store_.notices.push_back(
        "the LFS content of " + shown(unfetched.front()) + others +
        " was never fetched, so the run has pointers, as your checkout does; if the build "
        "needs it, run `git lfs pull`");
  }

  static bool shows_pointer(const Location& source, const std::string& path) {
    const auto text =
        source.bare ? std::nullopt : base::read_beneath(Disk(source.top).root(), path, LfsPointer::kMaxBytes);
    return text && LfsPointer::parse(*text);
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
  static std::vector<Location> copies_of_submodule(const Location& source, const std::string& path,
                                                   const std::string& name) {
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
    return places;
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
  if (base.empty()) {
    base = store->trees.commit_nothing();
  } else {
    Taker(*store, cache).take(location, base, "", 0);
  }
  if (source->include_uncommitted) {
    const Edits edits = UncommittedWork(location, source->commit)
                            .store(store->objects, *store->trees.listing(base), store->lfs);
    if (!edits.empty()) {
      base = store->trees.commit_tree(store->trees.tree_with(base, edits), {base}, "Include uncommitted work",
                                      std::time(nullptr));
    }
  }
  require_start_folder(*store, source->subdir);
  return store;
}

}  // namespace bulkhead::clone
