#include "clone/loans.h"

#include <fcntl.h>

#include <algorithm>

#include "clone/source_repository.h"
#include "clone/uncommitted.h"

namespace bulkhead::clone {
namespace {

// This, then the paths. Each ends in a NUL.
constexpr std::string_view kLoansVersion = "bulkhead loans 1";
// The scratch folder's own names have a meaning for whoever clears it up.
constexpr const char* kCopiesFolder = "lent";

// Links stay links. Sockets and the like stay behind, and so does a nested .git, with its remotes.
void copy_between(const Disk& from, Disk::Writer& writer, Disk& to, const std::string& path) {
  const auto info = from.status(path);
  if (!info) return;
  if (!path_fits(path)) refuse(shown(path) + " is too deep to be lent; give --mount-ro a narrower path");
  if (S_ISDIR(info->st_mode)) {
    const base::Fd dir = base::open_beneath(from.root(), path, O_RDONLY | O_DIRECTORY);
    if (!dir) base::throw_errno("read " + shown(path));
    to.make_folder(path);
    for (const std::string& name : list_names(dir.get())) {
      if (!names_git_dir(name)) copy_between(from, writer, to, path + "/" + name);
    }
  } else if (S_ISREG(info->st_mode) && is_too_large(*info)) {
    refuse(shown(path) +
           " is too large to be copied into each checkout; move it out of the repository, and "
           "--mount-ro shows it there");
  } else if (const auto file = from.read(path)) {
    writer.write(path, file->mode, file->bytes);
  }
}

bool clashes_with_tracked(const Entries& tracked, const std::string& path) {
  for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    const auto above = lookup(tracked, path.substr(0, slash));
    if (above && above->mode != Mode::submodule) return true;
  }
  return tracked.contains(path) || holds_beneath(tracked, path);
}

}  // namespace

bool is_ignored_in_source(const base::Path& top, const std::string& path) {
  const auto parts = base::split(path, '/');
  if (std::ranges::any_of(parts, names_git_dir)) return false;
  const Location source = Location::of(top);
  if (source.bare) return false;
  const Borrower borrower(source);
  // With the index at hand, git calls nothing ignored that is tracked, or holds a tracked file.
  return ask_about_work_tree(source, borrower, {"check-ignore", "--quiet", "--", "./" + path}).status == 0;
}

Loans::Loans(const base::Path& git_dir) : list_(git_dir / "lent") {
  const std::string text = base::read_file_if_present(list_).value_or("");
  const auto fields = nul_terminated(text);
  if (fields.empty()) return;
  if (fields[0] != kLoansVersion) refuse(shown(list_.native()) + " is from another version of bulkhead");
  for (std::size_t at = 1; at < fields.size(); ++at) paths_.emplace(fields[at]);
}

void Loans::take(const base::Path& source_top, const base::Strings& paths, const base::Path& scratch) {
  if (paths.empty()) return;
  paths_.insert(paths.begin(), paths.end());
  std::string text = std::string(kLoansVersion) + '\0';
  for (const std::string& path : paths_) text += path + '\0';
  base::write_file_atomically(list_, text);

  base::make_private_dirs(scratch);
  const base::Path folder = copies_.emplace(scratch).path() / kCopiesFolder;
  base::make_private_dirs(folder);
  const Disk source(source_top);
  Disk copies(folder);
  Disk::Writer writer(copies);
  for (const std::string& path : paths) copy_between(source, writer, copies, path);
}

bool Loans::put_into(Disk& tree, const Entries& tracked) const {
  if (!copies_) return false;
  const Disk copies(copies_->path() / kCopiesFolder);
  Disk::Writer writer(tree);
  bool wrote = false;
  for (const std::string& path : paths_) {
    if (!copies.status(path) || clashes_with_tracked(tracked, path) || tree.status(path)) continue;
    copy_between(copies, writer, tree, path);
    wrote = true;
  }
  return wrote;
}

}  // namespace bulkhead::clone
