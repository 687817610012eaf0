#include "zones/container/container_runtime.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "base/held_folder.h"
#include "base/helper_program.h"
#include "base/interrupts.h"
#include "policy/halt.h"
#include "zones/apart/crossing.h"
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

constexpr std::size_t kLargestCoveredProgram = 64 << 20;

// Init's answer to the plan. Nothing if it has failed.
std::optional<base::Channel::Message> greet(const base::Channel& init, const ContainerPlan& plan) {
  try {
    init.send(encode(plan));
    return init.receive(kReportLimit);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

[[noreturn]] void refuse_apart() {
  throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                     "under runsc an agent can't pass its commands to a second zone; give "
                     "--commands-beside-agent, or leave --oci-runtime out");
}

StepResult cancelled_step() {
  return {Ending::cancelled, 128 + SIGKILL, "was cancelled"};
}

// A container on its way to taking a step.
struct Berth {
  ContainerLaunch launch;
  Container* container = nullptr;
  std::unique_ptr<NativeZone> zone;
  base::Channel::Message greeting;
  std::optional<DiskMeter> home;

  // False if the step was cancelled first. Throws policy::Halt if init failed.
  bool await(int cancel_fd) {
    auto init = container->connect(cancel_fd);
    if (!init) return false;
    auto answer = greet(*init, launch.plan);
    if (answer && launch.plan.bridged) init = container->bridge(*init);
    zone = std::make_unique<NativeZone>(std::move(*init));
    if (answer && !zone->fault()) {
      greeting = std::move(*answer);
      return true;
    }
    zone.reset();
    container->fail();
  }
};

class ContainerRuntime final : public Runtime {
 public:
  explicit ContainerRuntime(const RuntimeOptions& options)
      : granted_variables_(granted_variables(options)),
        settings_{.policy = options.policy,
                  .user = container_user(),
                  .granted = granted_paths(options),
                  .folder = folder_.path()},
        limits_(options.policy.limits, {}) {
    // A run's receipt names the engine, and these two options rest on what only it can tell.
    const bool may_presume =
        options.one_step && options.policy.oci_runtime.empty() && !options.policy.limits.cpus;
    const auto presumed = may_presume ? presume_engine(options.policy.runtime) : std::nullopt;
    adopt(presumed ? *presumed : inspect_engine(options.policy.runtime));
    write_shared_files(settings_);
    for (const auto zone : {policy::Zone::agent, policy::Zone::exec}) {
      const std::string& name = image_for(options.policy, zone);
      if (name.empty() || images_.contains(name)) continue;
      images_[name] = find_image(name);
      if (!options.one_step)
        try_image(zone, zone == policy::Zone::agent ? options.programs : base::Strings());
    }
  }

  StepResult run(const Step& step) override {
    const std::scoped_lock one_at_a_time(mutex_);
    // Once init has reported, nothing else lives in a container, so nobody need wait for its removal.
    containers_.remove_if([](const Container& container) { return container.gone(); });
    while (containers_.size() > kMostLingering) containers_.pop_front();
    const Image& image = images_.at(required_image(settings_.policy, step.zone));
    if (step.apart) stop_presuming();
    if (step.apart) return run_apart(step, image);

    const StepPlan plan = plan_step(step, settings_.policy, variables_in(image));
    if (settings_.engine.presumed) {
      if (auto result = run_as_presumed(step, plan, image)) return std::move(*result);
      stop_presuming();
    }
    Berth berth = launch(plan, image);
    if (!berth.await(step.cancel_fd)) return cancelled_step();
    if (!berth.launch.plan.bridged) return supervise(step, plan, berth);
    // Killing the bridge does not kill the zone, so only the container's removal shows that it is dead.
    std::list<Container> awaited;
    awaited.splice(awaited.end(), containers_, std::prev(containers_.end()));
    return supervise(step, plan, berth);
  }

  std::vector<Layer> layers() const override {
    stop_presuming();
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
                settings_.has_own_kernel() ? Layer{"second kernel", true, "gVisor, which has no Landlock"}
                                           : Landlock::layer()});
    std::ranges::copy(limits_.layers(), std::back_inserter(all));
    return all;
  }

  std::optional<base::Owner> owner() const override {
    return ::geteuid() == 0 ? std::optional(settings_.user) : std::nullopt;
  }

 private:
  void adopt(EngineTraits engine) const {
    settings_.engine = std::move(engine);
    std::set<std::string> controllers = settings_.engine.controllers;
    if (settings_.has_own_kernel()) {
      check_for_own_kernel(settings_);
      // The cgroup would count that kernel's threads, and not the zone's processes.
      controllers.erase("pids");
    }
    limits_ = ZoneLimits(settings_.policy.limits, {});
    limits_.leave_to_engine(std::move(controllers));
  }

  void stop_presuming() const {
    if (settings_.engine.presumed) adopt(inspect_engine(settings_.policy.runtime));
  }

  Image find_image(const std::string& name) const {
    try {
      return inspect_image(settings_.engine, name);
    } catch (const policy::Halt&) {
      stop_presuming();  // the fault may be the engine's, which has another remedy
      throw;
    }
  }

  // Nothing if the container did not start, or lacks a presumed limit. It was then given no command.
  std::optional<StepResult> run_as_presumed(const Step& step, const StepPlan& plan, const Image& image) {
    Berth berth = launch(plan, image);
    try {
      if (!berth.await(step.cancel_fd)) return cancelled_step();
    } catch (const policy::Halt&) {
      return std::nullopt;
    }
    // No descriptor comes from another kernel.
    if (berth.greeting.fds.size() < 2) return std::nullopt;
    const base::Path cgroup = base::name_of(berth.greeting.fds[1].get());
    if (limits_.left_to_engine() && !cgroup_holds(cgroup, limits_.memory_bytes(), limits_.pids() + 1))
      return std::nullopt;
    return supervise(step, plan, berth);
  }

  Berth launch(const StepPlan& plan, const Image& image, const base::Path& shared = {},
               const std::string& survey = "") {
    require_own_folder(plan);
    Berth berth{plan_container(settings_, limits_, plan, image.id,
                               "bulkhead-" + base::to_hex(base::random_bytes(8)), shared)};
    berth.launch.plan.survey = survey;
    berth.container = &containers_.emplace_back(berth.launch);
    return berth;
  }

  StepResult supervise(const Step& step, const StepPlan& plan, Berth& berth) {
    Watchdog watchdog = watch(plan, berth, nullptr);
    Relay relay(step);
    berth.zone->start(plan, relay, owner());
    return berth.zone->finish(step, plan.timeout, relay, watchdog);
  }

  Watchdog watch(const StepPlan& plan, Berth& berth, DiskMeter* shared) {
    if (!berth.launch.plan.bridged) limits_.watch_container(berth.greeting.fds.at(1).get());
    std::vector<DiskMeter*> disks = meters_.written_by(plan, limits_.disk_bytes());
    if (shared != nullptr) disks.push_back(shared);
    // What is written to an overlay goes to the engine's own storage.
    if (berth.launch.home_is_overlay)
      disks.push_back(
          &berth.home.emplace(base::name_of(berth.greeting.fds.at(0).get()), limits_.disk_bytes()));
    Watchdog watchdog(limits_, std::move(disks));
    berth.zone->show_to(watchdog);
    return watchdog;
  }

  // The engine mounts the stub over the image's shells before init could set them aside, so they are copied
  // out of a container that runs nothing. False if the step was cancelled first.
  bool find_covers(const Image& image, int cancel_fd) {
    if (covers_.contains(image.id)) return true;
    Berth berth = launch({}, image, {}, variables_in(image).at("PATH"));
    if (!berth.await(cancel_fd)) return false;
    const auto programs = decode<base::Strings>(berth.greeting.bytes);
    std::vector<SupportMount> mounts;
    for (std::size_t index = 0; index < programs.size(); ++index) {
      const base::Path copy = folder_.path() / ("covered-" + base::to_hex(base::random_bytes(8)));
      const int original = berth.greeting.fds.at(index + 2).get();
      base::write_file(copy, base::read_all(original, kLargestCoveredProgram, programs[index]));
      std::filesystem::permissions(copy, std::filesystem::perms(0755));
      mounts.push_back({copy, std::string(kCoveredFolder) + programs[index]});
      mounts.push_back({base::helper_program(kStubProgram), programs[index]});
    }
    covers_[image.id] = std::move(mounts);
    return true;
  }

  void make_shared_folder(const base::Path& folder) const {
    std::filesystem::create_directory(folder);
    base::checked("chown " + folder.string(),
                  [&] { return ::chown(folder.c_str(), settings_.user.uid, settings_.user.gid); });
    std::filesystem::permissions(folder, std::filesystem::perms(01777));
  }

  // The engine would make these as its own root, whose files this process could not remove.
  void make_mount_points(const base::Path& shared) const {
    for (const GrantedPath& path : settings_.granted) {
      if (!within(path.inside, "/tmp")) continue;
      base::Path place = shared;
      for (const base::Path& name : base::Path(path.inside).parent_path().relative_path())
        make_shared_folder(place /= name);
    }
  }

  StepResult run_apart(const Step& step, const Image& image) {
    if (settings_.has_own_kernel()) refuse_apart();
    const Image& exec_image = images_.at(required_image(settings_.policy, policy::Zone::exec));
    if (!find_covers(image, step.cancel_fd)) return cancelled_step();
    PlansApart plans = plan_apart(step, settings_.policy, variables_in(image), variables_in(exec_image));
    std::ranges::copy(covers_.at(image.id), std::back_inserter(plans.agent.mounts));
    const base::TempDir shared(folder_.path());
    make_shared_folder(shared.path() / "tmp");
    make_mount_points(shared.path());
    if (step.work.empty())
      make_shared_folder(plans.agent.work = plans.commands.work = shared.path() / "work");
    DiskMeter shared_meter(shared.path(), limits_.disk_bytes());

    Berth agent = launch(plans.agent, image, shared.path());
    Berth commands = launch(plans.commands, exec_image, shared.path());
    if (!agent.await(step.cancel_fd) || !commands.await(step.cancel_fd)) return cancelled_step();
    Watchdog watchdog = watch(plans.commands, commands, &shared_meter);
    agent.zone->show_to(watchdog);
    Relay relay(step);
    agent.zone->start_apart(step, plans, *commands.zone, relay, owner());
    return agent.zone->finish(step, plans.agent.timeout, relay, watchdog);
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
  // Mutable, as layers() reports nothing that is only presumed.
  mutable ContainerSettings settings_;
  mutable ZoneLimits limits_;
  std::map<std::string, Image> images_;                      // by the name given
  std::map<std::string, std::vector<SupportMount>> covers_;  // by the image's id
  std::mutex mutex_;
  DiskMeters meters_;
  std::list<Container> containers_;
};

}  // namespace

std::unique_ptr<Runtime> make_container_runtime(const RuntimeOptions& options) {
  return std::make_unique<ContainerRuntime>(options);
}

}  // namespace bulkhead::zones
