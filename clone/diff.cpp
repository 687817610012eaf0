// The changes between two commits as text, in memory that grows neither with a file nor with the text.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/interrupts.h"
#include "clone/binary_patch.h"
#include "clone/limits.h"
#include "clone/repository.h"
#include "clone/store.h"

namespace bulkhead::clone {
namespace {

// The changes that git must not see, because it would load the files. Where a file replaces a link or the
// like, only the file's side is here.
Differences changes_to_large_files(Store& store, const std::string& from, const std::string& to) {
  const auto if_regular = [](const std::optional<Entry>& entry) {
    return entry && entry->regular() ? entry : std::nullopt;
  };
  const auto is_large = [&](const std::optional<Entry>& entry) {
    const auto header = entry ? store.objects.header(entry->id) : std::nullopt;
    return header && header->size > kMaxComparedBytes;
  };
  Differences large;
  for (const auto& [path, difference] : store.trees.compare(from, to)) {
    const Difference files{if_regular(difference.before), if_regular(difference.after)};
    if (is_large(files.before) || is_large(files.after)) large.emplace(path, files);
  }
  return large;
}

// Returns whether `take` wants more.
bool diff_by_git(const Git& git, const std::string& from_tree, const std::string& to_tree, DiffForm form,
                 const LineTaker& take) {
  const char* option = form == DiffForm::stat ? "--stat" : form == DiffForm::patch ? "--binary" : "--patch";
  base::Command command = git.command(
      {"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv", option, from_tree, to_tree});
  base::Pipe out = base::make_pipe();
  // Unlike a second pipe, this can't fill up and block git.
  const base::Fd errors(base::checked("memfd_create", [] { return ::memfd_create("errors", MFD_CLOEXEC); }));
  command.out = out.write.get();
  command.err = errors.get();
  base::Child child(command);
  out.write.reset();
  if (!for_each_line(out.read.get(), take)) return false;
  const int status = child.wait();
  base::checked("rewind", [&] { return ::lseek(errors.get(), 0, SEEK_SET); });
  require_success({.status = status, .err = base::read_all(errors.get(), base::kFileLimit, "git's errors")},
                  "git diff-tree failed");
  return true;
}

}  // namespace

void Repository::diff(const std::string& from, const std::string& to, DiffForm form, const LineTaker& take) {
  constexpr std::size_t kLinesBetweenSignalChecks = 10'000;
  std::size_t lines = 0;
  const LineTaker take_until_interrupted = [&](std::string_view line) {
    if (++lines % kLinesBetweenSignalChecks == 0) base::throw_if_interrupted();
    return take(line);
  };
  // For a summary, git needs only a large file's size.
  const Differences large =
      form == DiffForm::stat ? Differences() : changes_to_large_files(*store_, from, to);
  Edits hidden_before;
  Edits hidden_after;
  for (const auto& [path, difference] : large) {
    if (difference.before) hidden_before[path] = std::nullopt;
    if (difference.after) hidden_after[path] = std::nullopt;
  }
  const auto tree_without = [&](const std::string& commit, const Edits& hidden) {
    return hidden.empty() ? tree_of(commit) : store_->trees.tree_with(commit, hidden);
  };
  // `git apply` wants a file removed before something else takes its path.
  const auto write_large = [&](bool removals) {
    return std::ranges::all_of(large, [&](const auto& item) {
      const bool removal = !item.second.after;
      return removal != removals ||
             write_binary_patch(store_->objects, item.first, item.second, form, take_until_interrupted);
    });
  };
  if (!write_large(true)) return;
  if (diff_by_git(store_->git, tree_without(from, hidden_before), tree_without(to, hidden_after), form,
                  take_until_interrupted))
    write_large(false);
}

std::optional<std::string> Repository::patch_within(const std::string& from, const std::string& to,
                                                    std::size_t limit) {
  if (!changes_to_large_files(*store_, from, to).empty()) return std::nullopt;
  std::string patch;
  diff(from, to, DiffForm::patch, [&](std::string_view line) { return patch.append(line).size() <= limit; });
  if (patch.size() > limit) return std::nullopt;
  return patch;
}

}  // namespace bulkhead::clone
