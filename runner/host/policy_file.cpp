#include "runner/host/policy_file.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <stdexcept>

#include "base/json.h"
#include "credentials/prices.h"
#include "credentials/provider.h"
#include "policy/formats/loop_file/yaml.h"
#include "policy/halt.h"
#include "runner/host/folders.h"
#include "zones/view/secrets.h"

namespace bulkhead::runner::host {
namespace {

bool policy_set_aside = false;

// Not $HOME, which is the user's to choose.
std::optional<std::string> account_home() {
  const passwd* account = ::getpwuid(::geteuid());
  const auto home = account == nullptr ? std::nullopt : zones::real_path(account->pw_dir);
  return home == "/" ? std::nullopt : home;
}

void expand_home(base::Strings& folders) {
  const auto in_home = [](const std::string& folder) { return folder.starts_with('~'); };
  const auto home = account_home();
  for (std::string& folder : folders) {
    if (home && in_home(folder)) folder.replace(0, 1, *home);
  }
  std::erase_if(folders, in_home);
}

void complete_policy(policy::HostPolicy& host) {
  for (const std::string& price : host.prices) credentials::check_price(price);
  if (host.hosts) {
    for (policy::ModelGrant& model : host.hosts->models)
      model = spelled_out({.provider = model.provider, .endpoint = model.endpoint});
  }
  if (!host.mounts) return;
  for (auto* folders : {&host.mounts->read_only, &host.mounts->toolchains, &host.mounts->work})
    expand_home(*folders);
}

std::optional<policy::HostPolicy> load_policy() {
  const std::string file(policy::kHostPolicyFile);
  // A link that leads nowhere is a broken policy, not a missing one.
  const auto is_absent = [](const base::Path& path, int flags) {
    return !base::Fd(::open(path.c_str(), O_PATH | O_CLOEXEC | flags)) && errno == ENOENT;
  };
  const base::Path folder = base::Path(file).parent_path();
  if (is_absent(folder, O_NOFOLLOW) || (is_absent(file, O_NOFOLLOW) && !is_absent(folder, 0)))
    return std::nullopt;
  try {
    require_roots_alone(file);
    if (!std::filesystem::is_regular_file(file)) throw std::runtime_error("it is not a regular file");
    policy::HostPolicy host = policy::read_host_policy(base::read_file(file, policy::kLoopFileLimit));
    complete_policy(host);
    return host;
  } catch (const std::exception& error) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       "nothing runs until this host's administrator mends " + file + ": " + error.what());
  }
}

}  // namespace

void set_policy_aside() {
  policy_set_aside = true;
}

const policy::HostPolicy* current_policy() {
  if (policy_set_aside) return nullptr;
  static const std::optional<policy::HostPolicy> host = load_policy();
  return host ? &*host : nullptr;
}

policy::ModelGrant spelled_out(const policy::ModelSettings& model) {
  const credentials::Endpoint endpoint = credentials::find_endpoint(model);
  return {std::string(credentials::find_provider(model.provider).name), endpoint.origin + endpoint.prefix};
}

base::Json policy_identity() {
  const policy::HostPolicy* host = current_policy();
  if (host == nullptr) return nullptr;
  return {{"file", policy::kHostPolicyFile}, {"sha256", host->sha256}};
}

}  // namespace bulkhead::runner::host
