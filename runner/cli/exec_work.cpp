#include "runner/cli/exec_work.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/subprocess.h"
#include "clone/source.h"
#include "clone/uncommitted.h"
#include "policy/halt.h"
#include "runner/cli/terminal.h"
#include "runner/host/admission.h"
#include "zones/view/host_paths.h"

namespace bulkhead::runner {
namespace {

// The packages of a workspace find their dependencies in these, further up.
constexpr std::array kDependencyFolders{"node_modules", ".venv", "venv"};
// Each takes a mount.
constexpr std::size_t kMostCoveredPaths = 5000;

// Writing to such a file clears its bit, but changing it through a mapping does not.
base::Strings setuid_files_in(const base::Path& folder) {
  using std::filesystem::perms;
  base::Strings found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::error_code vanished;
    const auto status = entry.symlink_status(vanished);
    if (is_regular_file(status) &&
        (status.permissions() & (perms::set_uid | perms::set_gid)) != perms::none) {
      found.push_back(entry.path().lexically_relative(folder));
    }
  }
  return found;
}

// An earlier command may have written the `.git` file, so a git directory elsewhere has to name this
// checkout.
bool is_claimed_by_git_dir(const clone::Location& checkout) {
  const base::Path own = checkout.top / ".git";
  if (checkout.git_dir == own) return checkout.common_dir == own;
  if (checkout.git_dir != checkout.common_dir) {
    const std::string named = base::read_file_if_present(checkout.git_dir / "gitdir").value_or("");
    return checkout.git_dir.parent_path() == checkout.common_dir / "worktrees" &&
           zones::real_path(checkout.git_dir / base::trim(named)) == own.native();
  }
  const std::string named = checkout.settings(R"(^core\.worktree$)")["core.worktree"];
  return zones::real_path(checkout.git_dir / named) == checkout.top.native();
}

std::optional<clone::Location> checkout_around(const base::Path& folder) {
  const base::Path top = clone::find_top(folder);
  if (top.empty()) return std::nullopt;
  try {
    clone::Location checkout = clone::Location::of(top);
    return !checkout.bare && is_claimed_by_git_dir(checkout) ? std::optional(std::move(checkout))
                                                             : std::nullopt;
  } catch (const policy::Halt&) {
    return std::nullopt;  // git does not take it for one on the host either
  }
}

// What the checkout has outside `folder` that its history lacks, and so may be private. Nothing where
// `folder` is itself no part of the checkout, or the rest can't be covered.
std::optional<std::vector<base::Path>> untracked_beside(const clone::Location& checkout,
                                                        const base::Path& folder) {
  const clone::Borrower borrower(checkout);
  base::Command command = borrower.git().command(
      {"--work-tree=" + checkout.top.string(), "ls-files", "-z", "-t", "--stage", "--others", "--directory"});
  command.env["GIT_INDEX_FILE"] = checkout.git_dir / "index";
  const base::Completed listed = base::run(command);
  if (listed.status != 0) return std::nullopt;
  std::vector<base::Path> paths;
  for (const std::string_view item : clone::nul_terminated(listed.out)) {
    const bool untracked = item.starts_with("? ");
    const bool submodule = !untracked && item.substr(1).starts_with(" 160000 ");
    if (!untracked && !submodule) continue;
    const base::Path path =
        (checkout.top / item.substr(untracked ? 2 : item.find('\t') + 1) / "").parent_path();
    if (zones::within(folder.native(), path.native())) return std::nullopt;
    // Covering a link would cover what it leads to.
    if (zones::within(path.native(), folder.native()) || is_symlink(path)) continue;
    if (std::ranges::count(kDependencyFolders, path.filename().native()) == 0) paths.push_back(path);
  }
  return paths.size() <= kMostCoveredPaths ? std::optional(std::move(paths)) : std::nullopt;
}

// Hides those that --mount-ro does not name. False, with none hidden, if one holds a mount or a folder of
// PATH.
bool cover(std::vector<base::Path> paths, zones::RuntimeOptions& options) {
  base::Strings wanted;
  const auto want = [&](std::string_view path) {
    if (auto real = path.starts_with('/') ? zones::real_path(path) : std::nullopt) wanted.push_back(*real);
  };
  std::ranges::for_each(options.policy.mounts_ro, want);
  std::erase_if(paths, [&](const base::Path& path) { return zones::within_any(path.native(), wanted); });
  const std::string search = base::env("PATH").value_or("");
  std::ranges::for_each(base::split(search, ':'), want);
  const base::Strings hidden(paths.begin(), paths.end());
  if (std::ranges::any_of(wanted, [&](const auto& path) { return zones::within_any(path, hidden); }))
    return false;
  options.hidden.insert(options.hidden.end(), paths.begin(), paths.end());
  return true;
}

// An image has its own files in /usr. In a scratch folder the engine makes the way to a mount as its root,
// and init could then not add the links for --mount-ro beside it.
bool container_has_room(const std::string& path, const policy::ZonePolicy& policy) {
  const auto in_scratch = [](std::string_view place) {
    return std::ranges::any_of(zones::kScratchDirs,
                               [&](auto folder) { return zones::within(place, folder); });
  };
  return !zones::within(path, "/usr") &&
         !(in_scratch(path) && std::ranges::any_of(policy.mounts_ro, in_scratch));
}

std::size_t count_uncommitted(const base::Path& folder) {
  const auto checkout = checkout_around(folder);
  if (!checkout) return 0;
  try {
    const clone::UncommittedWork work(*checkout, checkout->resolve("HEAD").value_or(""));
    return std::ranges::count_if(work.paths(), [&](const std::string& path) {
      return zones::within((checkout->top / path).native(), folder.native());
    });
  } catch (const std::runtime_error&) {
    return 0;  // a checkout that git can't read may be just what the command is to look at
  }
}

}  // namespace

