#include "zones/native/launcher/init.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "zones/apart/command_server.h"
#include "zones/apart/crossing.h"
#include "zones/apart/stubs.h"
#include "zones/kernel/cores.h"
#include "zones/kernel/privileges.h"
#include "zones/native/launcher/home_links.h"
#include "zones/native/launcher/network.h"
#include "zones/native/launcher/processes.h"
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

void apply_limits(const ProcessLimits& limits) {
  lower_limit(RLIMIT_CORE, 0);
  if (limits.file_bytes != 0) lower_limit(RLIMIT_FSIZE, limits.file_bytes);
  if (limits.processes != 0) lower_limit(RLIMIT_NPROC, limits.processes);
  if (limits.cores != 0) keep_to_cores(choose_cores(limits.cores, limits.first_core));
}

// The order matters. The Landlock rules are drawn up first, while every folder can still be opened. The
// change of user comes next, because it resets both the undumpable flag and the parent-death signal. Then
// confine_init takes away, in turn:
//   resources      by limits that can only be lowered;
//   capabilities   and new privileges, which Landlock and seccomp require of an unprivileged process;
//   files          by Landlock;
//   system calls   by seccomp, last, since it forbids calls that the earlier steps make.
void confine(Prepared& prepared, const StepPlan& step, const ProcessLimits& limits, bool forbid_setuid) {
  Landlock landlock = zone_ruleset(step);
  prepared.host_mounts.reset();
  prepared.identity.assume();
  confine_init(std::move(landlock), limits, forbid_setuid);
  base::checked("tie the zone to the launcher", [] { return ::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0); });
}

// Returns the master, and fills `streams` with the other end.
base::Fd open_terminal(std::vector<base::Fd>& streams) {
  base::Fd master = base::open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
  base::checked("unlock a pty", [&] { return ::unlockpt(master.get()); });
  // By name, since gVisor has no TIOCGPTPEER. No zone can change what a name there leads to.
  while (streams.size() < 3) streams.push_back(base::open_file(::ptsname(master.get()), O_RDWR | O_NOCTTY));
  return master;
}

// The descriptors of the controller's answer. Nothing if it has given up on the step.
std::optional<std::vector<base::Fd>> hand_over(const base::Channel& controller, const StepPlan& step,
                                               std::vector<base::Fd>& streams, std::vector<base::Fd> shared) {
  std::vector<base::Fd> owned;
  owned.reserve(step.ports.size() + shared.size() + 2);
  for (const Port port : step.ports) owned.push_back(bind_port(port));
  if (step.terminal) owned.push_back(open_terminal(streams));
  // Its commands see the same ptys, and must not open this one to read what a person types to the agent.
  if (step.terminal && step.role == StepPlan::Role::agent)
    base::checked("reserve a pty", [&] { return ::ioctl(streams.front().get(), TIOCEXCL); });
  if (step.role == StepPlan::Role::agent) owned.push_back(listen_for_stubs());
  std::ranges::move(shared, std::back_inserter(owned));
  Report report{Report::Kind::confined};
  if (step.role == StepPlan::Role::commands) report.argv = programs_on_offer(value_in(step.env, "PATH"));
  controller.send(encode(report), loans_of(owned));
  auto answer = controller.receive(0);
  return answer ? std::optional(std::move(answer->fds)) : std::nullopt;
}

// Returns when the program has ended, the time is up, or the controller stops the step.
pid_t run_program(const StepPlan& step, std::vector<base::Fd> streams, Processes& processes, int pid_file) {
  const pid_t program = processes.start(
      step.argv, {streams.at(0).get(), streams.at(1).get(), streams.at(2).get()}, {.pid_file = pid_file});
  streams.clear();
  while (!processes.status(program) && processes.wait(step.timeout)) {
  }
  return program;
}

