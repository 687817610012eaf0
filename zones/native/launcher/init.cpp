#include "zones/native/launcher/init.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "zones/kernel/privileges.h"
#include "zones/native/launcher/network.h"
#include "zones/native/launcher/processes.h"
#include "zones/native/launcher/root.h"
#include "zones/native/launcher/services.h"
#include "zones/native/launcher/zone_files.h"

namespace bulkhead::zones {
namespace {

constexpr int kKilledStatus = 128 + SIGKILL;

void enter_namespaces(std::vector<base::Fd> cgroup_tasks, const base::Fd& network) {
  // "0" means the writing thread. The kernel moves that one without the slow lock that any other id needs.
  for (const auto& tasks : cgroup_tasks) base::write_all(tasks.get(), "0");
  cgroup_tasks.clear();
  base::checked("create the zone's namespaces (see the user.max_*_namespaces sysctls)", [&] {
    return ::unshare((network ? 0 : CLONE_NEWNET) | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP);
  });
  if (network)
    base::checked("enter the zone's network", [&] { return ::setns(network.get(), CLONE_NEWNET); });
  base::checked("set the host name", [] { return ::sethostname(kZoneName.data(), kZoneName.size()); });
}

void lower_limit(__rlimit_resource resource, rlim_t value) {
  rlimit limit{};
  base::checked("getrlimit", [&] { return ::getrlimit(resource, &limit); });
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  base::checked("setrlimit", [&] { return ::setrlimit(resource, &limit); });
}

// Chooses cores from the current one onwards, so that runs side by side don't all take the same ones.
void keep_to_cores(std::uint64_t count) {
  cpu_set_t allowed;
  cpu_set_t kept{};
  base::checked("sched_getaffinity", [&] { return ::sched_getaffinity(0, sizeof allowed, &allowed); });
  const int first = std::max(::sched_getcpu(), 0);
  for (int step = 0; step < CPU_SETSIZE && std::cmp_less(CPU_COUNT(&kept), count); ++step) {
    if (const int core = (first + step) % CPU_SETSIZE; CPU_ISSET(core, &allowed)) CPU_SET(core, &kept);
  }
  base::checked("sched_setaffinity", [&] { return ::sched_setaffinity(0, sizeof kept, &kept); });
}

void apply_limits(const ProcessLimits& limits) {
  lower_limit(RLIMIT_CORE, 0);
  if (limits.data_bytes != 0) lower_limit(RLIMIT_DATA, limits.data_bytes);
  if (limits.file_bytes != 0) lower_limit(RLIMIT_FSIZE, limits.file_bytes);
  if (limits.processes != 0) lower_limit(RLIMIT_NPROC, limits.processes);
  if (limits.cores != 0) keep_to_cores(limits.cores);
}

// The order matters. The Landlock rules are drawn up first, while every folder can still be opened. The
// change of user comes next, because it resets both the undumpable flag and the parent-death signal. Then
// confine_init takes away, in turn:
//   resources      by limits that can only be lowered;
//   capabilities   and new privileges, which Landlock and seccomp require of an unprivileged process;
//   files          by Landlock;
//   system calls   by seccomp, last, since it forbids calls that the earlier steps make.
void confine(Prepared& prepared, const ProcessLimits& limits, bool forbid_setuid) {
  Landlock landlock = zone_ruleset();
  prepared.host_mounts.reset();
  prepared.identity.assume();
  confine_init(std::move(landlock), limits, forbid_setuid);
  base::checked("tie the zone to the launcher", [] { return ::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0); });
}

// Returns the master, and fills `streams` with the other end.
base::Fd open_terminal(std::vector<base::Fd>& streams) {
  base::Fd master = base::open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
  base::checked("unlock a pty", [&] { return ::unlockpt(master.get()); });
  while (streams.size() < 3) {
    streams.emplace_back(base::checked(
        "open a pty", [&] { return ::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC); }));
  }
  return master;
}

// False if the controller has given up on the step.
bool hand_over(const base::Channel& controller, const StepPlan& step, std::vector<base::Fd>& streams) {
  std::vector<base::Fd> owned;
  owned.reserve(step.ports.size() + 1);
  for (const Port port : step.ports) owned.push_back(bind_port(port));
  if (step.terminal) owned.push_back(open_terminal(streams));
  controller.send(encode(Report{Report::Kind::confined}), loans_of(owned));
  return controller.receive(0).has_value();
}

