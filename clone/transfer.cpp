// How a run's commits leave its repository and enter another.

#include <fcntl.h>

#include <algorithm>
#include <ctime>

#include "clone/repository.h"
#include "clone/source_repository.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

constexpr std::string_view kBundleSignature = "# v3 git bundle\n";
constexpr std::string_view kBundleBase = "refs/heads/base";
constexpr std::string_view kBundleResult = "refs/heads/result";
constexpr std::string_view kBundleLfs = "refs/lfs/";
constexpr std::size_t kMaxBundleHeader = 16 << 20;

struct BundleHeader {
  Bundle bundle;
  base::Strings lfs_blobs;
  std::size_t size = 0;
};

BundleHeader read_bundle_header(int fd, const base::Path& file) {
  std::string text;
  std::size_t end = std::string::npos;
  for (std::string chunk(65536, '\0'); end == std::string::npos && text.size() < kMaxBundleHeader;
       end = text.find("\n\n")) {
    const auto count =
        base::checked("read " + file.string(), [&] { return ::read(fd, chunk.data(), chunk.size()); });
    if (count == 0) break;
    text.append(chunk, 0, count);
  }
  BundleHeader header{.size = end + 2};
  for (const std::string_view line : base::lines(std::string_view(text).substr(0, end))) {
    const auto words = base::split(line, ' ');
    if (line.starts_with('-')) header.bundle.source_commit = words[0].substr(1);
    if (words.size() != 2) continue;
    if (words[1] == kBundleBase) header.bundle.base_commit = words[0];
    if (words[1] == kBundleResult) header.bundle.commit = words[0];
    if (words[1].starts_with(kBundleLfs)) header.lfs_blobs.emplace_back(words[0]);
  }
  if (!text.starts_with(kBundleSignature) || end == std::string::npos || header.bundle.base_commit.empty() ||
      header.bundle.commit.empty()) {
    refuse(shown(file.native()) + " is not a bundle that bulkhead exported");
  }
  return header;
}

// For `--revs` and `--stdin`.
std::string revision_range(const std::string& commit, const std::string& known) {
  return commit + "\n" + (known.empty() ? "" : "^" + known + "\n");
}

std::vector<LfsPointer> lfs_content_in(Store& store, const std::string& range) {
  std::vector<LfsPointer> pointers;
  if (!std::filesystem::exists(store.dir / "lfs")) return pointers;
  const std::string listing =
      store.git.output({"rev-list", "--objects", "--no-object-names", "--filter=object:type=blob",
                        "--filter=blob:limit=" + std::to_string(LfsPointer::kMaxBytes),
                        "--filter-provided-objects", "--stdin"},
                       range);
  const auto ids = base::lines(listing);
  store.objects.read_each("blob", {ids.begin(), ids.end()},
                          [&](std::size_t, const std::optional<Content>& blob) {
                            const auto pointer = blob ? LfsPointer::parse(*blob) : std::nullopt;
                            if (pointer && store.lfs.holds(*pointer)) pointers.push_back(*pointer);
                          });
  return pointers;
}

void write_pack(const Store& store, const std::string& range, int fd) {
  base::Command command =
      store.git.command({"pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"});
  command.out = fd;
  require_success(base::run(command, {.input = range}), "could not pack the run's commits");
}

// Git checks every object as it would a stranger's, and that all they name is there.
void receive_pack(const Git& git, int fd, std::size_t offset, const std::string& what) {
  base::checked("seek", [&] { return ::lseek(fd, static_cast<off_t>(offset), SEEK_SET); });
  base::Command command = git.command({"index-pack", "--stdin", "--strict"});
  command.in = fd;
  require_success(base::run(command), what);
}

void require_new_branch(const Store& store, const Location& source, const std::string& branch) {
  const std::string ref = "refs/heads/" + branch;
  if (branch.starts_with('-') || branch == "HEAD" ||
      store.git.attempt({"check-ref-format", ref}).status != 0) {
    refuse(shown(branch) + " is not a valid branch name; choose another with --to");
  }
  if (source.resolve(ref) || (!source.bare && source.current_branch() == branch)) {
    refuse("the branch " + shown(branch) + " already exists; choose another with --to");
  }
}

// `ids` has one on each line.
std::size_t count_commits_in(const Borrower& source, const std::string& ids) {
  const std::string types = source.git().output({"cat-file", "--batch-check=%(objecttype)"}, ids);
  return std::ranges::count(base::lines(types), "commit");
}

// The parents, one on each line, that the oldest ancestors of `commit` name and the store lacks. There are
// some after `keep_only`, and when the source was a shallow or partial clone.
std::string parents_cut_off(Store& store, const std::string& commit) {
  constexpr std::string_view kParent = "parent ";
  std::string parents;
  const std::string oldest = store.git.output({"rev-list", "--max-parents=0", commit});
  for (const std::string_view id : base::lines(oldest)) {
    const std::string text = store.objects.read("commit", std::string(id));
    for (const std::string_view line : base::lines(std::string_view(text).substr(0, text.find("\n\n")))) {
      if (line.starts_with(kParent))
        parents += store.objects.checked_id(std::string(line.substr(kParent.size()))) + "\n";
    }
  }
  return parents;
}

