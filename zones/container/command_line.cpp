#include "zones/container/command_line.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/helper_program.h"
#include "policy/halt.h"
#include "zones/container/names.h"
#include "zones/container/seccomp_profile.h"
#include "zones/kernel/landlock.h"
#include "zones/kernel/privileges.h"
#include "zones/native/step_plan.h"
#include "zones/view/host_paths.h"
#include "zones/view/view.h"

namespace bulkhead::zones {
namespace {

constexpr std::string_view kProfileFile = "seccomp.json";
constexpr std::string_view kOwnResolverFile = "resolv.conf";
constexpr std::string_view kNoResolverFile = "offline.conf";
constexpr std::string_view kEmptyFolder = "empty";
// runc takes 64 KiB of host paths for all of a container's mounts. A change to a path that doesn't fit is
// still caught, by the guards.
constexpr std::size_t kReadOnlyPathBytes = 32 << 10;
// runsc does not start with a few hundred mounts.
constexpr std::size_t kMostBridgedPaths = 100;

// Engines read a --mount as a line of CSV, so a quoted field can't add an option, whatever a file is named.
std::string csv_field(std::string_view text) {
  if (text.find_first_of(",\"\n") == std::string_view::npos) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// An overlay's options can't be quoted, so a path with one of their separators is refused.
std::string overlay_path(const std::string& path) {
  if (path.find_first_of(":,\"\\\n") == std::string::npos) return path;
  throw policy::Halt(
      policy::HaltReason::isolation_unsatisfiable,
      "a container engine can't mount " + path + "; use a path with no colon, comma, quote or backslash");
}

class CommandLine {
 public:
  CommandLine(const ContainerSettings& settings, const ZoneLimits& limits, const StepPlan& step,
              base::Path shared)
      : settings_(settings),
        limits_(limits),
        step_(step),
        shared_(std::move(shared)),
        podman_(settings.engine.is_podman()) {}

  ContainerLaunch build(const std::string& image, const std::string& name) && {
    launch_ = {.name = name, .socket = settings_.folder / name, .plan = {.limits = limits_.request().limits}};
    launch_.argv = settings_.engine.client();
    const std::string& oci_runtime = settings_.policy.oci_runtime;
    if (podman_ && !oci_runtime.empty()) add({"--runtime", oci_runtime});
    if (settings_.has_own_kernel()) add_bridge();
    add({"run", "--rm", "--name", name, "--pull", "never"});
    if (!podman_ && !oci_runtime.empty()) add({"--runtime", oci_runtime});
    add_isolation();
    add_limits();
    add_own_files();
    add_work();
    add_home();
    if (shared_.empty()) {
      add_scratch("/tmp");
    } else {
      bind(shared_ / "tmp", "/tmp", Access::write);
    }
    for (const char* folder : {"/var/tmp", "/run", "/dev/shm"}) add_scratch(folder);
    for (const auto& mount : step_.mounts) bind(mount.host, mount.inside);
    for (const auto& cover : step_.covers) bind(cover.host, cover.inside);
    for (const auto& path : settings_.granted) add_granted(path);
    add({"--workdir", "/", "--entrypoint", std::string(kContainerInit), "--", image});
    return std::move(launch_);
  }

 private:
  enum class Access { read, write };

  void add(std::initializer_list<std::string> words) { launch_.argv.insert(launch_.argv.end(), words); }

  bool forbids_execution(std::string_view place) const {
    return step_.role == StepPlan::Role::agent &&
           (within(place, kWorkDir) || std::ranges::count(kSharedDirs, place) > 0);
  }

  void bind(const std::string& host, std::string_view inside, Access access = Access::read) {
    add({"--mount", fmt::format("type=bind,{},{}{}{}", csv_field("src=" + host),
                                csv_field(fmt::format("dst={}", inside)), access == Access::read ? ",ro" : "",
                                podman_ && forbids_execution(inside) ? ",noexec" : "")});
  }

  // Docker takes these flags only from its daemon's settings.
  void add_bridge() {
    launch_.plan.bridged = true;
    launch_.plan.memory_bytes = limits_.memory_bytes();
    // Init's own threads count as processes: one for the step, and one for each stream and port.
    launch_.plan.limits.processes += 4 + step_.ports.size();
    if (!podman_) return;
    add({"--runtime-flag", "host-uds=open", "--runtime-flag", "network=none"});
    if (settings_.engine.controllers.empty()) add({"--runtime-flag", "ignore-cgroups"});
  }

  // Defaults are spelt out too, since the engine's configuration can change them.
  void add_isolation() {
    add({"--network", "none", "--read-only", "--cap-drop", "all", "--security-opt", "no-new-privileges",
         "--security-opt", "seccomp=" + (settings_.folder / kProfileFile).string(),
         // With SELinux's labels, the clone would have to be relabelled and the socket could not be reached.
         "--security-opt", "label=disable", "--user",
         fmt::format("{}:{}", settings_.user.uid, settings_.user.gid), "--userns",
         settings_.engine.rootless ? "keep-id" : "host", "--ipc", "private", "--hostname",
         std::string(kZoneName), "--sysctl", "net.ipv4.ip_unprivileged_port_start=0", "--log-driver", "none",
         "--init=false", "--no-healthcheck"});
    // Docker would take ::1 off loopback.
    if (!podman_ && std::filesystem::exists("/proc/sys/net/ipv6"))
      add({"--sysctl", "net.ipv6.conf.all.disable_ipv6=0"});
    if (!podman_) return;
    add({"--pid", "private", "--uts", "private", "--http-proxy=false", "--env-host=false",
         "--read-only-tmpfs=false", "--image-volume", "ignore", "--systemd", "false"});
  }

  void add_limits() {
    if (limits_.has_cgroup("memory")) {
      const std::string bytes = std::to_string(limits_.memory_bytes());
      add({"--memory", bytes, "--memory-swap", bytes});
    }
    if (limits_.has_cgroup("pids")) add({"--pids-limit", std::to_string(limits_.pids() + 1)});
    if (limits_.has_cgroup("cpu"))
      add({"--cpus", fmt::format("{}", settings_.policy.limits.cpus.value_or(0))});
  }

  void add_own_files() {
    bind(base::helper_program("bulkhead-init"), kContainerInit);
    bind(launch_.socket, kControllerSocket);
    for (const Entry& file : own_files(settings_.user))
      bind(settings_.folder / base::Path(file.path).filename(), file.path);
    bind(settings_.folder / (step_.egress ? kOwnResolverFile : kNoResolverFile), "/etc/resolv.conf");
  }

  void add_scratch(std::string_view folder) {
    const std::string owner =
        podman_ ? "U,notmpcopyup" : fmt::format("uid={},gid={}", settings_.user.uid, settings_.user.gid);
    const bool shared = folder.ends_with("/tmp") || folder == "/dev/shm";
    add({"--tmpfs",
         fmt::format("{}:{},size={},mode={},{}", folder, forbids_execution(folder) ? "noexec" : "exec",
                     limits_.scratch_bytes(), shared ? 1777 : 755, owner)});
    launch_.plan.scratch.emplace_back(folder);
  }

  // The engine follows symbolic links on the host, so a read-only path that has one is passed over. No zone
  // is running that could add a link after this check.
  void add_work() {
    if (step_.work.empty()) return add_scratch(kWorkDir);
    const std::string work = real_path(step_.work).value_or(step_.work);
    show_work(work, kWorkDir);
    if (!step_.work_path.empty()) show_work(work, step_.work_path);
  }

  void show_work(const std::string& work, std::string_view place) {
    bind(work, place, Access::write);
    std::set<std::string> kept;
    std::size_t bytes = 0;
    for (const auto& path : step_.read_only) {
      const std::string host = work + "/" + path;
      // Engines store paths as JSON, which would turn other bytes into another name.
      if (base::printable(path) != path || real_path(host) != host) continue;
      bytes += host.size() + 1;
      if (bytes > kReadOnlyPathBytes / (step_.work_path.empty() ? 1 : 2)) return;
      if (launch_.plan.bridged && kept.size() == kMostBridgedPaths) return;
      if (kept.insert(path).second) bind(host, fmt::format("{}/{}", place, path));
    }
  }

  void add_home() {
    if (step_.home.empty()) return add_scratch(kHomeDir);
    // Two containers can't share an overlay, so an agent sees the home as its commands found it.
    if (step_.role == StepPlan::Role::agent) return bind(step_.home, kHomeDir);
    if (step_.keep_home) return bind(step_.home, kHomeDir, Access::write);
    // What is written to an overlay is measured through a descriptor of init's.
    launch_.home_is_overlay = podman_ && !launch_.plan.bridged;
    if (launch_.home_is_overlay)
      return add({"--volume", fmt::format("{}:{}:O", overlay_path(step_.home), kHomeDir)});
    // Docker has no mount whose changes are thrown away, so init copies the home into a tmpfs.
    add_scratch(kHomeDir);
    bind(step_.home, kHomeSeed);
    launch_.plan.copy_home = true;
  }

  // Through an overlay, a socket in the folder is another inode, with nobody at its other end.
  void add_granted(const GrantedPath& path) {
    if (!path.folder) return bind(path.host, path.inside);
    std::string place = path.inside;
    if (podman_) {
      // Podman's overlays can't be read-only. Landlock makes them so, but only outside the scratch folders.
      if (std::ranges::any_of(kScratchDirs, [&](auto folder) { return within(place, folder); })) {
        place.insert(0, "/.host");
        launch_.plan.links.push_back({Entry::Kind::link, path.inside, place});
      }
      add({"--volume", fmt::format("{}:{}:O", overlay_path(path.host), overlay_path(place))});
    } else {
      // With no upper layer, an overlay is read-only.
      add({"--mount",
           fmt::format("type=volume,dst={},volume-nocopy,volume-driver=local,volume-opt=type=overlay,"
                       "volume-opt=device=overlay,volume-opt=o=lowerdir={}:{}",
                       overlay_path(place), overlay_path(path.host),
                       overlay_path(settings_.folder / kEmptyFolder))});
    }
    for (const auto& mask : path.masks) {
      bind(std::filesystem::is_directory(mask) ? settings_.folder / kEmptyFolder : "/dev/null",
           place + mask.substr(path.host.size()));
    }
  }

  const ContainerSettings& settings_;
  const ZoneLimits& limits_;
  const StepPlan& step_;
  base::Path shared_;
  bool podman_;
  ContainerLaunch launch_;
};

}  // namespace

std::vector<GrantedPath> granted_paths(const RuntimeOptions& options) {
  HostPaths checked(options.hidden);
  std::map<std::string, GrantedPath> by_place;
  for (const auto& given : options.policy.mounts_ro) {
    checked.grant(given);
    const std::string inside = (base::Path(given) / "").lexically_normal().parent_path();
    by_place[inside] = {real_path(given).value_or(given), inside, std::filesystem::is_directory(given)};
  }
  const std::vector<Entry> entries = checked.entries();
  std::vector<GrantedPath> paths;
  for (auto& [inside, path] : by_place) {
    if (std::ranges::any_of(paths,
                            [&path = path](const auto& outer) { return within(path.inside, outer.inside); }))
      continue;
    if (path.folder && options.policy.runtime == "podman" && Landlock::abi() == 0) {
      throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                         "--mount-ro " + inside +
                             ": under podman a folder takes Landlock, which this kernel lacks; "
                             "name its files, or put it in the image");
    }
    for (const Entry& entry : entries) {
      if (entry.kind == Entry::Kind::mask && within(entry.path, path.host)) path.masks.push_back(entry.path);
    }
    if (std::ranges::count(path.masks, path.host) == 0) paths.push_back(path);
  }
  return paths;
}

bool ContainerSettings::has_own_kernel() const {
  const base::Path runtime = policy.oci_runtime.empty() ? engine.oci_runtime : policy.oci_runtime;
  return runtime.filename().native().starts_with("runsc");
}

void check_for_own_kernel(const ContainerSettings& settings) {
  const auto refuse = [](const std::string& message) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable, message);
  };
  if (settings.policy.limits.cpus && !settings.engine.controllers.contains("cpu"))
    refuse("under runsc, --cpus takes a cgroup, which the engine can't make here; leave it out");
  const auto folder = std::ranges::find_if(settings.granted, &GrantedPath::folder);
  if (folder != settings.granted.end() && settings.engine.is_podman()) {
    refuse(
        "--mount-ro " + folder->inside +
        ": under podman a folder takes Landlock, which runsc lacks; name its files, or put it in the image");
  }
}

