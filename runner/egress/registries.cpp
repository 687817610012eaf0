#include "runner/egress/registries.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "policy/halt.h"
#include "policy/host/ceilings.h"
#include "runner/egress/presets/presets.h"

namespace bulkhead::runner {
namespace {

struct Preset {
  std::string_view name;
  void (*add)(presets::Findings&);
};

// A client's name will do for its registry's.
constexpr std::array kPresets{Preset{"npm", presets::add_npm},       Preset{"pnpm", presets::add_npm},
                              Preset{"yarn", presets::add_npm},      Preset{"bun", presets::add_npm},
                              Preset{"pypi", presets::add_pypi},     Preset{"pip", presets::add_pypi},
                              Preset{"uv", presets::add_pypi},       Preset{"poetry", presets::add_pypi},
                              Preset{"crates", presets::add_crates}, Preset{"cargo", presets::add_crates},
                              Preset{"go", presets::add_go},         Preset{"maven", presets::add_maven},
                              Preset{"gradle", presets::add_gradle}, Preset{"rubygems", presets::add_gems},
                              Preset{"bundler", presets::add_gems}};

const Preset* find_preset(const std::string& word) {
  const auto* preset = std::ranges::find(kPresets, base::to_lower(word), &Preset::name);
  return preset == kPresets.end() ? nullptr : preset;
}

base::Strings own_rules(base::Strings entries) {
  std::erase_if(entries, find_preset);
  return entries;
}

std::string rule_for(const policy::Registry& registry) {
  const policy::Url source = policy::RegistryRule(registry).source();
  if (registry.layout != policy::Registry::Layout::storage) return "GET,HEAD " + source.endpoint.text();
  return "GET,HEAD " + source.endpoint.text() + source.target;
}

Registries expand_presets(const std::string& flag, const base::Strings& entries) {
  Registries found{.rules = own_rules(entries)};
  std::vector<void (*)(presets::Findings&)> added;
  for (const std::string& entry : entries) {
    const Preset* preset = find_preset(entry);
    if (preset == nullptr || std::ranges::count(added, preset->add) > 0) continue;
    presets::Findings findings(found);
    try {
      preset->add(findings);
    } catch (const policy::UsageError& error) {
      throw policy::UsageError(flag + " " + entry + ": " + error.what());
    }
    added.push_back(preset->add);
  }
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

base::Strings preset_names() {
  base::Strings names;
  for (const Preset& preset : kPresets) names.emplace_back(preset.name);
  return names;
}

policy::EgressSettings without_presets(policy::EgressSettings settings) {
  settings.allow = own_rules(std::move(settings.allow));
  settings.setup_allow = own_rules(std::move(settings.setup_allow));
  for (const std::string& entry : settings.setup_allow) {
    if (entry.find_first_of(".:") != std::string::npos) continue;
    throw policy::UsageError("--setup-allow " + base::shell_quote(entry) + ": the presets are " +
                             base::join(preset_names(), ", ") + "; for a host of that name, add its port");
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
