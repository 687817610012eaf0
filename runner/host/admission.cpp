#include "runner/host/admission.h"

#include <algorithm>

#include <fmt/format.h>

#include "credentials/prices.h"
#include "policy/halt.h"
#include "policy/host/ceilings.h"
#include "runner/egress/registries.h"
#include "runner/host/policy_file.h"
#include "runner/host/sink.h"
#include "zones/native/limits.h"
#include "zones/view/secrets.h"
#include "zones/view/view.h"

namespace bulkhead::runner::host {
namespace {

using policy::HostPolicy;

policy::Machine this_machine() {
  return {zones::default_memory(), static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN))};
}

const HostPolicy* policy_if_sound() {
  try {
    return current_policy();
  } catch (const policy::Halt&) {
    return nullptr;
  }
}

const policy::HostCeilings* host_ceilings() {
  const HostPolicy* host = current_policy();
  return host != nullptr && host->hosts ? &*host->hosts : nullptr;
}

void require_beneath(std::string_view key, const std::string& flag, const base::Strings& folders,
                     const base::Path& path) {
  // One that is missing is refused where it is mounted.
  const std::string real = zones::real_path(path).value_or(path.lexically_normal());
  if (zones::within_any(real, folders)) return;
  const std::string leads = real == path.native() ? "" : ", which leads to " + real + ",";
  policy::refuse_beyond(key, flag + " " + path.string() + leads,
                        folders.empty() ? "none" : base::join(folders, ", "));
}

void check_zone_policy(const HostPolicy& host, const policy::ZonePolicy& zones) {
  policy::check_zones(host, this_machine(), zones);
  if (!host.mounts) return;
  for (const std::string& path : zones.mounts_ro)
    require_beneath("mounts.read_only", "--mount-ro", host.mounts->read_only, path);
}

// A loop that could write these could erase its own record.
base::Strings host_records(const HostPolicy& host) {
  base::Strings folders;
  for (const std::string& folder : {host.accounts_folder, host.receipt_sink}) {
    if (auto real = folder.empty() ? std::nullopt : zones::real_path(folder))
      folders.push_back(std::move(*real));
  }
  return folders;
}

void check_borrowed_folder(const HostPolicy& host, const base::Path& work) {
  if (host.mounts) require_beneath("mounts.work", "--work", host.mounts->work, work);
  base::Strings kept = host_records(host);
  // A zone writes there as the operator, who may be root. The file may be a link.
  const base::Path file(policy::kHostPolicyFile);
  kept.insert(kept.end(), {canonical(file), canonical(file.parent_path())});
  for (const std::string& path : kept) {
    if (!zones::within(path, work.native()) && !zones::within(work.native(), path)) continue;
    throw policy::Halt(
        policy::HaltReason::isolation_unsatisfiable,
        fmt::format("--work would let the zone change {}, which {} depends on; name another folder", path,
                    policy::kHostPolicyFile));
  }
}

// Otherwise the first turn would fail for want of its program, with no word of why.
void require_agents_shown(const zones::RuntimeOptions& options) {
  if (!options.toolchain_folders || options.one_step || options.policy.in_containers()) return;
  base::Strings shown;
  for (const zones::Entry& entry : zones::plan_view(options).entries) {
    if (entry.from_host()) shown.push_back(entry.path);
  }
  for (const std::string& program : options.programs) {
    const auto found = base::find_program(program);
    const auto real = found ? zones::real_path(*found) : std::nullopt;
    if (real && !zones::within_any(*real, shown))
      policy::refuse_beyond("mounts.toolchains", "the agent in " + *real);
  }
}

bool holds(const std::vector<zones::Layer>& layers, std::string required) {
  const auto has = [&](std::string_view name, bool zones::Layer::* quality) {
    return std::ranges::any_of(layers,
                               [&](const auto& layer) { return layer.name == name && layer.*quality; });
  };
  if (required == policy::kCgroupsLayer)
    return has("memory limit", &zones::Layer::by_cgroup) && has("process limit", &zones::Layer::by_cgroup);
  std::ranges::replace(required, '_', ' ');
  return has(required, &zones::Layer::enforced);
}

}  // namespace

void lower_defaults(policy::RunSettings& settings) {
  const HostPolicy* host = policy_if_sound();
  if (host == nullptr) return;
  lower_caps(settings);
  policy::ZonePolicy& zones = settings.zones;
  const base::Strings runtimes = host->runtimes.value_or(base::Strings());
  if (!zones.in_containers() && !runtimes.empty() && std::ranges::count(runtimes, zones.runtime) == 0)
    zones.runtime = runtimes.front();
}

void lower_caps(policy::RunSettings& settings) {
  if (const HostPolicy* host = policy_if_sound()) policy::lower_caps(*host, this_machine(), settings);
}