// The files of `commit` in one commit, on top of a first one that has the files which the run started from.
std::string without_history(Store& store, const std::string& commit) {
  Trees& trees = store.trees;
  const std::time_t now = std::time(nullptr);
  const std::string& started_from = store.origin.source_commit;
  const std::string first =
      trees.commit_tree(trees.tree_of(started_from), {}, "Start from the files of " + started_from, now);
  return trees.commit_tree(trees.tree_of(commit), {first}, "Apply the changes of " + commit, now);
}

}  // namespace

Bundle read_bundle(const base::Path& file) {
  return read_bundle_header(base::open_file(file, O_RDONLY).get(), file).bundle;
}

bool Repository::shares_history_with(const base::Path& top) {
  const std::string& commit = store_->origin.source_commit;
  if (commit.empty()) return false;
  const Borrower other(Location::of(top));
  if (count_commits_in(other, commit + "\n") > 0) return true;
  return count_commits_in(other,
                          store_->git.output({"rev-list", commit}) + parents_cut_off(*store_, commit)) > 0;
}

// `git fetch` would obey the source's config: its hooks, its URL rewrites, its automatic maintenance.
std::string Repository::promote(const std::string& commit, const base::Path& source_top,
                                const std::string& branch) {
  if (!std::filesystem::is_directory(source_top))
    refuse("the source repository " + shown(source_top.native()) + " is gone");
  const Location source = Location::of(std::filesystem::canonical(source_top));
  if (source.format != store_->objects.format())
    refuse(shown(source_top.native()) + " names its objects with another hash than the run");
  require_new_branch(*store_, source, branch);
  std::string tip = store_->objects.checked_id(commit);
  std::string known = store_->origin.source_commit;
  if (const Borrower borrower(source); !known.empty() && count_commits_in(borrower, known + "\n") == 0) {
    // The source was rewritten, so the run's own copy of the history goes along, if it is complete enough.
    const std::string needed = parents_cut_off(*store_, std::exchange(known, ""));
    if (count_commits_in(borrower, needed) < base::lines(needed).size())
      tip = without_history(*store_, commit);
  }

  const Git theirs = Git::in_source(source.top);
  if (tip != known) {
    const std::string range = revision_range(tip, known);
    const base::TempDir scratch(store_->dir);
    const base::Fd pack = base::open_file(scratch.path() / "pack", O_RDWR | O_CREAT);
    write_pack(*store_, range, pack.get());
    receive_pack(theirs, pack.get(), 0, "the source repository did not take the result");
    for (const LfsPointer& pointer : lfs_content_in(*store_, range)) {
      LfsStore(source.common_dir).write(store_->lfs.read(pointer, pointer.sha256));
    }
  }
  require_success(
      theirs.attempt({"update-ref", "--no-deref", "-m", "bulkhead promote", "refs/heads/" + branch, tip, ""}),
      "could not create the branch " + shown(branch));
  return tip;
}

// As gitformat-bundle(5) has it, so `git fetch FILE result` takes it too. LFS content travels as blobs.
void Repository::export_bundle(const std::string& commit, const base::Path& file) {
  const Store::Origin& origin = store_->origin;
  std::string range =
      origin.base_commit + "\n" + revision_range(store_->objects.checked_id(commit), origin.source_commit);
  std::string header(kBundleSignature);
  header +=
      store_->objects.format() == ObjectFormat::sha256 ? "@object-format=sha256\n" : "@object-format=sha1\n";
  if (!origin.source_commit.empty()) header += "-" + origin.source_commit + "\n";
  header.append(origin.base_commit).append(" ").append(kBundleBase).append("\n");
  header.append(commit).append(" ").append(kBundleResult).append("\n");
  for (const LfsPointer& pointer : lfs_content_in(*store_, range)) {
    const std::string blob = store_->objects.write("blob", store_->lfs.read(pointer, pointer.sha256));
    header.append(blob).append(" ").append(kBundleLfs).append(pointer.sha256).append("\n");
    range += blob + "\n";
  }
  const base::Fd out = base::open_file(file, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  base::write_all(out.get(), header + "\n");
  write_pack(*store_, range, out.get());
}

Bundle Repository::import_bundle(const base::Path& file) {
  const base::Fd in = base::open_file(file, O_RDONLY);
  const BundleHeader header = read_bundle_header(in.get(), file);
  if (header.bundle.source_commit != store_->origin.source_commit) {
    refuse(
        shown(file.native()) + " was made from " +
        (header.bundle.source_commit.empty() ? "no commit" : "commit " + shown(header.bundle.source_commit)) +
        ", and this repository was not");
  }
  receive_pack(store_->git, in.get(), header.size, shown(file.native()) + " is damaged");
  for (const std::string& blob : header.lfs_blobs) store_->lfs.write(store_->objects.open("blob", blob));
  tree_of(header.bundle.base_commit);
  tree_of(header.bundle.commit);
  store_->origin.base_commit = header.bundle.base_commit;
  store_->save();
  return header.bundle;
}

}  // namespace bulkhead::clone
