#include "zones/apart/stubs.h"

#include <fcntl.h>

#include <filesystem>
#include <set>

#include "zones/apart/crossing.h"

namespace bulkhead::zones {
namespace {

base::Strings places_of(std::string_view name, std::string_view search) {
  base::Strings places;
  for (const auto folder : base::split(search, ':')) {
    std::string place = std::string(folder) + "/" + std::string(name);
    if (folder.starts_with('/') && folder != kStubLinks && ::access(place.c_str(), X_OK) == 0)
      places.push_back(std::move(place));
  }
  return places;
}

}  // namespace

base::Strings programs_on_offer(std::string_view search) {
  base::Strings names;
  const auto offer = [&](std::string_view name) {
    if (!places_of(name, search).empty()) names.emplace_back(name);
  };
  std::ranges::for_each(kCoveredPrograms, offer);
  std::ranges::for_each(kInterpreters, offer);
  return names;
}

base::Strings programs_to_cover(std::string_view search) {
  const std::string everywhere = std::string(search) + ":/bin:/usr/bin:/usr/local/bin";
  std::set<std::string> real;
  for (const auto name : kCoveredPrograms) {
    for (const auto& place : places_of(name, everywhere)) {
      if (std::filesystem::is_regular_file(place)) real.insert(std::filesystem::canonical(place));
    }
  }
  return {real.begin(), real.end()};
}

base::Fd furnish_agent_zone(StepPlan& step) {
  std::filesystem::create_directory(kAgentHome);
  std::filesystem::create_directories(kStubLinks);
  for (const auto& name : step.offered) std::filesystem::create_symlink(kStub, base::Path(kStubLinks) / name);
  if (std::ranges::count(step.offered, "bash") > 0) {
    std::erase_if(step.env, [](const std::string& setting) { return name_of_variable(setting) == "SHELL"; });
    step.env.push_back("SHELL=" + std::string(kStubLinks) + "/bash");
  }
  base::Fd start = base::open_file(kAgentStartFile, O_WRONLY | O_CREAT | O_EXCL, 0400);
  base::write_all(start.get(), encode(AgentStart{.env = step.env, .withheld = step.withheld}));
  return start;
}

void furnish_command_zone() {
  std::filesystem::create_directories(base::Path(kCommandsRoot).parent_path());
  std::filesystem::create_symlink("/", kCommandsRoot);
  std::filesystem::create_symlink("/proc/self/cwd", kCommandsCwd);
}

base::Fd listen_for_stubs() {
  const std::string what = "listen for an agent's commands";
  base::Fd socket(base::checked(what, [] { return ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  const sockaddr_un address = crossing_address();
  base::checked(what, [&] {
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  });
  base::checked(what, [&] { return ::listen(socket.get(), SOMAXCONN); });
  return socket;
}

}  // namespace bulkhead::zones