policy::Duration longest_step() {
  policy::RunSettings settings;
  settings.zones.limits.step_timeout = std::chrono::days(365);
  lower_caps(settings);
  return settings.zones.limits.step_timeout;
}

void require_unrecorded_commands(const std::string& command) {
  const HostPolicy* host = current_policy();
  if (host != nullptr && !host->allow_exec) policy::refuse_beyond("allow_exec", command, "false");
}

void check_settings(const policy::RunSettings& settings) {
  const HostPolicy* host = current_policy();
  if (host == nullptr) return;
  check_zone_policy(*host, settings.zones);
  policy::check_caps(*host, this_machine(), settings);
  policy::EgressSettings expanded = settings.egress;
  if (host->hosts) {
    expanded.setup_allow = find_registries(settings.egress).rules;
    expanded.allow = find_allowed_registries(settings.egress).rules;
  }
  check_egress(expanded, settings.model);
  if (settings.oversight.judge.enabled) check_egress({}, settings.oversight.judge.model);
  check_push(settings.publish.remote);
}

zones::RuntimeOptions bounded(zones::RuntimeOptions options) {
  const HostPolicy* host = current_policy();
  if (host == nullptr) return options;
  check_zone_policy(*host, options.policy);
  for (const std::string& folder : host_records(*host)) options.hidden.emplace_back(folder);
  if (host->mounts) {
    base::Strings& folders = options.toolchain_folders.emplace(host->mounts->toolchains);
    folders.insert(folders.end(), host->mounts->read_only.begin(), host->mounts->read_only.end());
    std::erase_if(options.around_work,
                  [&](const std::string& path) { return !zones::within_any(path, host->mounts->work); });
  }
  require_agents_shown(options);
  return options;
}

void require_layers(const std::vector<zones::Layer>& layers) {
  const HostPolicy* host = current_policy();
  if (host == nullptr) return;
  for (const std::string& required : host->required_layers) {
    if (holds(layers, required)) continue;
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       fmt::format("zones would lack the layer that `require: {}` in {} demands; `bulkhead "
                                   "doctor` shows how to get it",
                                   required, policy::kHostPolicyFile));
  }
}

std::unique_ptr<zones::Runtime> admit(const policy::RunSettings& settings,
                                      const zones::RuntimeOptions& options) {
  check_settings(settings);
  require_account(settings.model);
  require_writable_sink();
  auto runtime = zones::make_runtime(bounded(options));
  if (current_policy() != nullptr) require_layers(runtime->layers());
  return runtime;
}

AdmittedCommand admit_command(const zones::RuntimeOptions& options, const GatewayOptions& gateway,
                              const base::Path& work) {
  const HostPolicy* host = current_policy();
  if (host == nullptr) return {.runtime = zones::make_runtime(options)};
  require_unrecorded_commands("`bulkhead exec`");
  if (!work.empty()) check_borrowed_folder(*host, work);
  auto runtime = admit({.loop = {.max_duration = options.policy.limits.step_timeout},
                        .zones = options.policy,
                        .egress = gateway.egress,
                        .model = gateway.model,
                        .budget = gateway.budget},
                       options);
  Slot slot = take_slot();
  return {std::move(slot), std::move(runtime)};
}

void check_egress(const policy::EgressSettings& expanded, const policy::ModelSettings& model) {
  const HostPolicy* host = current_policy();
  // The demo reaches nothing but its own server, and its prices are made up.
  if (host == nullptr || model.scripted) return;
  if (host->hosts) policy::check_hosts(*host->hosts, expanded);
  if (model.provider.empty()) return;
  if (host->hosts) policy::check_model(*host->hosts, spelled_out(model));
  // The provider might run such a tool, and reach any host with it.
  if (host->hosts && !model.tool_types.empty()) policy::refuse_beyond("hosts", "--allow-tool-type");
  // It could give a dear model the name, and so the price, of a cheap one.
  if (!model.cloud_models.empty() && policy::caps_dollars(*host))
    policy::refuse_beyond("budget.usd", "--cloud-model");
  policy::check_prices(*host, model.prices);
  policy::check_prices(*host, credentials::configured_prices());
}

HostTerms gateway_terms(const policy::ModelSettings& model) {
  const HostPolicy* host = current_policy();
  if (host == nullptr) return {};
  check_egress({}, model);
  return {.hosts = model.scripted ? std::nullopt : host->hosts,
          .prices = host->prices,
          .daily_spend = model.provider.empty() ? base::Path() : daily_spend_file(model),
          .daily_usd = host->daily_usd.value_or(0)};
}

void check_notification(std::string_view url) {
  if (const auto* hosts = host_ceilings()) policy::check_notification(*hosts, url);
}

void check_push(std::string_view remote) {
  if (const auto* hosts = host_ceilings()) policy::check_push(*hosts, remote);
}

}  // namespace bulkhead::runner::host
