#include "runner/fleet/portable_settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/json.h"
#include "base/system.h"
#include "credentials/prices.h"
#include "credentials/provider.h"
#include "policy/settings/setting.h"
#include "runner/egress/gateway.h"
#include "runner/egress/trust.h"
#include "runner/fleet/secret.h"
#include "runner/session/preflight.h"
#include "zones/view/secrets.h"

namespace bulkhead::runner::fleet {
namespace {

using policy::UsageError;

// The usual defaults are shares of the host, which in a pod would be shares of the whole node.
constexpr std::uint64_t kPodZoneMemory = std::uint64_t{4} << 30;
constexpr double kPodZoneCpus = 2;
// Shorter values turn up in a plan by chance.
constexpr std::size_t kShortestKey = 8;

// The variables that hold a credential.
std::set<std::string> key_variables(const policy::RunSettings& settings) {
  base::Strings names = secret_variables(settings.egress, settings.model);
  if (const auto& judge = settings.oversight.judge; judge.enabled) {
    for (auto& name : secret_variables({}, judge.model)) names.push_back(std::move(name));
  }
  return {names.begin(), names.end()};
}

void refuse_what_pods_lack(const policy::RunSettings& settings) {
  for (const policy::Setting& setting : policy::all_settings()) {
    if (setting.is(policy::kPortable) || setting.get(settings) == setting.get({})) continue;
    throw UsageError(std::string(setting.not_in_pods.because) + "; leave out " + setting.spelling());
  }
  if (const auto cpus = settings.zones.limits.cpus; cpus && *cpus != std::floor(*cpus))
    throw UsageError("a zone in a pod has no cgroup, and so takes whole cores; round --cpus");
  refuse_mounts_of_pod_folders(settings.zones, PodFolders());
}

void refuse_credentials(const policy::RunSettings& settings) {
  const auto refuse = [](const std::string& what) {
    throw policy::Halt(policy::HaltReason::credential_scope_invalid,
                       what + ", which every reader of the manifests would see; take it out");
  };
  for (const policy::Setting& setting : policy::all_settings()) {
    if (setting.redact == policy::Redact::password &&
        setting.get(settings).dump().find('@') != std::string::npos)
      refuse(setting.spelling() + " holds a user or a password");
  }
  const std::string text = base::to_text(policy::settings_to_json(settings));
  for (const std::string& name : key_variables(settings)) {
    const std::string value(base::trim(base::env(name).value_or("")));
    if (value.size() >= kShortestKey && text.find(value) != std::string::npos)
      refuse("a flag or the loop file holds the value of $" + name);
    for (const std::string& setting : settings.zones.env) {
      if (setting.substr(0, setting.find('=')) == name) refuse("--env " + name + " is a credential");
    }
  }
}

// Finds now what every pod would refuse. The keys are the Secret's, so made-up ones take their place.
void rehearse_checks(policy::RunSettings settings) {
  for (const std::string& name : key_variables(settings)) ::setenv(name.c_str(), "only-the-secret-has-it", 1);
  check_gateway_options({.egress = settings.egress, .model = settings.model});
  // The Secret says where a channel leads.
  std::string& channel = settings.oversight.escalation.channel;
  if (std::ranges::count(policy::kEscalationChannels, channel) > 0) channel.clear();
  check_oversight(settings);
}

}  // namespace

void refuse_mounts_of_pod_folders(const policy::ZonePolicy& asked, const PodFolders& folders) {
  const auto as_folder = [](const base::Path& path) -> std::string {
    return (base::Path(zones::real_path(path).value_or(path)) / "").lexically_normal();
  };
  const std::string own = as_folder(folders.root);
  for (const auto& mount : asked.mounts_ro) {
    if (const std::string path = as_folder(mount); path.starts_with(own) || own.starts_with(path))
      throw UsageError("--mount-ro " + mount + " would show the zones the pod's Secret or the other runs");
  }
}

void make_portable(Plan& plan) {
  policy::RunSettings& settings = plan.settings;
  refuse_what_pods_lack(settings);
  refuse_credentials(settings);
  rehearse_checks(settings);

  plan.authorities = read_extra_authorities(settings.egress.upstream_cas);
  settings.egress.upstream_cas.clear();
  const base::Strings prices = credentials::configured_prices();
  for (policy::ModelSettings* model : {&settings.model, &settings.oversight.judge.model}) {
    if (!model->provider.empty()) model->prices.insert(model->prices.begin(), prices.begin(), prices.end());
  }
  policy::Limits& limits = settings.zones.limits;
  limits.memory_bytes = limits.memory_bytes.value_or(kPodZoneMemory);
  limits.cpus = limits.cpus.value_or(kPodZoneCpus);
  limits.disk_bytes = limits.disk_bytes.value_or(policy::Limits::kDefaultDiskBytes);
}

base::Strings needed_secret_entries(const policy::RunSettings& settings) {
  std::set<std::string> names = key_variables(settings);
  const policy::ModelSettings& model = settings.model;
  const bool keyless = !model.provider.empty() && credentials::find_provider(model.provider).self_hosted &&
                       model.key_env.empty() && model.mint_service.empty();
  if (keyless || !model.mint_command.empty()) {
    for (const std::string& name : secret_variables({}, model)) names.erase(name);
  }
  names.emplace(kSigningKeyEntry);
  return {names.begin(), names.end()};
}

}  // namespace bulkhead::runner::fleet
