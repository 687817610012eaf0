// Bundler's gem servers. A mirror answers under its source's own name, so that lockfiles keep that name.

#include <algorithm>
#include <array>

#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {
namespace {

constexpr std::string_view kRubygems = "https://rubygems.org/";
// Bundler keeps logins for git in the same way as those for gem servers.
constexpr std::array kForges{"github.com", "gitlab.com", "bitbucket.org"};

// Bundler spells a dot as two underscores, and a hyphen as three.
std::string bundler_key(const std::string& variable) {
  std::string key = base::to_lower(variable);
  for (const auto& [spelling, mark] : {std::pair<std::string_view, const char*>{"___", "-"}, {"__", "."}}) {
    for (auto at = key.find(spelling); at != std::string::npos; at = key.find(spelling))
      key.replace(at, spelling.size(), mark);
  }
  return key;
}

UserSettings read_bundler_settings() {
  UserSettings given;
  const base::Path folder = variable_or("BUNDLE_USER_HOME", home_folder() / ".bundle");
  given.read_yaml(variable_or("BUNDLE_USER_CONFIG", folder / "config"));
  for (const auto& [name, value] : base::own_environment()) given.values[name] = value;
  UserSettings bundler;
  for (const std::string& name : given.names_between("BUNDLE_", ""))
    bundler.values[bundler_key(name)] = given["BUNDLE_" + name];
  return bundler;
}

// With the login that Bundler has for it as its user and password.
policy::Url gem_server(const UserSettings& bundler, const std::string& text) {
  policy::Url url = registry_url(text);
  for (const std::string& key : {base::to_lower(url.text()), url.endpoint.host.name()}) {
    if (url.userinfo.empty()) url.userinfo = bundler[key];
  }
  return url;
}

bool names_a_gem_host(const std::string& key) {
  // Bundler's own settings that have a dot.
  constexpr std::array kGroups{"build.", "gem.", "local.", "mirror.", "github.https"};
  return key.find('.') != std::string::npos && policy::Host::parse(key) &&
         std::ranges::count(kForges, key) == 0 &&
         std::ranges::none_of(kGroups, [&](const char* group) { return key.starts_with(group); });
}

}  // namespace

void add_gems(Findings& found) {
  const UserSettings bundler = read_bundler_settings();
  std::map<std::string, std::string> mirrors;  // by source
  for (const std::string& source : bundler.names_between("mirror.", "")) {
    const std::string mirror = bundler["mirror." + source];
    if (source.ends_with(".fallback_timeout")) continue;
    if (source == "all") {
      mirrors.try_emplace(std::string(kRubygems), mirror);
    } else {
      mirrors[registry_url(source.find("://") == std::string::npos ? "https://" + source : source).text()] =
          mirror;
    }
  }
  for (const auto& [source, mirror] : mirrors) {
    const policy::Url url = gem_server(bundler, mirror);
    found.add_own(Layout::gems, url, {});
    found.serve_from(Layout::gems, source, url);
    // Bundler asks this host for the index of that one.
    if (source == kRubygems) found.serve_from(Layout::gems, "https://index.rubygems.org/", url);
  }
  if (!mirrors.contains(std::string(kRubygems))) {
    for (const char* url : {"https://rubygems.org/", "https://index.rubygems.org/"})
      found.add_public(Layout::gems, url);
  }
  for (const auto& [key, value] : bundler.values) {
    if (key.starts_with("http://") || key.starts_with("https://")) {
      found.add_own(Layout::gems, gem_server(bundler, key), {});
    } else if (names_a_gem_host(key)) {
      found.add_own(Layout::gems_in_any_folder, gem_server(bundler, "https://" + key), {});
    }
  }
}

}  // namespace bulkhead::runner::presets
