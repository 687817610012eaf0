#include "runner/egress/registries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "credentials/redactor.h"
#include "policy/halt.h"
#include "policy/host/ceilings.h"
#include "policy/net/presets.h"
#include "runner/egress/presets/presets.h"

namespace bulkhead::runner {
namespace {

// In the order of policy::Preset.
constexpr std::array kPresetAdders{presets::add_npm, presets::add_pypi,  presets::add_crates,
                                   presets::add_go,  presets::add_maven, presets::add_gradle,
                                   presets::add_gems};

base::Strings own_rules(base::Strings entries) {
  std::erase_if(entries, [](const std::string& entry) { return policy::find_preset(entry).has_value(); });
  return entries;
}

void hide_path_tokens(Registries& found) {
  for (const proxy::RegistryLogin& login : found.logins) {
    for (const std::string& token : login.path_tokens) {
      for (auto& [name, value] : found.env) value = credentials::redact(value, token);
      for (auto& [file, text] : found.home_files) text = credentials::redact(text, token);
    }
  }
}

std::string rule_for(const policy::Registry& registry) {
  const policy::Url source = policy::RegistryRule(registry).source();
  if (registry.layout != policy::Registry::Layout::storage) return "GET,HEAD " + source.endpoint.text();
  return "GET,HEAD " + source.endpoint.text() + source.target;
}

Registries expand_presets(const std::string& flag, const base::Strings& entries) {
  Registries found{.rules = own_rules(entries)};
  std::set<policy::Preset> added;
  for (const std::string& entry : entries) {
    const auto preset = policy::find_preset(entry);
    if (!preset || !added.insert(*preset).second) continue;
    presets::Findings findings(found);
    try {
      kPresetAdders.at(static_cast<std::size_t>(*preset))(findings);
    } catch (const policy::UsageError& error) {
      throw policy::UsageError(flag + " " + entry + ": " + error.what());
    }
  }
  hide_path_tokens(found);
  for (const policy::Registry& registry : found.registries) {
    if (std::string rule = rule_for(registry); std::ranges::count(found.rules, rule) == 0)
      found.rules.push_back(std::move(rule));
  }
  return found;
}

// An earlier set-up step may have left links in the home, and its own version of the file.
void add_to_home(const base::Path& home, const base::Path& file, const std::string& content) {
  const base::Fd top = base::open_file(home, O_RDONLY | O_DIRECTORY);
  struct stat owner{};
  base::checked("stat the zones' home", [&] { return ::fstat(top.get(), &owner); });
  const auto hand_over = [&](const base::Path& name) {
    base::checked("chown " + name.string(), [&] {
      return ::fchownat(top.get(), name.c_str(), owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW);
    });
  };
  if (file.has_parent_path() && ::mkdirat(top.get(), file.parent_path().c_str(), 0755) == 0)
    hand_over(file.parent_path());
  if (const base::Fd made = base::open_beneath(top.get(), file, O_WRONLY | O_CREAT | O_EXCL, 0644)) {
    base::write_all(made.get(), content);
    hand_over(file);
  }
}

}  // namespace

void Registries::configure(zones::Step& step) const {
  step.env.insert(env.begin(), env.end());
  if (step.home.empty()) return;
  for (const auto& [file, content] : home_files) add_to_home(step.home, file, content);
}

policy::EgressSettings without_presets(policy::EgressSettings settings) {
  settings.allow = own_rules(std::move(settings.allow));
  settings.setup_allow = own_rules(std::move(settings.setup_allow));
  for (const std::string& entry : settings.setup_allow) {
    if (entry.find_first_of(".:") != std::string::npos) continue;
    throw policy::UsageError("--setup-allow " + base::shell_quote(entry) + ": the presets are " +
                             base::join(policy::preset_names(), ", ") +
                             "; for a host of that name, add its port");
  }
  return settings;
}

Registries find_registries(const policy::EgressSettings& settings) {
  without_presets(settings);
  return expand_presets("--setup-allow", settings.setup_allow);
}

Registries find_allowed_registries(const policy::EgressSettings& settings) {
  return expand_presets("--egress-allow", settings.allow);
}

policy::PlannedRegistries plan_registries(const Registries& setup, const Registries& allowed,
                                          const std::optional<policy::HostCeilings>& ceilings) {
  policy::PlannedRegistries planned{setup.registries, setup.registries, allowed.registries, !ceilings};
  std::erase_if(planned.lent, [&](const policy::Registry& registry) {
    return ceilings && !policy::agents_may_reach(*ceilings, rule_for(registry));
  });
  return planned;
}

}  // namespace bulkhead::runner
