#include "zones/view/view.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/halt.h"
#include "policy/providers.h"
#include "zones/view/toolchains.h"

namespace bulkhead::zones {
namespace {

// Agents read these besides their providers' own variables.
constexpr std::array kOtherKeys{"ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "GOOGLE_API_KEY",
                                "CURSOR_API_KEY"};
// A shorter value is a placeholder, which could turn up anywhere by chance.
constexpr std::size_t kShortestKey = 8;

void require_no_key(const std::string& name, const std::string& value, const RuntimeOptions& options) {
  base::Strings holders = options.secret_variables;
  holders.insert(holders.end(), kOtherKeys.begin(), kOtherKeys.end());
  for (const policy::Provider& provider : policy::providers()) {
    holders.emplace_back(provider.key_variable);
    holders.insert(holders.end(), provider.token_aliases.begin(), provider.token_aliases.end());
  }
  for (const auto& holder : holders) {
    const std::string key(base::trim(base::env(holder).value_or("")));
    if (name != holder && (key.size() < kShortestKey || value.find(key) == std::string::npos)) continue;
    throw policy::Halt(policy::HaltReason::credential_scope_invalid,
                       fmt::format("--env {} would put the key in ${} into the zones; leave it out, and the "
                                   "agent gets a stand-in through --model-provider or --secret",
                                   name, holder));
  }
}

void make_room_for_work(HostPaths& paths, const RuntimeOptions& options, std::vector<Entry>& entries) {
  for (const auto& path : options.around_work) paths.show_project(path);
  if (!paths.shows(options.work_path)) entries.push_back({Entry::Kind::folder, options.work_path});
  // Paths that the project has recorded may lead through the link by which the home is reached.
  const std::string home = base::env("HOME").value_or("");
  if (const auto real = real_path(home); real && within(options.work_path, *real)) paths.reach(home);
}

}  // namespace

std::vector<HomeLink> links_for_mounts(const base::Strings& mounts) {
  std::vector<HomeLink> links;
  if (mounts.empty()) return links;
  const base::Path home = base::env("HOME").value_or("");
  for (const auto& mount : mounts) {
    const base::Path place = (base::Path(mount) / "").lexically_normal().parent_path();
    for (const base::Path& top : {home, base::Path(real_path(home).value_or(""))}) {
      const base::Path name = place.lexically_relative(top);
      if (name.empty() || *name.begin() == ".." || name == ".") continue;
      links.push_back({name, place});
      break;
    }
  }
  return links;
}

base::Environment basic_variables() {
  const std::string user(kZoneName);
  return {{"HOME", std::string(kHomeDir)},
          {"USER", user},
          {"LOGNAME", user},
          {"SHELL", "/bin/sh"},
          {"LANG", "C.UTF-8"},
          // Under `dumb`, tput and curses fail. Programs still leave colour out where they have no terminal.
          {"TERM", "xterm"},
          // Or `npm test` would look for a newer npm, and count as a check that tried the network.
          {"npm_config_update_notifier", "false"}};
}

base::Environment granted_variables(const RuntimeOptions& options) {
  base::Environment variables;
  for (const auto& setting : options.policy.env) {
    const auto equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    const char* value = equals == std::string::npos ? std::getenv(name.c_str()) : &setting[equals + 1];
    require_no_key(name, value == nullptr ? "" : value, options);
    if (value == nullptr) {
      throw policy::UsageError(
          fmt::format("--env {0}: that variable is not set; export it, or write {0}=VALUE", name));
    }
    variables[name] = value;
  }
  return variables;
}

View plan_view(const RuntimeOptions& options, const std::function<void(const std::vector<Entry>&)>& begin) {
  HostPaths paths(options.hidden, options.toolchain_folders);
  show_system(paths);
  View view{own_entries(), granted_variables(options)};
  std::vector<Entry> begun;
  if (begin) {
    begun = std::exchange(view.entries, {});
    std::ranges::copy(paths.entries_so_far(), std::back_inserter(begun));
    begin(begun);
  }
  // Toolchains go first, so that one inside a granted folder still gets its variables and its masks.
  view.variables.merge(show_toolchains(paths, options.programs, options.work_path));
  for (const auto& path : options.policy.mounts_ro) paths.grant(path);
  if (!options.work_path.empty()) make_room_for_work(paths, options, view.entries);
  // Agents run their commands in $SHELL, and expect it to be bash.
  if (::access("/bin/bash", X_OK) == 0) view.variables.emplace("SHELL", "/bin/bash");
  view.variables.merge(basic_variables());
  std::ranges::copy_if(paths.entries(), std::back_inserter(view.entries),
                       [&](const Entry& entry) { return std::ranges::count(begun, entry) == 0; });
  return view;
}

}  // namespace bulkhead::zones