LentFolder::LentFolder(const std::string& given) : path_(zones::real_path(given).value_or("")) {
  if (!is_directory(path_))
    throw policy::UsageError("--work " + base::shell_quote(given) + ": there is no such folder");
  zones::require_no_secrets(zones::Secrets(), path_, "--work", zones::Secrets::Place::project);
}

void LentFolder::place(zones::RuntimeOptions& options, zones::Step& step) const {
  options.hidden.push_back(path_);
  const bool in_containers = options.policy.in_containers();
  if (!zones::can_show_work_at(path_) || (in_containers && !container_has_room(path_, options.policy)))
    return;
  options.work_path = step.work_path = path_;
  const auto checkout = is_directory(path_ / ".git") ? std::nullopt : checkout_around(path_);
  if (!checkout) return;
  const zones::Secrets secrets;
  const auto may_show = [&](const base::Path& place) {
    return zones::can_show_work_at(place) && !secrets.exposed_by(place, zones::Secrets::Place::project);
  };
  if (checkout->top != path_) {
    if (in_containers || !may_show(checkout->top)) return;
    const auto untracked = untracked_beside(*checkout, path_);
    if (!untracked || !cover(*untracked, options)) return;
    options.around_work.push_back(checkout->top);
    // The folder is a mount of its own, where git would stop looking.
    step.env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1";
  }
  if (!zones::within(checkout->common_dir.native(), checkout->top.native()) && may_show(checkout->common_dir))
    options.around_work.push_back(checkout->common_dir);
  // A container gets its mounts from the step, and the host's policy bounds only the options.
  if (!in_containers) return;
  for (const std::string& git_dir : host::bounded(options).around_work)
    step.mounts.push_back({git_dir, git_dir});
}

void LentFolder::lend(zones::Step& step) const {
  step.work = path_;
  step.borrowed_work = true;
  if (::geteuid() == 0) step.read_only = setuid_files_in(path_);
  step.read_only.emplace_back(".git");
  if (const std::size_t count = count_uncommitted(path_); count != 0) {
    tell(fmt::format(
        "bulkhead: the command can change or delete uncommitted work in {} file{}; --copy gives it a copy",
        count, count == 1 ? "" : "s"));
  }
}

void LentFolder::lend_copy(zones::Step& step) {
  step.work = copy_.emplace().path() / "work";
  step.borrowed_work = true;
  const base::Completed copied = base::run({.argv = {"cp", "-a", "--reflink=auto", "--", path_, step.work}});
  if (copied.status == 0) return;
  throw std::runtime_error(
      fmt::format("--copy failed ({}); the copy goes in $TMPDIR",
                  base::printable(base::trim(copied.err.substr(0, copied.err.find('\n'))))));
}

}  // namespace bulkhead::runner
