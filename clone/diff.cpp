// The changes between two commits as text, in memory that grows neither with a file nor with the text.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/interrupts.h"
#include "base/visible.h"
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

std::string parent_of(Store& store, const std::string& commit) {
  // This refuses whatever is not a commit's name, before git can read it as an option.
  store.trees.tree_of(commit);
  return store.git.line({"rev-parse", "--verify", commit + "^"});
}

base::Strings diff_arguments(const std::string& from_tree, const std::string& to_tree, DiffForm form) {
  // Git holds a digest of each file that may have been both renamed and edited, hence the limit on those.
  base::Strings arguments{"-c",
                          form == DiffForm::patch ? "core.quotePath=true" : "core.quotePath=false",
                          "diff-tree",
                          "-r",
                          "--find-renames",
                          "-l100",
                          "--no-ext-diff",
                          "--no-textconv"};
  arguments.emplace_back(form == DiffForm::stat    ? "--stat"
                         : form == DiffForm::patch ? "--binary"
                                                   : "--patch");
  // One NUL in a comment makes a script binary to git, and it still runs.
  if (form == DiffForm::readable) arguments.emplace_back("--text");
  arguments.insert(arguments.end(), {from_tree, to_tree});
  return arguments;
}

// Returns whether `take` wants more.
bool diff_by_git(const Git& git, const std::string& from_tree, const std::string& to_tree, DiffForm form,
                 const LineTaker& take) {
  base::Command command = git.command(diff_arguments(from_tree, to_tree, form));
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
  if (from.empty()) return diff(parent_of(*store_, to), to, form, take);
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
  diff(from, to, DiffForm::readable, [&](std::string_view line) {
    return patch.append(base::visible(line.substr(0, limit + 1))).size() <= limit;
  });
  if (patch.size() > limit) return std::nullopt;
  return patch;
}

}  // namespace bulkhead::clone
