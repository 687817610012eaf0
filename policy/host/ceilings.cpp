#include "policy/host/ceilings.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "policy/halt.h"

namespace bulkhead::policy {
namespace {

// What the setting comes to in practice; nothing for no limit.
std::optional<double> in_effect(const Setting& setting, const Machine& machine, const RunSettings& settings) {
  if (const base::Json value = setting.get(settings); !value.is_null()) return value.get<double>();
  if (setting.ceiling.when_unset != nullptr) return setting.ceiling.when_unset(machine);
  return std::nullopt;
}

struct Breach {
  const char* key;
  double ceiling;
  std::optional<double> value;
};

// The lowest of the setting's ceilings, if it is above that.
std::optional<Breach> find_breach(const HostPolicy& host, const Machine& machine, const Setting& setting,
                                  const RunSettings& settings) {
  std::optional<Breach> lowest;
  for (const char* key : {setting.ceiling.key, setting.ceiling.second_key}) {
    const auto ceiling = key == nullptr ? host.limits.end() : host.limits.find(key);
    if (ceiling == host.limits.end() || (lowest && lowest->ceiling <= ceiling->second)) continue;
    if (const auto value = in_effect(setting, machine, settings); !value || *value > ceiling->second)
      lowest = {key, ceiling->second, value};
  }
  return lowest;
}

void check_cap(const HostPolicy& host, const Machine& machine, const Setting& setting,
               const RunSettings& settings) {
  const auto breach = find_breach(host, machine, setting, settings);
  if (!breach) return;
  refuse_beyond(breach->key,
                setting.spelling() + " " + (breach->value ? setting.show(*breach->value) : "with no limit"),
                setting.show(breach->ceiling));
}

void require_listed(std::string_view key, const std::string& flag, const base::Strings& allowed,
                    const std::string& name) {
  const auto matches = [&](std::string_view entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1)) : name == entry;
  };
  if (name.empty() || std::ranges::any_of(allowed, matches)) return;
  refuse_beyond(key, flag + " " + name, allowed.empty() ? "none" : base::join(allowed, ", "));
}

bool any_contains(const std::vector<Rule>& ceilings, const Rule& asked) {
  return std::ranges::any_of(ceilings, [&](const Rule& ceiling) { return contains(ceiling, asked); });
}

// Nothing for a path on this machine.
std::optional<std::string_view> host_of_remote(std::string_view remote) {
  // git takes what is in brackets for the host, even where it seems to be part of the user or the path.
  const auto brackets = std::ranges::count(percent_decoded(remote), '[');
  if (const auto scheme = remote.find("://"); scheme != std::string_view::npos) {
    if (remote.starts_with("file:///")) return std::nullopt;
    // With a remote helper, or a character at which parsers disagree, there is no telling the host.
    if (remote.find(':') < scheme) return "";
    // But for HTTP, git decodes a URL before it looks for the host.
    const char* doubtful = remote.starts_with("https://") || remote.starts_with("http://") ? "?#\\" : "?#\\%";
    remote.remove_prefix(scheme + 3);
    remote = remote.substr(0, remote.find('/'));
    if (remote.find_first_of(doubtful) != std::string_view::npos) return "";
  } else if (remote.find(':') >= remote.find('/')) {
    return std::nullopt;
  } else if (remote.find("::") != std::string_view::npos) {
    return "";
  } else {
    remote = remote.substr(0, remote.find(':'));
  }
  remote = remote.substr(remote.rfind('@') + 1);
  return brackets > (remote.starts_with('[') ? 1 : 0) ? "" : remote;
}

}  // namespace

void refuse_beyond(std::string_view key, const std::string& asked, const std::string& allowed) {
  throw Halt(HaltReason::isolation_unsatisfiable,
             fmt::format("{} is beyond this host's ceiling `{}{}` in {}; stay within it, or ask the host's "
                         "administrator to change it",
                         asked, key, allowed.empty() ? "" : ": " + allowed, kHostPolicyFile));
}

// An unset limit that fits stays unset, as a set one is a demand.
void lower_caps(const HostPolicy& host, const Machine& machine, RunSettings& settings) {
  for (const Setting& setting : all_settings()) {
    if (const auto breach = find_breach(host, machine, setting, settings))
      setting.set(settings, breach->ceiling);
  }
}

