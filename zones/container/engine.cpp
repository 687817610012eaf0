#include "zones/container/engine.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::zones {
namespace {

using base::Json;

constexpr std::chrono::minutes kLongestQuestion(2);
constexpr std::string_view kRunAs = ", run as ";
constexpr std::array kEngineVariables{"PATH",    "HOME",   "USER",
                                      "LOGNAME", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS"};
constexpr std::array kEngineVariableStems{"XDG_", "CONTAINERS_", "STORAGE_", "DOCKER_"};

[[noreturn]] void refuse_engine(const std::string& message) {
  throw policy::Halt(policy::HaltReason::isolation_unsatisfiable, message);
}

[[noreturn]] void refuse_remote(const std::string& program, std::string_view remedy) {
  refuse_engine(fmt::format(
      "{} is set to use a remote daemon, whose containers can have neither the clone nor the proxy's "
      "sockets; {}, or run bulkhead on that host",
      program, remedy));
}

Json ask(const base::Strings& argv, const std::string& on_failure) {
  const auto reply = base::run(engine_command(argv), {.timeout = kLongestQuestion});
  if (auto answer = base::parse_json(reply.out); answer && reply.status == 0) return std::move(*answer);
  refuse_engine(fmt::format("{} ({})", on_failure,
                            reply.timed_out ? "it did not answer" : base::trim(reply.err).substr(0, 1000)));
}

// Engines leave out, or set to null, whatever is empty.
template <typename Value>
Value field(const Json& object, const char* pointer) {
  const Json::json_pointer place(pointer);
  return object.contains(place) && !object.at(place).is_null() ? object.at(place).get<Value>() : Value();
}

bool names_remote_podman() {
  return base::env("CONTAINER_HOST") || base::env("CONTAINER_CONNECTION");
}

EngineTraits inspect_podman() {
  if (names_remote_podman()) refuse_remote("podman", "unset CONTAINER_HOST and CONTAINER_CONNECTION");
  const Json info = ask({"podman", "info", "--format", "json"}, "podman does not work; see `podman info`");
  if (field<bool>(info, "/host/serviceIsRemote"))
    refuse_remote("podman", "turn `remote` off in containers.conf");
  EngineTraits engine{.program = "podman",
                      .version = field<std::string>(info, "/version/Version"),
                      .oci_runtime = field<std::string>(info, "/host/ociRuntime/name"),
                      .rootless = field<bool>(info, "/host/security/rootless")};
  // Only systemd can give an ordinary user's containers cgroups; elsewhere podman ignores their limits.
  const bool delegated = field<std::string>(info, "/host/cgroupVersion") == "v2" &&
                         field<std::string>(info, "/host/cgroupManager") == "systemd";
  if (delegated || !engine.rootless)
    engine.controllers = field<std::set<std::string>>(info, "/host/cgroupControllers");
  return engine;
}

EngineTraits inspect_docker() {
  const auto require_local = [](const std::string& address) {
    if (!address.starts_with("unix://"))
      refuse_remote("docker", "unset DOCKER_HOST and run `docker context use default`");
  };
  require_local(base::env("DOCKER_HOST").value_or("unix://"));
  const Json context = ask({"docker", "context", "inspect"}, "docker does not work; see `docker context ls`");
  require_local(field<std::string>(context, "/0/Endpoints/docker/Host"));
  const std::string down = "docker's daemon can't be reached; start it, or use --runtime podman";
  const Json info = ask({"docker", "info", "--format", "{{json .}}"}, down);
  EngineTraits engine{.program = "docker",
                      .version = field<std::string>(info, "/ServerVersion"),
                      .oci_runtime = field<std::string>(info, "/DefaultRuntime")};
  if (engine.version.empty())
    refuse_engine(
        fmt::format("{} ({})", down, base::join(field<base::Strings>(info, "/ServerErrors"), "; ")));
  if (field<std::string>(info, "/OperatingSystem") == "Docker Desktop")
    refuse_remote("docker", "use Docker Engine in place of Docker Desktop's virtual machine");
  if (field<std::set<std::string>>(info, "/SecurityOptions").contains("name=rootless")) {
    refuse_engine(
        "in rootless Docker only a container's root can write your files, and zones are never root; "
        "use --runtime podman");
  }
  if (field<bool>(info, "/MemoryLimit")) engine.controllers.insert("memory");
  if (field<bool>(info, "/PidsLimit")) engine.controllers.insert("pids");
  if (field<bool>(info, "/CpuCfsQuota")) engine.controllers.insert("cpu");
  return engine;
}

}  // namespace

base::Strings EngineTraits::client() const {
  // Nobody has asked whether its settings name a remote daemon.
  if (presumed) return {program, "--remote=false"};
  return {program};
}

std::string describe_image(const Image& image) {
  return fmt::format("{}{}{}{}", image.name, kRunAs, image.id,
                     image.digest.empty() ? "" : ", manifest " + image.digest);
}

std::string image_id_in(const std::string& description) {
  const std::string rest = description.substr(description.find(kRunAs) + kRunAs.size());
  return rest.substr(0, rest.find(','));
}

base::Command engine_command(base::Strings argv) {
  base::Environment variables = base::own_environment();
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    return std::ranges::count(kEngineVariables, name) == 0 &&
           std::ranges::none_of(kEngineVariableStems, [&](auto stem) { return name.starts_with(stem); });
  });
  return {.argv = std::move(argv), .env = std::move(variables), .cwd = "/"};
}

