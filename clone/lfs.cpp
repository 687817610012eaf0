#include "clone/lfs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "clone/git.h"
#include "clone/limits.h"

namespace bulkhead::clone {
namespace {

constexpr std::string_view kLfsVersion = "version https://git-lfs.github.com/spec/v1";
constexpr std::string_view kLfsOid = "oid sha256:";
constexpr std::string_view kLfsSize = "size ";
constexpr const char* kUnfetchedFolder = "lfs/unfetched";

// In a repository that a group shares, the others must be able to add to the folder, whatever our umask is.
void make_like_parent(const base::Path& folder) {
  if (exists(folder)) return;
  make_like_parent(folder.parent_path());
  if (create_directory(folder)) permissions(folder, status(folder.parent_path()).permissions());
}

}  // namespace

std::optional<LfsPointer> LfsPointer::parse(const Content& blob) {
  const std::string_view text = blob.held().value_or("");
  if (text.size() > kMaxBytes || !text.starts_with(kLfsVersion)) return std::nullopt;
  std::string_view sha256;
  std::optional<std::size_t> size;
  for (const std::string_view line : base::lines(text)) {
    if (line.starts_with(kLfsOid)) sha256 = line.substr(kLfsOid.size());
    if (line.starts_with(kLfsSize)) size = base::parse_number<std::size_t>(line.substr(kLfsSize.size()));
  }
  if (!size || sha256.size() != 64 ||
      sha256.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  return LfsPointer{std::string(sha256), *size};
}

LfsPointer LfsPointer::of(const Content& content) {
  return {content.sha256(), content.size()};
}

std::string LfsPointer::text() const {
  return base::join({std::string(kLfsVersion), std::string(kLfsOid) + sha256,
                     std::string(kLfsSize) + std::to_string(size), ""},
                    "\n");
}

base::Path LfsStore::place(const LfsPointer& pointer) const {
  return git_dir_ / "lfs/objects" / pointer.sha256.substr(0, 2) / pointer.sha256.substr(2, 2) /
         pointer.sha256;
}

bool LfsStore::holds(const LfsPointer& pointer) const {
  std::error_code absent;
  return std::filesystem::file_size(place(pointer), absent) == pointer.size && !absent;
}

Content LfsStore::read(const LfsPointer& pointer, const std::string& path) const {
  if (pointer.size > kMaxFileBytes) {
    refuse("the LFS file " + shown(path) + " is larger than " + std::to_string(kMaxFileBytes >> 30) + " GiB");
  }
  if (holds(pointer)) {
    Content content = Content::of_file(base::open_file(place(pointer), O_RDONLY), pointer.size, path);
    if (content.sha256() == pointer.sha256) return content;
  }
  refuse("the content of the LFS file " + shown(path) +
         " is missing or damaged; run `git lfs pull` in the repository");
}

void LfsStore::do_without(const LfsPointer& pointer) const {
  base::make_private_dirs(git_dir_ / kUnfetchedFolder);
  base::write_file(git_dir_ / kUnfetchedFolder / pointer.sha256, "");
}

bool LfsStore::does_without(const LfsPointer& pointer) const {
  return !holds(pointer) && exists(git_dir_ / kUnfetchedFolder / pointer.sha256);
}

base::Strings LfsStore::unfetched() const {
  base::Strings hashes;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(git_dir_ / kUnfetchedFolder, none))
    hashes.push_back(entry.path().filename());
  std::ranges::sort(hashes);
  return hashes;
}

LfsPointer LfsStore::write(const Content& content) const {
  LfsPointer pointer = LfsPointer::of(content);
  if (!holds(pointer)) {
    make_like_parent(place(pointer).parent_path());
    // Through a draft, so that a crash can't leave part of the content under its name.
    const base::TempDir drafts(place(pointer).parent_path());
    const base::Fd file = base::open_file(drafts.path() / "draft", O_WRONLY | O_CREAT | O_EXCL);
    content.pour([&](std::string_view piece) { base::write_all(file.get(), piece); });
    const std::string what = "write " + place(pointer).string();
    base::checked(what, [&] { return ::fchmod(file.get(), 0644); });
    base::checked(what, [&] { return ::fsync(file.get()); });
    std::filesystem::rename(drafts.path() / "draft", place(pointer));
  }
  return pointer;
}

}  // namespace bulkhead::clone
