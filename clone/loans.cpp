#include "clone/loans.h"

#include <fcntl.h>

#include <algorithm>

#include "clone/source_repository.h"
#include "clone/uncommitted.h"

namespace bulkhead::clone {
namespace {

// One of these, then the items. Each ends in a NUL.
constexpr std::string_view kLoansVersion = "bulkhead loans 1";
constexpr std::string_view kContentsVersion = "bulkhead lent contents 1";
// The scratch folder's own names have a meaning for whoever clears it up.
constexpr const char* kCopiesFolder = "lent";

std::set<std::string> load_loan_list(const base::Path& file, std::string_view version) {
  const std::string text = base::read_file_if_present(file).value_or("");
  const auto fields = nul_terminated(text);
  if (fields.empty()) return {};
  if (fields[0] != version) refuse(shown(file.native()) + " is from another version of bulkhead");
  std::set<std::string> items;
  for (std::size_t at = 1; at < fields.size(); ++at) items.emplace(fields[at]);
  return items;
}

void save_loan_list(const base::Path& file, std::string_view version, const std::set<std::string>& items) {
  std::string text = std::string(version) + '\0';
  for (const std::string& item : items) text += item + '\0';
  base::write_file_atomically(file, text);
}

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

Loans::Loans(const base::Path& git_dir)
    : list_(git_dir / "lent"),
      contents_list_(git_dir / "lent-contents"),
      paths_(load_loan_list(list_, kLoansVersion)),
      contents_(load_loan_list(contents_list_, kContentsVersion)) {}

void Loans::take(const base::Path& source_top, const base::Strings& paths, const base::Path& scratch) {
  if (paths.empty()) return;
  paths_.insert(paths.begin(), paths.end());
  save_loan_list(list_, kLoansVersion, paths_);

  base::make_private_dirs(scratch);
  const base::Path folder = copies_.emplace(scratch).path() / kCopiesFolder;
  base::make_private_dirs(folder);
  const Disk source(source_top);
  Disk copies(folder);
  Disk::Writer writer(copies);
  for (const std::string& path : paths) {
    copy_between(source, writer, copies, path);
    note_contents(copies, path);
  }
  save_loan_list(contents_list_, kContentsVersion, contents_);
}

void Loans::note_contents(const Disk& copies, const std::string& path) {
  if (const base::Fd dir = base::open_beneath(copies.root(), path, O_RDONLY | O_DIRECTORY)) {
    for (const std::string& name : list_names(dir.get())) note_contents(copies, path + "/" + name);
  } else if (const auto file = copies.read(path);
             file && file->mode != Mode::link && file->bytes.size() > 0) {
    contents_.insert(std::to_string(file->bytes.size()) + " " + file->bytes.sha256());
  }
}

bool Loans::is_copy(const Disk& tree, const std::string& path, std::uint64_t size) const {
  const std::string sized = std::to_string(size) + " ";
  const auto first = contents_.lower_bound(sized);
  if (first == contents_.end() || !first->starts_with(sized)) return false;
  const auto file = tree.read(path);
  return file && contents_.contains(sized + file->bytes.sha256());
}

void Loans::put_into(Disk& tree, const Entries& tracked) const {
  if (!copies_) return;
  const Disk copies(copies_->path() / kCopiesFolder);
  Disk::Writer writer(tree);
  for (const std::string& path : paths_) {
    if (!copies.status(path) || clashes_with_tracked(tracked, path) || tree.status(path)) continue;
    try {
      copy_between(copies, writer, tree, path);
    } catch (const std::exception& error) {
      // A part would later be taken for the whole.
      tree.remove(path);
      refuse("the lent " + shown(path) + " could not be put in place (" + error.what() +
             "); if the disk is full, free some space, then `bulkhead resume`");
    }
  }
}

}  // namespace bulkhead::clone
