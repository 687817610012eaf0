#include "zones/container/container_runtime.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "base/held_folder.h"
#include "base/interrupts.h"
#include "policy/halt.h"
#include "zones/container/container.h"
#include "zones/container/names.h"
#include "zones/kernel/landlock.h"
#include "zones/native/step_plan.h"
#include "zones/native/zone.h"
#include "zones/view/view.h"

namespace bulkhead::zones {
namespace {

constexpr std::string_view kUsualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
// How many containers the engine may still be removing when the next one starts.
constexpr std::size_t kMostLingering = 2;

// Init's answer to the plan: its home and its cgroups. Empty if it has failed.
std::vector<base::Fd> greet(const base::Channel& init, const ContainerPlan& plan) {
  try {
    init.send(encode(plan));
    auto reply = init.receive(0);
    return reply ? std::move(reply->fds) : std::vector<base::Fd>();
  } catch (const std::system_error&) {
    return {};
  }
}

class ContainerRuntime final : public Runtime {
 public:
  explicit ContainerRuntime(const RuntimeOptions& options)
      : granted_variables_(granted_variables(options)),
        settings_{.policy = options.policy,
                  .user = container_user(),
                  .granted = granted_paths(options),
                  .folder = folder_.path()},
        limits_(options.policy.limits, {}) {
    settings_.engine = inspect_engine(options.policy.runtime);
    limits_.leave_to_engine(settings_.engine.controllers);
    write_shared_files(settings_);
    for (const auto zone : {policy::Zone::agent, policy::Zone::exec}) {
      const std::string& name = image_for(options.policy, zone);
      if (name.empty() || images_.contains(name)) continue;
      images_[name] = inspect_image(settings_.engine, name);
      if (!options.one_step)
        try_image(zone, zone == policy::Zone::agent ? options.programs : base::Strings());
    }
  }

  StepResult run(const Step& step) override {
    const std::scoped_lock one_at_a_time(mutex_);
    const Image& image = images_.at(required_image(settings_.policy, step.zone));
    const StepPlan plan = plan_step(step, settings_.policy, variables_in(image));
    require_own_folder(plan);
    const auto launch =
        plan_container(settings_, limits_, plan, image.id, "bulkhead-" + base::to_hex(base::random_bytes(8)));
    // Once init has reported, nothing else lives in a container, so nobody need wait for its removal.
    containers_.remove_if([](const Container& container) { return container.gone(); });
    if (containers_.size() > kMostLingering) containers_.pop_front();
    Container& container = containers_.emplace_back(launch);

    auto init = container.connect(step.cancel_fd);
    if (!init) return {Ending::cancelled, 128 + SIGKILL, "was cancelled"};
    if (const auto result = supervise(step, plan, launch, std::move(*init))) return *result;
    container.fail();
  }

  std::vector<Layer> layers() const override {
    const EngineTraits& engine = settings_.engine;
    const std::string& chosen = settings_.policy.oci_runtime;
    std::vector<Layer> all{
        {"container engine", true,
         fmt::format("{} {}{}, with {}", engine.program, engine.version, engine.rootless ? ", rootless" : "",
                     chosen.empty() ? engine.oci_runtime : chosen)}};
    for (const auto zone : {policy::Zone::agent, policy::Zone::exec}) {
      const auto found = images_.find(image_for(settings_.policy, zone));
      if (found == images_.end()) continue;
      all.push_back({fmt::format("{} image", policy::name(zone)), true, describe_image(found->second)});
    }
    all.insert(all.end(),
               {{"namespaces", true,
                 fmt::format("{}mount, pid, network, ipc, uts", engine.rootless ? "user, " : "")},
                {"privileges", true,
                 fmt::format("no capabilities, no new privileges, host uid {}", settings_.user.uid)},
                {"seccomp", true, "allowlist; other calls fail with ENOSYS"},
                Landlock::layer()});
    std::ranges::copy(limits_.layers(), std::back_inserter(all));
    return all;
  }

  std::optional<base::Owner> owner() const override {
    return ::geteuid() == 0 ? std::optional(settings_.user) : std::nullopt;
  }

 private:
  // Nothing if init failed before it could take the step.
  std::optional<StepResult> supervise(const Step& step, const StepPlan& plan, const ContainerLaunch& launch,
                                      base::Channel init) {
    const std::vector<base::Fd> places = greet(init, launch.plan);
    NativeZone zone(std::move(init));
    if (places.size() != 2 || zone.fault()) return std::nullopt;
    limits_.watch_container(places[1].get());
    std::vector<DiskMeter*> disks = meters_.written_by(plan, limits_.disk_bytes());
    // What is written to an overlay goes to the engine's own storage.
    std::optional<DiskMeter> home;
    if (launch.home_is_overlay)
      disks.push_back(&home.emplace(base::name_of(places[0].get()), limits_.disk_bytes()));
    Watchdog watchdog(limits_, std::move(disks), zone.proc(), zone.scratch());
    Relay relay(step);
    zone.start(plan, relay, owner());
    return zone.finish(step, plan.timeout, relay, watchdog);
  }

  // So that an engine which can't run the image, or an image without the agent, is found before any spend.
  void try_image(policy::Zone zone, base::Strings programs) {
    std::string missing;
    programs.insert(
        programs.begin(),
        {"sh", "-c", R"(for p; do command -v "$p" >/dev/null || { echo "$p"; exit 1; }; done)", "sh"});
    const StepResult result = run({.zone = zone,
                                   .argv = programs,
                                   .output =
                                       [&](Stream stream, std::string_view text) {
                                         if (stream == Stream::out && missing.empty()) missing = text;
                                       },
                                   .cancel_fd = base::interrupt_fd(),
                                   .services = false});
    base::throw_if_interrupted();
    // A limit that is too tight even for this is the first real step's to report.
    if (result.status == 0 || result.ending != Ending::exited) return;
    throw policy::Halt(
        policy::HaltReason::isolation_unsatisfiable,
        fmt::format("the image {} has no `{}` that its zone can run; add it to the image",
                    image_for(settings_.policy, zone), missing.empty() ? "sh" : base::trim(missing)));
  }

  base::Environment variables_in(const Image& image) const {
    base::Environment from_image = image.variables;
    // These describe the image's own user, whom no zone runs as.
    for (const char* name : {"HOME", "USER", "LOGNAME"}) from_image.erase(name);
    base::Environment variables = granted_variables_;
    variables.merge(from_image);
    variables.merge(basic_variables());
    variables.emplace("PATH", kUsualPath);
    return variables;
  }

  void require_own_folder(const StepPlan& plan) const {
    struct stat info{};
    if (!owner() || ::stat(plan.work.c_str(), &info) != 0 || info.st_uid == settings_.user.uid) return;
    throw policy::Halt(
        policy::HaltReason::isolation_unsatisfiable,
        "containers that root starts have a user of their own, who can't write in " + plan.work +
            "; run bulkhead as that folder's owner if that is not root, or use --runtime native");
  }

  base::HeldFolder folder_;
  base::Environment granted_variables_;
  ContainerSettings settings_;
  ZoneLimits limits_;
  std::map<std::string, Image> images_;  // by the name given
  std::mutex mutex_;
  DiskMeters meters_;
  std::list<Container> containers_;
};

}  // namespace

std::unique_ptr<Runtime> make_container_runtime(const RuntimeOptions& options) {
  return std::make_unique<ContainerRuntime>(options);
}

}  // namespace bulkhead::zones
