// bulkhead-init is PID 1 of every container. It is static and mounted from the host, so an image needs
// nothing of bulkhead's. The engine has built the zone; the rest is the work of a native zone's init.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "zones/apart/stubs.h"
#include "zones/bridge/inner_end.h"
#include "zones/container/handshake.h"
#include "zones/native/launcher/init.h"

namespace bulkhead::zones {
namespace {

base::Channel call_controller() {
  base::Fd socket(
      base::checked("create a socket", [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  const sockaddr_un address = unix_address(kControllerSocket);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    base::throw_errno("connect to bulkhead through a mounted socket");
  return base::Channel(std::move(socket));
}

// Keeps the times, by which compilers and package managers tell whether their caches are fresh.
void copy_folder(const base::Path& from, const base::Path& to) {
  namespace fs = std::filesystem;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    if (!entry.is_symlink())
      fs::last_write_time(to / entry.path().lexically_relative(from), entry.last_write_time());
  }
}

void furnish(const ContainerPlan& plan) {
  for (const char* folder : {"/run/lock", "/run/postgresql"}) std::filesystem::create_directory(folder);
  for (const Entry& link : plan.links) {
    std::filesystem::create_directories(base::Path(link.path).parent_path());
    // An agent and its commands share /tmp, so the other's init may have made it.
    if (::symlink(link.text.c_str(), link.path.c_str()) != 0 && errno != EEXIST)
      base::throw_errno("create " + link.path);
  }
  if (plan.copy_home) copy_folder(kHomeSeed, kHomeDir);
}

std::vector<base::Fd> open_places(const base::Strings& paths) {
  std::vector<base::Fd> places;
  places.reserve(paths.size());
  for (const auto& path : paths) places.push_back(base::open_file(path, O_PATH));
  return places;
}

void greet_controller(const base::Channel& controller, ContainerPlan plan) {
  if (plan.bridged) return controller.send("");
  const base::Strings programs = plan.survey.empty() ? base::Strings() : programs_to_cover(plan.survey);
  std::vector<base::Fd> places = open_places({std::string(kHomeDir), "/sys/fs/cgroup"});
  for (const auto& program : programs) places.push_back(base::open_file(program, O_RDONLY));
  controller.send(encode(programs), loans_of(places));
  plan.scratch.insert(plan.scratch.begin(), "/proc");
  announce(controller, loans_of(open_places(plan.scratch)));
}

void serve_container() {
  // An engine's own settings could have put the container in the host's pid namespace, where ending the
  // zone would end all of the user's processes.
  if (::getpid() != 1 || ::geteuid() == 0)
    throw std::runtime_error("this must be PID 1 of a container, and not root");
  base::make_undumpable();
  const base::Channel controller = call_controller();
  const auto first = controller.receive(kPlanLimit);
  if (!first) return;
  const auto plan = decode<ContainerPlan>(first->bytes);
  ::umask(022);
  furnish(plan);
  greet_controller(controller, plan);

  auto request = controller.receive(kPlanLimit);
  if (!request) return;
  auto step = decode<StepPlan>(request->bytes);
  tell_of_limits(step, plan.limits);
  confine_init(zone_ruleset(step), plan.limits, step.borrowed_work);
  if (plan.bridged) return serve_step_over_bridge(controller, step, plan.memory_bytes, call_controller);
  serve_step(controller, step, std::move(request->fds));
  // The cgroup goes with the container, and the controller has yet to read which limit the step met.
  base::readable(controller.fd(), -1);
}

}  // namespace
}  // namespace bulkhead::zones

int main() {
  try {
    bulkhead::zones::serve_container();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bulkhead-init: %s\n", error.what());
    return 1;
  }
}
