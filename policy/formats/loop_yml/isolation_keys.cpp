// The clone, the zones and the credential. A file can tighten these, and never loosen them.

#include <algorithm>
#include <cctype>

#include "base/system.h"
#include "policy/formats/loop_yml/key.h"
#include "policy/pinned_variables.h"

namespace bulkhead::policy {
namespace {

using namespace takes;

constexpr const char* kDefaultInstant = "2025-01-01T00:00:00.000Z";

std::string plain_name(const std::string& text, std::string_view marks, const char* example) {
  const auto plain = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!std::ranges::all_of(text, plain) || marks.find(text[0]) != std::string_view::npos)
    throw UsageError(cite(text) + " is not a name such as `" + example + "`" +
                     (text.find(',') == std::string::npos ? "" : "; a list goes in brackets"));
  return text;
}

void lower_image(KeyUse& k, std::string& image) {
  image = plain_name(k.text(), "._-/:@", "example.com/tools:1");
  k.requests.push_back({Request::Kind::image, image});
}

// It is only ever shown: what is pushed to is the operator's own word.
void check_gate_remote(KeyUse& k) {
  if (k.text().starts_with('-') || k.text().find("::") < k.text().find('/'))
    throw UsageError("give a remote's name, a URL or a path");
}

void lower_agent_hosts(KeyUse& k) {
  k.request_hosts(Request::Kind::host);
  if (k.value.empty()) k.run.egress.presets_for_setup_only = true;
}

void lower_variables(KeyUse& k) {
  for (const auto& name : k.value) k.run.hermetic.variables.push_back(plain_name(name, "_", "PATH"));
}

void lower_clock(KeyUse& k) {
  if (k.other("isolation.hermetic.pinned_clock") == false)
    throw UsageError("`pinned_clock` is false; remove one");
  for (const std::string& instant :
       {k.text() + "T00:00:00.000Z", k.text().substr(0, k.text().rfind('Z')) + ".000Z"}) {
    const auto time = base::parse_timestamp(instant);
    if (!time || instant < "2000" || base::timestamp(*time) != instant) continue;
    k.run.hermetic.clock = instant;
    return;
  }
  throw UsageError("write a date from 2000 on, or a time in UTC such as `2025-01-01T12:00:00Z`");
}

// These are variables like the operator's own, so that an --env flag, which comes later, wins.
void set_variables(KeyUse& k) {
  for (auto& variable : pinned_variables(k.run.hermetic)) {
    if (std::ranges::count(k.run.zones.env, variable) == 0) k.run.zones.env.push_back(std::move(variable));
  }
}

void lower_seed(KeyUse& k) {
  k.into(k.run.hermetic.seed);
  set_variables(k);
}

void lower_timezone(KeyUse& k) {
  k.run.hermetic.timezone = plain_name(k.text(), "/_+-", "Europe/Paris");
  set_variables(k);
}

void lower_locale(KeyUse& k) {
  k.run.hermetic.locale = plain_name(k.text(), "._-@", "C.UTF-8");
  set_variables(k);
}

Keys clone_keys() {
  return {
      {"boundary", only("detached_clone"), "The zones share a clone of their own, never your work tree."},
      {"detached_clone.clone_flags", only({"--no-hardlinks", "--no-local", "--single-branch"}),
       "The clone holds one commit's history and shares no file with the source."},
      {"detached_clone.strip_credential_helper", only(true), "No git setting of yours reaches a zone."},
      {"detached_clone.core_hooks_path", only("/dev/null"), "No git hook runs on the host."},
      {"detached_clone.push_gate_remote", text(),
       "Where a successful result is pushed, as `bulkhead/RUN`. Needs `--push-to`. With `file://...bare`, it "
       "stays in the run's own repository.",
       check_gate_remote},
  };
}

Keys zone_keys() {
  const ValueType work_alone = only(base::Json::array({"/work"}));
  return {
      {"agent_zone.network", only("egress_allowlist"), "The agent's only way out is the proxy."},
      {"agent_zone.egress_allowlist", text().many(),
       "Hosts for the agent, as for `--egress-allow`. All but the provider's need trust. An empty list keeps "
       "set-up's presets from the agent.",
       lower_agent_hosts},
      {"agent_zone.image", text(), "The agent's image, under `--runtime podman` or `docker`. Needs trust.",
       [](KeyUse& k) { lower_image(k, k.run.zones.agent_image); }},
      always("agent_zone.proxy_logs_in_receipt", true, "The receipt pins the proxy's log."),
      {"agent_zone.fs.rw", work_alone, "No host folder is writable; `--mount-ro` shows one read-only."},
      {"agent_zone.fs.default", only("ro"), "System folders are read-only."},
      {"agent_zone.fs.no_home", only(true), "Your home folder is never shown."},
      {"exec_zone.network", only("none"),
       "Checks have no network; `setup` and `services` bring what they need."},
      {"exec_zone.image", text(), "The image for set-up and checks. Needs trust.",
       [](KeyUse& k) { lower_image(k, k.run.zones.exec_image); }},
      {"exec_zone.fs.rw", work_alone, "No host folder is writable; `--mount-ro` shows one read-only."},
      {"exec_zone.fs.default", only("ro"), "System folders are read-only."},
      {"exec_zone.fs.no_home", only(true), "Your home folder is never shown."},
      {"exec_zone.fs.tmpfs", only(base::Json::array({"/tmp"})), "Each step has an empty `/tmp`."},
      {"exec_zone.ephemeral", only("reset_each_invocation"), "Each step has a fresh zone."},
  };
}

Keys secret_keys() {
  return {
      {"bind_mount_credential_home", only(false),
       "No credential enters a zone; the agent gets a token for one run."},
      {"ephemeral_credential", only(true), "That token expires, and dies with the run."},
      {"provider_side_spend_cap_usd", dollars(),
       "Lowers the budget to this. The proxy holds the token to it, and `--mint` puts it on the key.",
       [](KeyUse& k) { k.run.budget.usd = std::min(k.run.budget.usd, k.value.get<double>()); }},
      {"on_credential_home_mount", only("credential_scope_invalid"),
       "A mount that would show credentials is refused."},
  };
}

Keys hermetic_keys() {
  return {
      {"env_allowlist", text().many(),
       "Variables that the zones must have. Any but their own must be granted with `--env`.",
       lower_variables},
      {"pinned_clock", boolean(), "Each check starts at 2025-01-01 00:00 UTC.",
       [](KeyUse& k) { k.run.hermetic.clock = k.value == true ? kDefaultInstant : ""; }},
      {"clock", text(), "Pins the clock to this date or time instead.", lower_clock},
      {"seed", integer(0, 4'294'967'295),
       "Sets `SEED`, `RANDOM_SEED`, `PYTHONHASHSEED` and `PERL_HASH_SEED`.", lower_seed},
      {"timezone", text(), "Sets `TZ`. The zone must exist.", lower_timezone},
      {"locale", text(), "Sets `LANG` and `LC_ALL`. The locale must be installed.", lower_locale},
      always(
          "ephemeral_ports", true,
          "Each step has its own loopback, so every port is free and no server of the host's is in reach."),
      {"on_egress_outside_allowlist", only("hermeticity_violation"),
       "With this key, a step that tries to go beyond its allowlist halts the run, and set-up's presets "
       "don't serve the agent.",
       [](KeyUse& k) { k.run.hermetic.halt_on_egress = k.run.egress.presets_for_setup_only = true; }},
  };
}

}  // namespace

Keys isolation_keys() {
  return within("isolation", joined({clone_keys(), zone_keys(), within("secrets", secret_keys()),
                                     within("hermetic", hermetic_keys())}));
}

}  // namespace bulkhead::policy