void check_zones(const HostPolicy& host, const Machine& machine, const ZonePolicy& zones) {
  if (host.runtimes) {
    require_listed("runtimes", "--runtime", *host.runtimes, zones.runtime);
    require_listed("oci_runtimes", "--oci-runtime", host.oci_runtimes, zones.oci_runtime);
  }
  if (host.images) {
    require_listed("images", "--agent-image", *host.images, zones.agent_image);
    require_listed("images", "--exec-image", *host.images, zones.exec_image);
  }
  const RunSettings settings{.zones = zones};
  for (const Setting& setting : all_settings()) {
    if (setting.flag.topic == Topic::zones) check_cap(host, machine, setting, settings);
  }
}

void check_caps(const HostPolicy& host, const Machine& machine, const RunSettings& settings) {
  for (const Setting& setting : all_settings()) check_cap(host, machine, setting, settings);
}

bool caps_dollars(const HostPolicy& host) {
  return host.limits.contains("budget.usd") || host.daily_usd;
}

void check_prices(const HostPolicy& host, const base::Strings& prices) {
  if (!caps_dollars(host)) return;
  for (const std::string& price : prices) {
    if (std::ranges::count(host.prices, price) == 0)
      refuse_beyond("budget.prices", "a price of your own, " + price + ",");
  }
}

bool agents_may_reach(const HostCeilings& hosts, const std::string& rule) {
  return any_contains(hosts.allow, Rule::parse(rule));
}

void check_hosts(const HostCeilings& hosts, const EgressSettings& egress) {
  for (const std::string& text : egress.allow) {
    if (!agents_may_reach(hosts, text)) refuse_beyond("hosts.allow", "reaching " + base::shell_quote(text));
  }
  for (const std::string& text : egress.setup_allow) {
    if (const Rule rule = Rule::parse(text);
        !any_contains(hosts.setup, rule) && !any_contains(hosts.allow, rule))
      refuse_beyond("hosts.setup", "reaching " + base::shell_quote(text) + " in set-up");
  }
  for (const std::string& text : egress.tunnel) {
    if (!any_contains(hosts.tunnel, Rule::parse_tunnel(text)))
      refuse_beyond("hosts.tunnel", "--egress-tunnel " + text);
  }
  for (const std::string& text : egress.resolve) {
    const Pin asked = Pin::parse(text);
    const auto same = [&](const Pin& pin) { return pin.host == asked.host && pin.address == asked.address; };
    if (std::ranges::none_of(hosts.resolve, same)) refuse_beyond("hosts.resolve", "--egress-resolve " + text);
  }
  for (const std::string& text : egress.secrets) {
    if (std::ranges::count(hosts.secrets, SecretGrant::parse(text).host) == 0)
      refuse_beyond("hosts.secrets", "--secret " + text);
  }
  if (egress.upstream_proxy.empty()) return;
  const Endpoint proxy = parse_upstream_proxy(egress.upstream_proxy).endpoint;
  if (!any_contains(hosts.proxy, {proxy})) refuse_beyond("hosts.proxy", "--egress-proxy " + proxy.text());
}

void check_model(const HostCeilings& hosts, const ModelGrant& model) {
  if (std::ranges::count(hosts.models, model) == 0)
    refuse_beyond("hosts.models", "the model at " + model.provider + "@" + model.endpoint);
}

void check_notification(const HostCeilings& hosts, std::string_view url) {
  // The rest of the URL may be a secret.
  const auto parsed = Url::parse(url);
  if (parsed && parsed->userinfo.empty() && any_contains(hosts.notify, {parsed->endpoint})) return;
  refuse_beyond("hosts.notify", parsed && parsed->userinfo.empty()
                                    ? "a message to " + parsed->endpoint.text(kHttpsPort)
                                    : "a message to anything but a plain http or https URL");
}

void check_push(const HostCeilings& hosts, std::string_view remote) {
  const auto authority = host_of_remote(remote);
  if (!authority) return;
  const auto endpoint = Endpoint::parse(*authority, kHttpsPort);
  if (endpoint && std::ranges::count(hosts.push, endpoint->host) > 0) return;
  refuse_beyond("hosts.push", "a push to " + (endpoint ? endpoint->host.text() : "an unknown host"));
}

bool contains(const Rule& ceiling, const Rule& asked) {
  const Host& host = asked.endpoint.host;
  const bool hosts = asked.subdomains
                         ? ceiling.subdomains && (host == ceiling.endpoint.host || ceiling.covers(host))
                         : ceiling.covers(host);
  const auto allowed = [&](const std::string& method) {
    return std::ranges::count(ceiling.methods, method) > 0;
  };
  const bool methods =
      ceiling.methods.empty() || (!asked.methods.empty() && std::ranges::all_of(asked.methods, allowed));
  return hosts && asked.endpoint.port == ceiling.endpoint.port && methods &&
         (asked.path + "/").starts_with(ceiling.path + "/");
}

}  // namespace bulkhead::policy
