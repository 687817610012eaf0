#include "runner/engine/setup/guard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "base/json.h"
#include "runner/scan/source_text.h"

namespace bulkhead::runner {
namespace {

namespace fs = std::filesystem;

// Packages ship their own tests, which no runner collects from these.
bool holds_dependencies(int parent, const std::string& name) {
  struct stat marker{};
  return name == "node_modules" || name == ".git" ||
         (::fstatat(parent, (name + "/pyvenv.cfg").c_str(), &marker, AT_SYMLINK_NOFOLLOW) == 0 &&
          S_ISREG(marker.st_mode));
}

// Installers rightly rewrite manifests and lockfiles, and Python compiles whatever it loads.
bool measures_the_product(const std::string& path) {
  if (policy::is_manifest(path) || path.ends_with(".pyc")) return false;
  return is_test_file(path) || policy::steers_the_check(path);
}

base::Fd open_folder(int top, const std::string& path) {
  const base::Fd place = base::open_beneath(top, path.empty() ? "." : path, O_PATH | O_DIRECTORY);
  if (!place) base::throw_errno("look into /work/" + path + " after set-up");
  // A test runner finds a file by its name, even in a folder that it can't list.
  const base::Path name = base::name_of(place.get());
  if (::access(name.c_str(), R_OK | X_OK) != 0)
    permissions(name, fs::perms::owner_all, fs::perm_options::add);
  return base::open_file(name, O_RDONLY | O_DIRECTORY);
}

}  // namespace

SetupGuard::SetupGuard(const RunDir& run, base::Path tree, const base::Strings& tracked,
                       const policy::BlockedPaths& paths)
    : memory_(run.setup_memory()), tree_(std::move(tree)), paths_(paths) {
  for (const std::string& file : tracked) {
    tracked_.insert(file);
    for (auto end = file.find('/'); end != std::string::npos; end = file.find('/', end + 1))
      tracked_.insert(file.substr(0, end + 1));
  }
  before_ = untracked(nullptr);
}

SetupGuard::Findings SetupGuard::look(const base::Strings& altered, bool at_baseline) const {
  if (at_baseline && !exists(memory_))
    store_json(memory_, {{"left", untracked(nullptr)}, {"altered", altered}});
  // A resumed run that an earlier release began has no baseline to compare with.
  const base::Json baseline = load_json_if_present(memory_).value_or(base::Json::object());
  const Paths usually_altered = baseline.value("altered", Paths());

  Findings found;
  const auto judge = [&](const std::string& path, bool added) {
    if (paths_.forbids(path, added)) {
      found.blocked.push_back(path);
    } else if (measures_the_product(path) && !usually_altered.contains(path) && !paths_.accepts(path)) {
      found.for_review.push_back(path);
    }
  };
  for (const std::string& path : altered) judge(path, false);
  if (at_baseline || !baseline.contains("left")) return found;
  Paths known = baseline["left"];
  known.insert(before_.begin(), before_.end());
  for (const std::string& path : untracked(&known)) {
    if (!path.ends_with('/')) judge(path, true);
  }
  return found;
}

base::Strings SetupGuard::products() const {
  // Each is looked for after every turn.
  constexpr std::size_t kMostProducts = 5000;
  const base::Fd top = base::open_file(tree_, O_PATH | O_DIRECTORY);
  Paths outermost = untracked(nullptr, /*all=*/true);
  std::erase_if(outermost,
                [](const std::string& path) { return path == ".git/" || path.ends_with("__pycache__/"); });
  base::Strings paths(outermost.begin(), outermost.end());
  for (const std::string& path : outermost) {
    if (!path.ends_with('/') || paths.size() >= kMostProducts) continue;
    const base::Fd dir = open_folder(top.get(), path);
    for (const auto& entry : fs::directory_iterator(base::name_of(dir.get())))
      paths.push_back(path + entry.path().filename().string());
  }
  paths.resize(std::min(paths.size(), kMostProducts));
  return paths;
}

SetupGuard::Paths SetupGuard::untracked(const Paths* known, bool all) const {
  const base::Fd top = base::open_file(tree_, O_PATH | O_DIRECTORY);
  Paths found;
  base::Strings folders{""};
  while (!folders.empty()) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const base::Fd dir = open_folder(top.get(), folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(base::name_of(dir.get()))) {
      const std::string name = entry.path().filename();
      const bool is_folder = !entry.is_symlink() && entry.is_directory();
      const std::string path = folder + name + (is_folder ? "/" : "");
      const bool is_tracked = tracked_.contains(path);
      if (known != nullptr && known->contains(path)) continue;
      if (!is_tracked && (all || is_folder || paths_.forbids(path, true) || measures_the_product(path)))
        found.insert(path);
      if (is_folder && (is_tracked || (known != nullptr && !holds_dependencies(dir.get(), name))))
        folders.push_back(path);
    }
  }
  return found;
}

}  // namespace bulkhead::runner