std::optional<EngineTraits> presume_engine(const std::string& program) {
  struct statfs cgroups{};
  if (program != "podman" || ::geteuid() == 0 || names_remote_podman() || !base::find_program(program) ||
      ::statfs("/sys/fs/cgroup", &cgroups) != 0)
    return std::nullopt;
  EngineTraits engine{.program = program, .rootless = true, .presumed = true};
  // With version 1, an ordinary user's containers never have cgroups.
  if (cgroups.f_type == CGROUP2_SUPER_MAGIC) engine.controllers = {"memory", "pids"};
  return engine;
}

bool cgroup_holds(const base::Path& cgroup, std::uint64_t memory_bytes, std::uint64_t pids) {
  const auto at_most = [&](const char* file, std::uint64_t most) {
    if (::access((cgroup / file).c_str(), R_OK) != 0) return false;
    const auto limit = base::parse_number<std::uint64_t>(base::trim(base::read_file(cgroup / file)));
    return limit && *limit <= most;
  };
  return at_most("memory.max", memory_bytes) && at_most("pids.max", pids);
}

EngineTraits inspect_engine(const std::string& program) {
  if (!base::find_program(program))
    refuse_engine(fmt::format("--runtime {0} needs `{0}`; install it, or add it to PATH", program));
  return program == "podman" ? inspect_podman() : inspect_docker();
}

Image inspect_image(const EngineTraits& engine, const std::string& name) {
  base::Strings argv = engine.client();
  argv.insert(argv.end(), {"image", "inspect", "--", name});
  const Json found =
      ask(argv, fmt::format("the image {1} is not on this host, and bulkhead pulls none; build it, or "
                            "run `{0} pull {1}`",
                            engine.program, name));
  Image image{.name = name, .id = field<std::string>(found, "/0/Id")};
  if (!image.id.starts_with("sha256:")) image.id.insert(0, "sha256:");
  if (const auto known = field<base::Strings>(found, "/0/RepoDigests"); !known.empty())
    image.digest = known.front().substr(known.front().find('@') + 1);
  if (const auto own = field<std::string>(found, "/0/Digest"); !own.empty()) image.digest = own;
  for (const auto& setting : field<base::Strings>(found, "/0/Config/Env")) {
    if (const auto equals = setting.find('='); equals != std::string::npos)
      image.variables[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return image;
}

}  // namespace bulkhead::zones
