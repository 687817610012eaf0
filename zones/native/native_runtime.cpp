#include "zones/native/native_runtime.h"

#include <algorithm>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/helper_program.h"
#include "base/subprocess.h"
#include "policy/halt.h"
#include "zones/kernel/cgroups.h"
#include "zones/kernel/landlock.h"
#include "zones/kernel/privileges.h"
#include "zones/native/step_plan.h"
#include "zones/native/visible_limits.h"
#include "zones/native/zone.h"
#include "zones/view/view.h"

namespace bulkhead::zones {
namespace {

[[noreturn]] void unsatisfiable(const std::string& message) {
  throw policy::Halt(policy::HaltReason::isolation_unsatisfiable, message);
}

// The launcher's process, which takes every zone and cgroup with it when its channel closes.
class LauncherProcess {
 public:
  explicit LauncherProcess(bool wait_at_end) : wait_at_end_(wait_at_end) {
    auto [ours, theirs] = base::Channel::pair();
    child_ = base::Child(
        {.argv = {base::helper_program("bulkhead-launcher")}, .cwd = "/", .extra = {theirs.fd()}});
    channel_ = std::move(ours);
  }
  LauncherProcess(const LauncherProcess&) = delete;
  LauncherProcess& operator=(const LauncherProcess&) = delete;
  ~LauncherProcess() {
    channel_.close();
    if (!wait_at_end_ && !base::readable(child_.pidfd())) {
      child_.detach();
      return;
    }
    if (child_.wait() == 0) return;
    remove_cgroups(cgroups_);
  }

  void begin(const IdentityPlan& plan) {
    cgroups_ = plan.cgroups;
    channel_.send(encode(plan));
  }

  const base::Channel& channel() const { return channel_; }
  pid_t pid() const { return child_.pid(); }

 private:
  bool wait_at_end_;
  base::Child child_;
  base::Channel channel_;
  base::Strings cgroups_;  // left to this process if the launcher is killed
};

// Only root can drop supplementary groups, so an ordinary user's zones keep them, and the receipt says so.
std::string kept_groups() {
  std::vector<gid_t> groups(std::max(::getgroups(0, nullptr), 0));
  groups.resize(std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  std::erase(groups, ::getegid());
  return groups.empty() ? "" : fmt::format(", keeping the host groups {}", fmt::join(groups, ", "));
}

class NativeRuntime final : public Runtime {
 public:
  explicit NativeRuntime(const RuntimeOptions& options)
      : policy_(options.policy),
        one_step_(options.one_step),
        launcher_(!options.one_step),
        stand_in_(stand_in_for_root()),
        limits_(policy_.limits, find_cgroup_parents(launcher_.pid())) {
    if (!stand_in_ && is_host_root()) {
      unsatisfiable(
          "zones would be root on the host, as this user namespace maps no other user; run bulkhead "
          "as an ordinary user, or outside the namespace");
    }
    launcher_.begin({stand_in_, limits_.cgroup_folders()});
    View view = plan_view(options, [&](const auto& entries) { launcher_.channel().send(encode(entries)); });
    variables_ = std::move(view.variables);
    // The process limit leaves room for three inits: the last step's, this one's and the next one's.
    const std::uint64_t inits = one_step_ ? 1 : 3;
    // Unless the root shows the cgroups, they are made while the launcher finishes it.
    const bool shown = has_visible_limits(limits_);
    if (shown) {
      limits_.enforce(inits);
      std::ranges::move(visible_limits(limits_), std::back_inserter(view.entries));
    }
    launcher_.channel().send(encode(RootPlan{std::move(view.entries), limits_.scratch_bytes(), one_step_}));
    if (!shown) limits_.enforce(inits);
    spare_ = take_zone();
  }

  StepResult run(const Step& step) override {
    const std::scoped_lock one_at_a_time(mutex_);
    const StepPlan plan = plan_step(step, policy_, variables_);
    const auto zone = take_zone();
    const auto second = step.apart ? take_zone() : nullptr;
    Watchdog watchdog(limits_, meters_.written_by(plan, limits_.disk_bytes()));
    zone->show_to(watchdog);
    Relay relay(step);
    if (second) {
      second->show_to(watchdog);
      zone->start_apart(step, plan_both(step), *second, relay, stand_in_);
    } else {
      zone->start(plan, relay, stand_in_);
    }
    // Namespaces are the slow part of a zone, so the next one's are made while this step runs.
    if (!one_step_) spare_ = std::make_unique<NativeZone>(launcher_.channel(), limits_);
    return zone->finish(step, plan.timeout, relay, watchdog);
  }

  std::vector<Layer> layers() const override {
    const std::string user = stand_in_ ? fmt::format("host uid {} and gid {}, which no account has",
                                                     stand_in_->uid, stand_in_->gid)
                                       : fmt::format("host uid {}{}", ::geteuid(), kept_groups());
    std::vector<Layer> all{{"namespaces", true, "user, mount, pid, network, ipc, uts, cgroup"},
                           {"privileges", true, "no capabilities, no new privileges, " + user},
                           {"seccomp", true, "allowlist; other calls fail with ENOSYS"},
                           Landlock::layer()};
    std::ranges::copy(limits_.layers(), std::back_inserter(all));
    return all;
  }

  std::optional<base::Owner> owner() const override { return stand_in_; }

 private:
  PlansApart plan_both(const Step& step) const {
    PlansApart plans = plan_apart(step, policy_, variables_, variables_);
    base::Strings shared(kSharedDirs.begin(), kSharedDirs.end());
    if (!step.work.empty()) std::erase(shared, kWorkDir);
    // So that a command finds the terminal that it was given under its name.
    shared.emplace_back("/dev/pts");
    plans.agent.shared = plans.commands.shared = shared;
    plans.agent.home.clear();
    return plans;
  }

  // The spare waited in the last step's cgroup, and may have been killed when that ran out of memory.
  std::unique_ptr<NativeZone> take_zone() {
    if (auto spare = std::move(spare_); spare && !spare->fault()) return spare;
    auto zone = std::make_unique<NativeZone>(launcher_.channel(), limits_);
    if (const auto fault = zone->fault()) unsatisfiable("can't start a zone: " + *fault);
    return zone;
  }

  policy::ZonePolicy policy_;
  bool one_step_;
  LauncherProcess launcher_;
  std::optional<base::Owner> stand_in_;
  ZoneLimits limits_;
  base::Environment variables_;
  std::mutex mutex_;
  DiskMeters meters_;
  std::unique_ptr<NativeZone> spare_;
};

}  // namespace

std::unique_ptr<Runtime> make_native_runtime(const RuntimeOptions& options) {
  return std::make_unique<NativeRuntime>(options);
}

}  // namespace bulkhead::zones
