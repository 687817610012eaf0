#include "runner/engine/setup/surroundings.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/helper_program.h"
#include "base/json.h"
#include "clone/disk.h"
#include "runner/engine/setup/survey.h"
#include "zones/view/view.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostMountedFiles = 500'000;
// Deep enough for a version manager's choice of version, and for the programs of an installation.
constexpr std::ptrdiff_t kToolchainDepth = 2;
// Each changes when the system's packages do.
constexpr std::array kPackageLists{"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite",
                                   "/var/lib/pacman/local", "/lib/apk/db/installed", "/etc/ld.so.cache"};

class Stamps {
 public:
  void add_text(std::string_view text) { digest_.update(fmt::format("{}:{}", text.size(), text)); }

  void add_file(const std::string& path) {
    struct stat info{};
    if (::stat(path.c_str(), &info) == 0) add(path, info);
  }

  // What is in a folder, but not its own time, which a lock file or a temporary one changes.
  void add_tree(const std::string& top, std::optional<std::ptrdiff_t> depth) {
    const base::Fd dir(::open(top.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!dir) return add_file(top);
    add_text(top);
    survey(dir.get(), [&](const std::string& path, const struct stat& info) {
      if (++count_ > kMostMountedFiles)
        throw std::runtime_error(top + " has too many files to tell if it changed");
      if (!S_ISDIR(info.st_mode)) {
        add(path, info);
        return false;
      }
      add_text(path);
      if (depth && (path == ".git" || std::ranges::count(path, '/') + 1 >= *depth)) return false;
      return ::faccessat(dir.get(), path.c_str(), R_OK | X_OK, 0) == 0;
    });
  }

  // Through links, which is how most programs get onto PATH.
  void add_programs(const base::Path& folder) {
    std::error_code unreadable;
    std::vector<base::Path> programs(std::filesystem::directory_iterator(folder, unreadable), {});
    std::ranges::sort(programs);
    for (const base::Path& program : programs) add_file(program);
  }

  std::string hex() const { return digest_.hex(); }

 private:
  void add(const std::string& path, const struct stat& info) {
    add_text(fmt::format("{} {} {} {}", path, info.st_mode, info.st_size, clone::nanoseconds(info.st_ctim)));
  }

  base::Hasher digest_;
  std::size_t count_ = 0;
};

void add_toolchains(const policy::ZonePolicy& policy, Stamps& stamps) {
  const zones::View view = zones::plan_view({.policy = {.env = policy.env}});
  for (const auto& [name, value] : view.variables) stamps.add_text(name + "=" + value);
  for (const zones::Entry& entry : view.entries) {
    if (entry.kind == zones::Entry::Kind::toolchain) stamps.add_tree(entry.path, kToolchainDepth);
  }
  for (const std::string_view folder : base::split(view.variables.at("PATH"), ':'))
    stamps.add_programs(folder);
  for (const char* list : kPackageLists) stamps.add_file(list);
}

}  // namespace

std::string describe_surroundings(const policy::RunSettings& settings, const std::string& subdir,
                                  const zones::Runtime& runtime, const std::string& registries) {
  policy::RunSettings relevant{.zones = settings.zones, .hermetic = settings.hermetic};
  // Limits decide whether set-up ends, and not what it makes.
  relevant.zones.limits = {};
  relevant.egress.setup_allow = settings.egress.setup_allow;
  relevant.egress.resolve = settings.egress.resolve;

  Stamps stamps;
  for (const std::string& text : {std::string(base::version()), settings.loop.setup, subdir, registries,
                                  base::to_text(policy::settings_to_json(relevant))})
    stamps.add_text(text);
  for (const auto& [name, value] : zones::granted_variables({.policy = settings.zones}))
    stamps.add_text(name + "=" + value);
  for (const std::string& mount : settings.zones.mounts_ro) stamps.add_tree(mount, std::nullopt);
  if (!settings.zones.in_containers()) add_toolchains(settings.zones, stamps);
  for (const zones::Layer& layer : runtime.layers()) {
    if (layer.name == "exec image") stamps.add_text(layer.detail);
  }
  return stamps.hex();
}

}  // namespace bulkhead::runner
