#include "clone/repository.h"

#include <climits>

#include "clone/baseline.h"
#include "clone/known_refs.h"
#include "policy/halt.h"

namespace bulkhead::clone {

std::unique_ptr<Repository> Repository::create(const base::Path& dir, const std::optional<Source>& source,
                                               const base::Path& cache) {
  if (std::filesystem::exists(dir) && !std::filesystem::is_empty(dir))
    refuse(shown(dir.native()) + " is already in use");
  try {
    auto store = take_baseline(dir, source, cache);
    store->objects.sync();
    store->save();
    return std::make_unique<Repository>(std::move(store));
  } catch (...) {
    base::remove_tree(dir);
    throw;
  }
}

std::unique_ptr<Repository> Repository::open(const base::Path& dir) {
  return std::make_unique<Repository>(Store::load(dir));
}

Repository::Repository(std::unique_ptr<Store> store) : store_(std::move(store)) {}

Repository::~Repository() = default;

const std::string& Repository::base_commit() const {
  return store_->origin.base_commit;
}

const base::Strings& Repository::notices() const {
  return store_->notices;
}

void Repository::lend(const base::Path& source_top, const base::Strings& paths, const base::Path& scratch) {
  for (const std::string& path : paths) {
    if (store_->trees.find(base_commit(), path))
      refuse("--mount-ro " + shown(path) + " is in the commit that the run starts from; leave the flag out");
  }
  store_->loans.take(source_top, paths, scratch);
}

base::Strings Repository::lent() const {
  return {store_->loans.paths().begin(), store_->loans.paths().end()};
}

std::string Repository::tree_of(const std::string& commit) {
  return store_->trees.tree_of(commit);
}

base::Strings Repository::files(const std::string& commit) {
  base::Strings paths;
  const auto listing = store_->trees.listing(commit);
  for (const auto& [path, entry] : *listing) {
    if (entry.mode != Mode::submodule) paths.push_back(path);
  }
  return paths;
}

Entries Repository::entries(const std::string& commit) {
  return store_->trees.list_with_submodules(commit);
}

base::Strings Repository::unfetched(const Entries& entries) const {
  base::Strings lacking = store_->lfs.unfetched();
  for (const auto& [path, entry] : entries) {
    if (entry.mode == Mode::submodule && !holds_beneath(entries, path)) lacking.push_back(path);
  }
  return lacking;
}

bool Repository::has(const std::string& commit, const std::string& path) {
  return store_->trees.find(commit, path).has_value();
}

std::map<std::string, std::string> Repository::links(const std::string& commit) {
  std::map<std::string, std::string> targets;
  const auto listing = store_->trees.listing(commit);
  for (const auto& [path, entry] : *listing) {
    if (entry.mode == Mode::link) targets[path] = store_->objects.read("blob", entry.id);
  }
  return targets;
}

std::optional<std::string> Repository::read(const std::string& commit, const std::string& path,
                                            std::size_t limit) {
  const auto entry = store_->trees.find(commit, path);
  if (!entry || !entry->regular()) return std::nullopt;
  if (const auto header = store_->objects.header(entry->id); header && header->size > limit)
    return std::nullopt;
  return store_->objects.read("blob", entry->id);
}

std::optional<std::string> Repository::read_through_lfs(const std::string& commit, const std::string& path,
                                                        std::size_t limit) {
  auto text = read(commit, path, limit);
  const auto pointer = text ? LfsPointer::parse(*text) : std::nullopt;
  if (!pointer || !store_->lfs.holds(*pointer)) return text;
  if (pointer->size > limit) return std::nullopt;
  return store_->lfs.read(*pointer, path).whole();
}

std::optional<std::string> Repository::link_target(const std::string& commit, const std::string& path) {
  const auto entry = store_->trees.find(commit, path);
  if (!entry || entry->mode != Mode::link) return std::nullopt;
  if (const auto header = store_->objects.header(entry->id); header && header->size > PATH_MAX) return "";
  return store_->objects.read("blob", entry->id);
}

bool Repository::is_executable(const std::string& commit, const std::string& path) {
  const auto entry = store_->trees.find(commit, path);
  return entry && entry->mode == Mode::executable;
}

std::vector<Change> Repository::changes(const std::string& from, const std::string& to) {
  std::vector<Change> changes;
  for (const auto& [path, difference] : store_->trees.compare(from, to)) {
    using enum Change::Kind;
    changes.push_back({!difference.before ? added : difference.after ? modified : deleted, path});
  }
  return changes;
}

Merge Repository::merge(const std::string& ours, const std::string& theirs, const std::string& message) {
  const ObjectStore& objects = store_->objects;
  // Guessing that a new file should follow its renamed folder would be reported as a conflict.
  const base::Completed merged = store_->git.attempt(
      {"-c", "merge.directoryRenames=false", "-c", "core.fsync=loose-object", "merge-tree", "--write-tree",
       "-z", "--name-only", "--no-messages", objects.checked_id(ours), objects.checked_id(theirs)});
  const auto parts = nul_terminated(merged.out);
  if (merged.status == 1 && !parts.empty()) return {"", {parts.begin() + 1, parts.end()}};
  require_success(merged, "could not merge " + theirs + " into " + ours);
  if (ours == theirs) return {ours};
  return {store_->trees.commit_tree(std::string(parts.at(0)), {ours, theirs}, message, std::time(nullptr))};
}

std::string Repository::squash(const std::string& commit, const std::string& parent,
                               const std::string& message, const std::string& author) {
  return store_->trees.commit_tree(tree_of(commit), {store_->objects.checked_id(parent)}, message,
                                   std::time(nullptr), author);
}

const std::string& Repository::source_commit() const {
  return store_->origin.source_commit;
}

const std::string& Repository::branch() const {
  return store_->origin.branch;
}

bool Repository::holds(const std::string& commit, const std::string& whole) {
  try {
    for (const auto& [path, difference] : store_->trees.compare(whole, commit)) {
      if (difference.after && difference.after->mode != Mode::submodule)
        store_->objects.open("blob", difference.after->id).pour([](std::string_view) {});
    }
    return true;
  } catch (const policy::Halt&) {
    return false;
  }
}

void Repository::sync() {
  store_->objects.sync();
}

void Repository::keep_only(const base::Strings& commits) {
  sync();
  const std::string& source_commit = store_->origin.source_commit;
  std::string roots = source_commit.empty() ? "" : source_commit + "\n";
  for (const auto& [path, entry] : store_->trees.list_with_submodules(base_commit())) {
    if (entry.mode == Mode::submodule && store_->objects.header(entry.id)) roots += entry.id + "\n";
  }
  std::string wanted = roots + base_commit() + "\n";
  for (const std::string& commit : commits) wanted += store_->objects.checked_id(commit) + "\n";
  store_->objects.rest();

  // In this order, a crash at any point leaves a whole repository.
  KnownRefs{KnownRefs::load(*store_).branch}.save(*store_);
  if (!roots.empty()) base::write_file_atomically(store_->dir / "shallow", roots);
  const base::Path objects = store_->dir / "objects";
  const std::string kept = "pack-" + store_->git.line({"pack-objects", "--quiet", "--revs",
                                                       "--delta-base-offset", objects / "pack/pack"},
                                                      wanted);
  for (const base::Path& folder : {objects / "pack", objects}) {
    for (const base::Path& path : std::vector<base::Path>(std::filesystem::directory_iterator(folder), {})) {
      if (path.stem() != kept && path.filename() != "pack" && path.filename() != "info")
        base::remove_tree(path);
    }
  }
}

}  // namespace bulkhead::clone