base::Owner container_user() {
  if (::geteuid() != 0) return {::geteuid(), ::getegid()};
  if (const auto stand_in = stand_in_for_root()) return *stand_in;
  throw policy::Halt(
      policy::HaltReason::isolation_unsatisfiable,
      "zones would be root, as this user namespace maps no other user; run bulkhead outside it");
}

void write_shared_files(const ContainerSettings& settings) {
  // The folder is private; inside a container, its files must be readable whatever the umask.
  const auto put = [&](const base::Path& name, std::string_view text) {
    base::write_file(settings.folder / name, text);
    std::filesystem::permissions(settings.folder / name, std::filesystem::perms(0644));
  };
  put(kProfileFile, seccomp_profile());
  put(kOwnResolverFile, kOwnResolver);
  put(kNoResolverFile, kNoResolver);
  for (const Entry& file : own_files(settings.user)) put(base::Path(file.path).filename(), file.text);
  std::filesystem::create_directory(settings.folder / kEmptyFolder);
}

ContainerLaunch plan_container(const ContainerSettings& settings, const ZoneLimits& limits,
                               const StepPlan& step, const std::string& image, const std::string& name,
                               const base::Path& shared) {
  return CommandLine(settings, limits, step, shared).build(image, name);
}

base::Strings preview_container(const RuntimeOptions& options, const Step& step) {
  const policy::ZonePolicy& policy = options.policy;
  const ContainerSettings settings{
      .policy = policy,
      .engine = {.program = policy.runtime, .rootless = policy.runtime == "podman" && ::geteuid() != 0},
      .user = container_user(),
      .granted = granted_paths(options),
      .folder = "TEMP"};
  ZoneLimits limits(policy.limits, {});
  limits.leave_to_engine({"memory", "pids", "cpu"});
  Step without_home = step;
  without_home.home.clear();
  StepPlan plan = plan_step(without_home, policy, {});
  plan.home = step.home;
  return plan_container(settings, limits, plan, required_image(policy, step.zone), "bulkhead-ID").argv;
}

}  // namespace bulkhead::zones
