// Instructions from a commit. No link leads out of it, so nothing of the host is ever read.

#include <algorithm>
#include <climits>
#include <deque>
#include <set>

#include "clone/repository.h"
#include "policy/glob.h"
#include "runner/agents/instructions/source.h"
#include "zones/runtime.h"

namespace bulkhead::runner::instructions {
namespace {

constexpr int kMostLinks = 16;

class CommitSource final : public Source {
 public:
  CommitSource(clone::Repository& repository, std::string commit)
      : repository_(repository), commit_(std::move(commit)), files_(repository.files(commit_)) {}

  std::string_view name() const override { return "repository"; }
  std::string shown(const std::string& path) const override { return path; }

  std::optional<std::string> resolve(const std::string& path) const override {
    std::deque<std::string> ahead;
    const auto put_first = [&](const std::string& parts) {
      const auto names = base::split(parts, '/');
      ahead.insert(ahead.begin(), names.begin(), names.end());
    };
    if (path.size() > PATH_MAX) return std::nullopt;
    put_first(path);
    base::Path real;
    for (int links = 0; !ahead.empty();) {
      const std::string name = std::move(ahead.front());
      ahead.pop_front();
      if (name.empty() || name == ".") continue;
      if (name == ".." && real.empty()) return std::nullopt;
      real = name == ".." ? real.parent_path() : real / name;
      if (real.empty() || is_folder(real)) continue;
      if (!is_file(real)) return std::nullopt;
      const auto target = repository_.link_target(commit_, real);
      if (!target) continue;
      if (++links > kMostLinks || target->empty() || target->size() > PATH_MAX || target->starts_with('/'))
        return std::nullopt;
      real = real.parent_path();
      put_first(*target);
    }

    return real.string();
  }

  base::Strings children(const std::string& real) const override {
    const std::string prefix = real.empty() ? "" : real + "/";
    std::set<std::string> names;
    auto file = std::ranges::lower_bound(files_, prefix);
    while (file != files_.end() && file->starts_with(prefix)) {
      const std::size_t slash = file->find('/', prefix.size());
      names.insert(file->substr(prefix.size(), slash - prefix.size()));
      // '0' follows '/', so this passes over all that is in a folder.
      file = slash == std::string::npos ? file + 1
                                        : std::ranges::lower_bound(files_, file->substr(0, slash) + '0');
    }
    return {names.begin(), names.end()};
  }

  std::optional<File> read(const std::string& real) const override {
    auto bytes = is_file(real) ? repository_.read(commit_, real, kFileLimit) : std::nullopt;
    if (!bytes) return std::nullopt;
    return File{std::move(*bytes), repository_.is_executable(commit_, real)};
  }

  // The agent can read all of the commit anyway.
  bool may_show(const std::string& /*real*/, const std::string& /*skill*/, bool /*as_toml*/) const override {
    return true;
  }

  std::optional<std::string> from_top(const std::string& absolute) const override {
    const std::string top = std::string(zones::kWorkDir) + "/";
    return absolute.starts_with(top) ? std::optional(absolute.substr(top.size())) : std::nullopt;
  }

  base::Strings folders_with(const std::string& path) const override {
    std::set<std::string> folders;
    for (const std::string& file : files_) {
      const std::size_t at = file.find(path);
      if (at == std::string::npos || (at > 0 && file[at - 1] != '/')) continue;
      if (const std::size_t end = at + path.size(); end == file.size() || file[end] == '/')
        folders.insert(file.substr(0, at == 0 ? 0 : at - 1));
    }
    return {folders.begin(), folders.end()};
  }

  base::Strings matching(const std::string& glob) const override {
    base::Strings found;
    std::ranges::copy_if(files_, std::back_inserter(found),
                         [&](const std::string& file) { return policy::glob_matches(glob, file); });
    return found;
  }

 private:
  bool is_file(const std::string& path) const { return std::ranges::binary_search(files_, path); }
  bool is_folder(const std::string& path) const {
    const auto next = std::ranges::lower_bound(files_, path + "/");
    return next != files_.end() && next->starts_with(path + "/");
  }

  clone::Repository& repository_;
  std::string commit_;
  base::Strings files_;
};

}  // namespace

std::unique_ptr<Source> commit_source(clone::Repository& repository, const std::string& commit) {
  return std::make_unique<CommitSource>(repository, commit);
}

std::string path_in(std::string_view folder, std::string_view path) {
  return std::string(folder) + (folder.empty() || path.empty() ? "" : "/") + std::string(path);
}

}  // namespace bulkhead::runner::instructions
