#include "clone/source.h"

#include <unistd.h>

#include "clone/uncommitted.h"
#include "policy/halt.h"

namespace bulkhead::clone {
namespace {

bool present(const base::Path& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

bool is_git_dir(const base::Path& dir) {
  return present(dir / "HEAD") && present(dir / "objects") && present(dir / "refs");
}

// A branch of that name comes before a tag, as it does for `git clone --branch`.
void choose_commit(const Location& location, const std::string& name, Source& source) {
  if (const auto tip = location.resolve("refs/heads/" + name);
      tip && name.find_first_of("~^") == std::string::npos && name.find("@{") == std::string::npos) {
    source.commit = *tip;
    source.branch = name;
    return;
  }
  const auto object = location.resolve(name);
  if (!object) {
    refuse(shown(location.top.native()) + " has no branch or commit " + shown(name) +
           "; `git branch --all` lists them");
  }
  const auto peeled = Borrower(location).git().attempt({"rev-parse", "--verify", *object + "^{commit}"});
  source.commit = base::trim(
      require_success(peeled, shown(name) + " is not a commit of " + shown(location.top.native())));
  source.branch.clear();
}

void require_committed(const Location& location, const Source& source, const base::Path& exempt) {
  base::Strings paths = UncommittedWork(location, source.commit).paths();
  if (!exempt.empty()) {
    const base::Path file = std::filesystem::absolute(exempt);
    const base::Path folder = std::filesystem::weakly_canonical(file.parent_path());
    std::erase(paths, (folder / file.filename()).lexically_relative(source.top).string());
  }
  if (paths.empty()) return;
  constexpr std::size_t kNamed = 5;
  base::Strings named;
  for (std::size_t at = 0; at < paths.size() && at < kNamed; ++at) named.push_back(shown(paths[at]));
  refuse("the repository has uncommitted changes (" + base::join(named, ", ") +
         (paths.size() > kNamed ? " and " + std::to_string(paths.size() - kNamed) + " more" : "") +
         "); commit them, or pass --dirty include or --dirty ignore");
}

}  // namespace

base::Path find_top(const base::Path& start) {
  std::error_code missing;
  for (base::Path dir = std::filesystem::canonical(start, missing); !dir.empty(); dir = dir.parent_path()) {
    if (present(dir / ".git/HEAD") || std::filesystem::is_regular_file(dir / ".git", missing) ||
        is_git_dir(dir))
      return dir;
    if (dir == dir.root_path()) break;
  }
  return {};
}

bool is_top(const base::Path& path) {
  std::error_code missing;
  return std::filesystem::equivalent(find_top(path), path, missing);
}

Source inspect_source(const SourceRequest& request) {
  if (!request.dirty.empty() && request.dirty != "include" && request.dirty != "ignore") {
    throw policy::UsageError("--dirty takes include or ignore, not " + shown(request.dirty));
  }
  Source source{find_top(request.start)};
  if (source.top.empty()) {
    refuse(shown(request.start.native()) +
           " is not in a git repository; pass --repo DIR, or --no-repo for an empty tree");
  }
  const Location location = Location::of(source.top);
  const base::Path start = std::filesystem::canonical(request.start);
  if (!location.bare && start != source.top) source.subdir = start.lexically_relative(source.top);

  const std::string head = location.resolve("HEAD").value_or("");
  const std::string checked_out = location.current_branch();
  source.commit = head;
  source.branch = checked_out;
  if (!request.branch.empty() && request.branch != checked_out)
    choose_commit(location, request.branch, source);
  if (source.commit.empty() && (checked_out.empty() || location.bare)) {
    refuse("HEAD of " + shown(source.top.native()) + " names no commit; choose one with --branch");
  }

  if (location.bare || request.dirty == "ignore") return source;
  if (request.dirty == "include") {
    if (source.commit != head) {
      refuse("--dirty include takes the work tree's changes, but " + shown(request.branch) +
             " is not checked out; switch to it, or leave --dirty out");
    }
    source.include_uncommitted = true;
  } else if (source.commit == head) {
    require_committed(location, source, request.exempt);
  }
  return source;
}

}  // namespace bulkhead::clone
