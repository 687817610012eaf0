// How a run's commits leave its repository and enter another.

#include <fcntl.h>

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
                          [&](std::size_t, const std::optional<std::string>& blob) {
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

}  // namespace

Bundle read_bundle(const base::Path& file) {
  return read_bundle_header(base::open_file(file, O_RDONLY).get(), file).bundle;
}

// `git fetch` would obey the source's config: its hooks, its URL rewrites, its automatic maintenance.
void Repository::promote(const std::string& commit, const base::Path& source_top, const std::string& branch) {
  if (!std::filesystem::is_directory(source_top))
    refuse("the source repository " + shown(source_top.native()) + " is gone");
  const Location source = Location::of(std::filesystem::canonical(source_top));
  if (source.format != store_->objects.format())
    refuse(shown(source_top.native()) + " names its objects with another hash than the run");
  require_new_branch(*store_, source, branch);
  store_->objects.checked_id(commit);
  std::string known = store_->origin.source_commit;
  if (!known.empty() && Borrower(source).git().attempt({"cat-file", "-e", known}).status != 0) known.clear();

  const Git theirs = Git::in_source(source.top);
  if (commit != known) {
    const std::string range = revision_range(commit, known);
    const base::TempDir scratch(store_->dir);
    const base::Fd pack = base::open_file(scratch.path() / "pack", O_RDWR | O_CREAT);
    write_pack(*store_, range, pack.get());
    receive_pack(theirs, pack.get(), 0, "the source repository did not take the result");
    for (const LfsPointer& pointer : lfs_content_in(*store_, range)) {
      LfsStore(source.common_dir).write(store_->lfs.read(pointer, pointer.sha256));
    }
  }
  require_success(theirs.attempt({"update-ref", "--no-deref", "-m", "bulkhead promote",
                                  "refs/heads/" + branch, commit, ""}),
                  "could not create the branch " + shown(branch));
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
  for (const std::string& blob : header.lfs_blobs) store_->lfs.write(store_->objects.read("blob", blob));
  tree_of(header.bundle.base_commit);
  tree_of(header.bundle.commit);
  store_->origin.base_commit = header.bundle.base_commit;
  store_->save();
  return header.bundle;
}

}  // namespace bulkhead::clone
