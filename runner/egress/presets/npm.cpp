// The registries of npm, pnpm, Yarn and Bun. Each client is pointed at what any of them names.

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/subprocess.h"
#include "base/text_file.h"
#include "policy/halt.h"
#include "runner/egress/presets/user_settings.h"

namespace bulkhead::runner::presets {
namespace {

constexpr std::chrono::seconds kNpmTimeout{30};
// Yarn 1 writes it into lockfiles, and downloads from there whatever its settings say.
constexpr const char* kYarnRegistry = "https://registry.yarnpkg.com/";

struct NpmSource {
  std::string url;
  Login login;
};
// By scope, such as "@acme". The empty one is for all other packages.
using NpmSources = std::map<std::string, NpmSource>;

struct NpmAnswer {
  UserSettings settings;
  std::string usual_registry;  // which npm uses unless it is told another
};

NpmAnswer ask_npm() {
  const auto npm = base::find_program("npm");
  if (!npm) return {};
  base::Environment env = base::own_environment();
  env["npm_config_update_notifier"] = "false";
  // With --global it reads no project's .npmrc. Its other listings leave out a URL that has a password.
  const auto listing = base::run(
      {.argv = {*npm, "config", "list", "--long", "--global", "--json=false"}, .env = env, .cwd = "/"},
      {.timeout = kNpmTimeout});
  NpmAnswer answer;
  answer.settings.parse(listing.out);
  if (listing.status != 0 || answer.settings["registry"].empty())
    throw policy::UsageError(
        "`npm config list --long` shows no registry; check your .npmrc, or name its host");
  // The defaults come first, as comments where they are overridden.
  for (std::string_view line : base::lines(listing.out)) {
    if (line.starts_with("; ")) line.remove_prefix(2);
    if (!line.starts_with("registry = ")) continue;
    UserSettings usual;
    usual.parse(line);
    answer.usual_registry = usual["registry"];
    break;
  }
  return answer;
}

// npm hides logins in its listing, so the files are read too.
UserSettings read_npmrc(const UserSettings& listed) {
  UserSettings npmrc;
  if (!listed["globalconfig"].empty()) npmrc.read(listed["globalconfig"]);
  npmrc.read(config_folder() / "pnpm/rc");
  npmrc.read(listed["userconfig"].empty() ? home_folder() / ".npmrc" : base::Path(listed["userconfig"]));
  npmrc.expand_variables();
  constexpr std::string_view kPrefix = "npm_config_";
  for (const auto& [name, value] : base::own_environment()) {
    if (value.empty() || !base::to_lower(name).starts_with(kPrefix)) continue;
    const std::string key = name.substr(kPrefix.size());
    npmrc.values[key.starts_with("//") ? key : base::to_lower(key)] = value;
  }
  return npmrc;
}

// As npm finds it: under the URL, or the nearest folder above it.
Login npmrc_login(const UserSettings& npmrc, const policy::Url& url) {
  std::string place = url.text().substr(url.text().find("//"));
  for (; place.size() > 2; place.resize(place.ends_with('/') ? place.size() - 1 : place.rfind('/') + 1)) {
    if (Login token = Login::bearer(npmrc[place + ":_authToken"])) return token;
    if (const std::string pair = npmrc[place + ":_auth"]; !pair.empty()) return {"Basic " + pair};
    if (const auto password = base::from_base64(npmrc[place + ":_password"]); password && !password->empty())
      return Login::basic(npmrc[place + ":username"], *password);
  }
  return {};
}

void add_npmrc_sources(const UserSettings& npmrc, NpmSources& sources) {
  if (!npmrc["registry"].empty()) sources.try_emplace("", NpmSource{npmrc["registry"]});
  for (const std::string& scope : npmrc.names_between("@", ":registry"))
    sources.try_emplace("@" + scope, NpmSource{npmrc["@" + scope + ":registry"]});
}

// Yarn 1 puts a space where npm has an equals sign.
UserSettings read_yarnrc() {
  UserSettings yarnrc;
  const std::string text = base::read_file_if_present(home_folder() / ".yarnrc").value_or("");
  for (const std::string_view raw : base::file_lines(text)) {
    std::string line(base::trim(raw));
    if (const auto space = line.find(' '); space != std::string::npos)
      yarnrc.parse(line.replace(space, 1, "="));
  }
  if (const std::string url = variable_or("YARN_REGISTRY"); !url.empty()) yarnrc.values["registry"] = url;
  return yarnrc;
}

UserSettings read_yarnrc_yml() {
  UserSettings yarn;
  yarn.read_yaml(home_folder() / ".yarnrc.yml");
  yarn.expand_variables();
  for (const auto& [name, key] : {std::pair{"YARN_NPM_REGISTRY_SERVER", "npmRegistryServer"},
                                  {"YARN_NPM_AUTH_TOKEN", "npmAuthToken"},
                                  {"YARN_NPM_AUTH_IDENT", "npmAuthIdent"}}) {
    yarn.values[key] = variable_or(name, yarn[key]);
  }
  return yarn;
}

Login yarn_login(const UserSettings& yarn, const std::string& prefix) {
  const std::string pair = yarn[prefix + "npmAuthIdent"];
  if (pair.empty()) return Login::bearer(yarn[prefix + "npmAuthToken"]);
  return {"Basic " + (pair.find(':') == std::string::npos ? pair : base::to_base64(pair))};
}

Login yarn_registry_login(const UserSettings& yarn, const policy::Url& url) {
  const std::string whole = url.text();
  for (const std::string& place : {whole, whole.substr(whole.find("//"))}) {
    for (const std::string& key : {place, place.substr(0, place.size() - 1)}) {
      if (Login login = yarn_login(yarn, "npmRegistries." + key + ".")) return login;
    }
  }
  return {};
}

// A login goes only with the URL that it was written beside.
void add_source(NpmSources& sources, const std::string& scope, const NpmSource& source) {
  if (source.url.empty()) return;
  NpmSource& kept = sources.try_emplace(scope, source).first->second;
  if (!kept.login && registry_url(kept.url).text() == registry_url(source.url).text())
    kept.login = source.login;
}

void add_yarn_sources(const UserSettings& yarn, NpmSources& sources) {
  add_source(sources, "", {yarn["npmRegistryServer"], yarn_login(yarn, "")});
  for (const std::string& scope : yarn.names_between("npmScopes.", ".npmRegistryServer")) {
    const std::string prefix = "npmScopes." + scope + ".";
    add_source(sources, "@" + scope, {yarn[prefix + "npmRegistryServer"], yarn_login(yarn, prefix)});
  }
}

void add_bun_sources(NpmSources& sources) {
  UserSettings bun;
  bun.read(home_folder() / ".bunfig.toml");
  bun.read(config_folder() / ".bunfig.toml");
  const auto value = [&](const std::string& key) {
    const std::string text = bun[key];
    return text.starts_with('$') ? variable_or(text.substr(1)) : text;
  };
  const auto source_at = [&](const std::string& key) {
    const Login token = Login::bearer(value(key + ".token"));
    return NpmSource{value(key).empty() ? value(key + ".url") : value(key),
                     token ? token : Login::basic(value(key + ".username"), value(key + ".password"))};
  };
  add_source(sources, "", source_at("install.registry"));
  for (const std::string& key : bun.names_between("install.scopes.", "")) {
    const std::string scope = key.substr(0, key.find('.'));
    add_source(sources, scope.starts_with('@') ? scope : "@" + scope, source_at("install.scopes." + scope));
  }
}

void point_npm_clients(Findings& found, const std::map<std::string, policy::Url>& urls) {
  std::set<std::string> plain_hosts;
  std::string yarn_scopes;
  for (const auto& [scope, url] : urls) {
    const std::string bare = url.text().substr(0, url.text().size() - 1);
    if (!url.tls) plain_hosts.insert(url.endpoint.host.text());
    found.home_files[".npmrc"] += (scope.empty() ? "" : scope + ":") + "registry=" + url.text() + "\n";
    if (scope.empty()) {
      found.env["npm_config_registry"] = url.text();
      for (const char* name : {"YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"}) found.env[name] = bare;
    } else {
      yarn_scopes += "  \"" + scope.substr(1) + "\":\n    npmRegistryServer: \"" + bare + "\"\n";
    }
  }
  if (!yarn_scopes.empty()) found.home_files[".yarnrc.yml"] = "npmScopes:\n" + yarn_scopes;
  if (!plain_hosts.empty())
    found.env["YARN_UNSAFE_HTTP_WHITELIST"] = base::join({plain_hosts.begin(), plain_hosts.end()}, ",");
  // An audit is an upload of the dependency tree.
  found.env["npm_config_audit"] = "false";
  found.env["npm_config_update_notifier"] = "false";
  found.env["YARN_ENABLE_TELEMETRY"] = "false";
}

}  // namespace

void add_npm(Findings& found) {
  const NpmAnswer npm = ask_npm();
  const UserSettings npmrc = read_npmrc(npm.settings);
  const UserSettings yarn = read_yarnrc_yml();
  NpmSources sources;
  add_npmrc_sources(npmrc, sources);
  // One that npm was built with is in no file of the user's.
  if (npm.settings["registry"] != npm.usual_registry) add_npmrc_sources(npm.settings, sources);
  add_yarn_sources(yarn, sources);
  add_npmrc_sources(read_yarnrc(), sources);
  add_bun_sources(sources);
  const std::string usual = npm.usual_registry.empty() ? kYarnRegistry : npm.usual_registry;
  sources.try_emplace("", NpmSource{usual, yarn_login(yarn, "")});

  std::map<std::string, policy::Url> urls;
  for (const auto& [scope, source] : sources) {
    const policy::Url& url = urls.emplace(scope, registry_url(source.url)).first->second;
    Login login = source.login ? source.login : npmrc_login(npmrc, url);
    if (!login) login = yarn_registry_login(yarn, url);
    found.add_own(Layout::npm, url, login);
  }
  for (const std::string& named_by_lockfiles : {std::string(kYarnRegistry), usual})
    found.serve_from(Layout::npm, registry_url(named_by_lockfiles).text(), urls.at(""));
  point_npm_clients(found, urls);
}

}  // namespace bulkhead::runner::presets