// `listener` is given in the zone of an agent's commands, whose own program is only the prelude.
Report run_step(const base::Channel& controller, StepPlan& step, std::vector<base::Fd> streams,
                int listener) {
  const base::Fd start_file = step.role == StepPlan::Role::agent ? furnish_agent_zone(step) : base::Fd();
  if (step.role == StepPlan::Role::commands) furnish_command_zone();
  HomeLinks home_links(step);
  Processes processes(step.env, controller.fd(), step.timeout);
  Report report{.kind = Report::Kind::ended, .status = kKilledStatus};
  if (::chdir(step.cwd.c_str()) != 0 && listener < 0) {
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

  const pid_t program =
      step.argv.empty() ? 0 : run_program(step, std::move(streams), processes, start_file.get());
  if (listener >= 0) serve_commands(controller, step, listener, processes);
  const bool finished = listener < 0 && processes.status(program);
  if (!finished && processes.out_of_time()) report.kind = Report::Kind::timed_out;
  report.leftovers = processes.kill_all();
  if (listener < 0) report.status = processes.status(program).value_or(kKilledStatus);
  report.network_attempts = count_network_attempts() - earlier_attempts;
  return report;
}

bool is_executable_mount(std::string_view folder) {
  struct statvfs mount{};
  base::checked("statvfs", [&] { return ::statvfs(std::string(folder).c_str(), &mount); });
  return (mount.f_flag & ST_NOEXEC) == 0;
}

// Landlock can't take a right away beneath a folder that has it, so it goes to each neighbour instead.
void allow_running_outside(Landlock& landlock, const base::Path& folder, const base::Strings& shared) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string path = entry.path();
    if (entry.is_symlink() || within_any(path, shared)) continue;
    if (std::ranges::any_of(shared, [&](const std::string& inner) { return within(inner, path); })) {
      allow_running_outside(landlock, path, shared);
    } else {
      landlock.allow(path, Landlock::Access::run);
    }
  }
}

}  // namespace

void announce(const base::Channel& controller, std::vector<int> places) {
  const base::Fd self(
      static_cast<int>(base::checked("pidfd_open", [] { return ::syscall(SYS_pidfd_open, 1, 0); })));
  places.insert(places.begin(), self.get());
  controller.send(encode(Report{Report::Kind::ready}), places);
}

Landlock zone_ruleset(const StepPlan& step) {
  base::Strings shared;
  if (step.role == StepPlan::Role::agent) shared.assign(kSharedDirs.begin(), kSharedDirs.end());
  // Docker has no way to ask for a bind mount that is `noexec`.
  const bool left_to_landlock = std::ranges::any_of(shared, is_executable_mount);
  if (left_to_landlock && Landlock::abi() == 0) {
    throw std::runtime_error(
        "only Landlock, which this kernel lacks, could keep the agent from executing what its commands "
        "write; use --runtime native or podman, or give --commands-beside-agent");
  }
  Landlock landlock;
  landlock.allow("/", left_to_landlock ? Landlock::Access::read : Landlock::Access::run);
  if (left_to_landlock) allow_running_outside(landlock, "/", shared);
  landlock.allow("/dev", Landlock::Access::devices);
  landlock.allow("/proc", Landlock::Access::devices);
  for (const auto folder : kScratchDirs)
    landlock.allow(folder, within_any(folder, shared) ? Landlock::Access::data : Landlock::Access::all);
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
  if (limits.cores != 0 && !limits.cores_by_quota) load_filter(filters::affinity_changes);
  load_filter(filters::zone_syscalls);
}

void tell_of_limits(StepPlan& step, const ProcessLimits& limits) {
  if (limits.memory_bytes == 0 || step.role == StepPlan::Role::agent) return;
  constexpr std::string_view kJava = "JAVA_TOOL_OPTIONS=";
  auto options =
      std::ranges::find_if(step.env, [&](const auto& setting) { return setting.starts_with(kJava); });
  if (options == step.env.end()) options = step.env.emplace(options, kJava);
  // First, so that the operator's own options win.
  options->insert(kJava.size(),
                  "-XX:MaxRAM=" + std::to_string(limits.memory_bytes) + (*options == kJava ? "" : " "));
}

void serve_step(const base::Channel& controller, StepPlan step, std::vector<base::Fd> streams,
                std::vector<base::Fd> shared) {
  const auto given = step.hands_over() ? hand_over(controller, step, streams, std::move(shared))
                                       : std::optional(std::vector<base::Fd>());
  if (!given) return;
  const bool for_commands = step.role == StepPlan::Role::commands;
  while (for_commands && streams.size() < 3) streams.push_back(base::open_file("/dev/null", O_RDWR));
  controller.send(
      encode(run_step(controller, step, std::move(streams), for_commands ? given->at(0).get() : -1)));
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
  auto step = decode<StepPlan>(request->bytes);
  tell_of_limits(step, limits);
  files.mount_step(step, prepared.host_mounts.get());
  std::vector<base::Fd> shared;
  if (step.role == StepPlan::Role::commands) shared = ZoneFiles::share(step);
  if (step.role == StepPlan::Role::agent)
    files.mount_for_agent(step, take_last(request->fds, step.shared.size()));
  ::umask(022);
  confine(prepared, step, limits, files.writes_as_operator());
  serve_step(controller, step, std::move(request->fds), std::move(shared));
}

}  // namespace bulkhead::zones
