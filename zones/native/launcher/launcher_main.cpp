// bulkhead-launcher prepares a run's root once, and clones each zone from it. It is a program of its own so
// that it has one thread and has never held a secret. native/protocol.h describes what it is told.

#include <linux/sched.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "zones/kernel/cgroups.h"
#include "zones/native/launcher/early_namespaces.h"
#include "zones/native/launcher/init.h"
#include "zones/native/launcher/root.h"

namespace bulkhead::zones {
namespace {

void report_failure(const base::Channel& zone, const std::string& text) noexcept {
  try {
    zone.send(encode(Report{Report::Kind::failed, text.substr(0, kReportLimit / 2)}));
  } catch (const std::exception&) {
    return;  // nobody is left to tell
  }
}

// Like fork. Being born in a cgroup is much faster than moving there, but only clone3 can do that, and
// container profiles often refuse clone3.
pid_t fork_init(int unified_cgroup, bool copy_mounts) {
  const std::uint64_t flags = CLONE_NEWPID | (copy_mounts ? CLONE_NEWNS : 0);
  clone_args arguments{.flags = flags | CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<std::uint64_t>(unified_cgroup)};
  return static_cast<pid_t>(base::checked("create a zone's mount and pid namespaces", [&] {
    return unified_cgroup >= 0 ? ::syscall(SYS_clone3, &arguments, sizeof arguments)
                               : ::syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  }));
}

class Launcher {
 public:
  Launcher(base::Channel& controller, const IdentityPlan& plan)
      : controller_(controller), cgroups_(plan.cgroups) {
    attempt([&] {
      identity_.emplace(plan.stand_in);
      children_.insert(early_.emplace(*identity_).maker());
      root_.emplace();
    });
  }
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  // Killing a zone's init makes the kernel kill every other process of that zone.
  ~Launcher() {
    for (const pid_t child : children_) ::kill(child, SIGKILL);
    for (const pid_t child : children_) ::waitpid(child, nullptr, 0);
    if (prepared_) ::setns(prepared_->host_mounts.get(), CLONE_NEWNS);
    remove_cgroups(cgroups_);
  }

  void begin_root(std::vector<Entry> entries) {
    attempt([&] { root_->add(entries, *identity_); });
    first_entries_ = std::move(entries);
  }

  void finish_root(RootPlan plan) {
    attempt([&] {
      root_->add(plan.entries, *identity_);
      plan.entries.insert(plan.entries.begin(), first_entries_.begin(), first_entries_.end());
      base::Fd host_mounts = std::move(*root_).enter();
      if (!plan.one_step) identity_->prepare_to_lend();
      prepared_ = {std::move(plan), std::move(*identity_), std::move(host_mounts)};
    });
  }

  void make_zone(const ZoneRequest& request, std::vector<base::Fd> fds) {
    const base::Channel zone(std::move(fds.at(0)));
    fds.erase(fds.begin());
    std::erase_if(children_, [](pid_t child) { return ::waitpid(child, nullptr, WNOHANG) == child; });
    if (!prepared_) return report_failure(zone, failure_);
    try {
      const bool unified = request.unified_cgroup;
      auto [network, users] = early_->take();
      prepared_->identity.prepare_to_assume(std::move(users));
      // The only zone needs no copy of the root, and takes the launcher's. No other may ever follow it there.
      const bool only_zone = prepared_->plan.one_step;
      if (only_zone && std::exchange(root_taken_, true))
        throw std::runtime_error("the launcher's one zone is gone");
      const pid_t init = fork_init(unified ? fds.at(0).get() : -1, !only_zone);
      if (unified) fds.clear();
      if (init == 0) be_init(zone, request.limits, std::move(fds), std::move(network));
      children_.insert(init);
    } catch (const std::exception& error) {
      report_failure(zone, error.what());
    }
  }

 private:
  // Errors reach the controller only on a zone's channel, so one from here waits for the first zone.
  void attempt(const auto& stage) {
    try {
      if (failure_.empty()) stage();
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  }

  [[noreturn]] void be_init(const base::Channel& zone, const ProcessLimits& limits,
                            std::vector<base::Fd> cgroup_tasks, base::Fd network) noexcept {
    try {
      controller_.close();
      run_init(*prepared_, zone, limits, std::move(cgroup_tasks), std::move(network));
    } catch (const std::exception& error) {
      report_failure(zone, error.what());
    }
    ::_exit(0);
  }

  base::Channel& controller_;
  base::Strings cgroups_;
  std::optional<Identity> identity_;
  std::optional<EarlyNamespaces> early_;
  std::optional<NewRoot> root_;
  std::vector<Entry> first_entries_;
  std::optional<Prepared> prepared_;
  bool root_taken_ = false;
  std::string failure_;
  std::set<pid_t> children_;
};

void serve(base::Channel controller) {
  const auto identity = controller.receive(kPlanLimit);
  if (!identity) return;
  Launcher launcher(controller, decode<IdentityPlan>(identity->bytes));
  const auto system = controller.receive(kPlanLimit);
  if (!system) return;
  launcher.begin_root(decode<std::vector<Entry>>(system->bytes));
  const auto root = controller.receive(kPlanLimit);
  if (!root) return;
  launcher.finish_root(decode<RootPlan>(root->bytes));
  while (auto request = controller.receive(sizeof(ZoneRequest))) {
    launcher.make_zone(decode<ZoneRequest>(request->bytes), std::move(request->fds));
  }
}

}  // namespace
}  // namespace bulkhead::zones

int main() {
  using namespace bulkhead;
  try {
    ::umask(0);
    zones::serve(base::Channel(base::Fd(zones::kLauncherChannelFd)));
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}