Report run_step(const StepPlan& step, std::vector<base::Fd> streams, int stop_fd) {
  Processes processes(step.env, stop_fd, step.timeout);
  Report report{.kind = Report::Kind::ended, .status = kKilledStatus};
  if (::chdir(step.cwd.c_str()) != 0) {
    // An earlier step may have removed the folder. That fails this step, as a `cd` would, but not the run.
    base::write_all(streams.at(2).get(), "bulkhead: can't enter " + step.cwd + "\n");
    return {.kind = Report::Kind::ended, .status = 126};
  }
  for (const auto& service : step.services) {
    const auto failure = start_service(service, processes);
    if (!failure || step.services_optional) continue;
    processes.kill_all();
    return {.kind = Report::Kind::service_failed, .text = *failure, .status = 1};
  }
  // What a service tried while it started is not the command's doing.
  const std::uint64_t earlier_attempts = step.services.empty() ? 0 : count_network_attempts();

  const pid_t command =
      processes.start(step.argv, {streams.at(0).get(), streams.at(1).get(), streams.at(2).get()});
  streams.clear();
  bool may_go_on = true;  // until the time is up, or the controller stops the step
  while (may_go_on && !processes.status(command)) may_go_on = processes.wait(step.timeout);
  if (!processes.status(command) && processes.out_of_time()) report.kind = Report::Kind::timed_out;
  report.leftovers = processes.kill_all();
  report.status = processes.status(command).value_or(kKilledStatus);
  report.network_attempts = count_network_attempts() - earlier_attempts;
  return report;
}

}  // namespace

void announce(const base::Channel& controller, std::vector<int> places) {
  const base::Fd self(
      static_cast<int>(base::checked("pidfd_open", [] { return ::syscall(SYS_pidfd_open, 1, 0); })));
  places.insert(places.begin(), self.get());
  controller.send(encode(Report{Report::Kind::ready}), places);
}

Landlock zone_ruleset() {
  Landlock landlock;
  landlock.allow("/", Landlock::Access::run);
  landlock.allow("/dev", Landlock::Access::devices);
  landlock.allow("/proc", Landlock::Access::devices);
  for (const auto folder : kScratchDirs) landlock.allow(folder, Landlock::Access::all);
  return landlock;
}

void confine_init(Landlock landlock, const ProcessLimits& limits, bool forbid_setuid) {
  apply_limits(limits);
  drop_capabilities();
  base::make_undumpable();
  landlock.enforce();
  if (forbid_setuid) {
    load_filter(filters::setuid_modes);
    load_filter(filters::hidden_modes);
  }
  if (limits.cores != 0) load_filter(filters::affinity_changes);
  load_filter(filters::zone_syscalls);
}

void serve_step(const base::Channel& controller, const StepPlan& step, std::vector<base::Fd> streams) {
  if (step.hands_over() && !hand_over(controller, step, streams)) return;
  controller.send(encode(run_step(step, std::move(streams), controller.fd())));
}

Prepared::Prepared(RootPlan root_plan, Identity made)
    : plan(std::move(root_plan)), identity(std::move(made)) {
  if (!plan.one_step) identity.prepare_to_lend();
  host_mounts = enter_prepared_root(plan.entries, identity);
}

void run_init(Prepared& prepared, const base::Channel& controller, const ProcessLimits& limits,
              std::vector<base::Fd> cgroup_tasks, base::Fd network) {
  enter_namespaces(std::move(cgroup_tasks), network);
  ZoneFiles files(prepared.plan, prepared.identity);
  if (!network) bring_up_loopback();
  network.reset();
  announce(controller, {files.proc(), files.scratch()});

  auto request = controller.receive(kPlanLimit);
  if (!request) return;
  const auto step = decode<StepPlan>(request->bytes);
  files.mount_step(step, prepared.host_mounts.get());
  ::umask(022);
  confine(prepared, limits, files.writes_as_operator());
  serve_step(controller, step, std::move(request->fds));
}

}  // namespace bulkhead::zones
