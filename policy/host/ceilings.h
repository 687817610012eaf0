#pragma once

#include <string>
#include <string_view>

#include "policy/host/host_policy.h"
#include "policy/settings/setting.h"

// The decisions drawn from a host's policy. Each check throws Halt, naming the ceiling and the file.
namespace bulkhead::policy {

// `asked` reads before "is beyond"; `allowed` is what the key is set to, where that is short.
[[noreturn]] void refuse_beyond(std::string_view key, const std::string& asked,
                                const std::string& allowed = "");

// Brings down whatever is above its ceiling, and raises nothing.
void lower_caps(const HostPolicy& host, const Machine& machine, RunSettings& settings);

// The runtime, the images and the limits.
void check_zones(const HostPolicy& host, const Machine& machine, const ZonePolicy& zones);
// Every number that has a ceiling.
void check_caps(const HostPolicy& host, const Machine& machine, const RunSettings& settings);
// A price of the user's own would let any amount of spend count as none.
void check_prices(const HostPolicy& host, const base::Strings& prices);
bool caps_dollars(const HostPolicy& host);

// With the presets expanded.
void check_hosts(const HostCeilings& hosts, const EgressSettings& egress);
bool agents_may_reach(const HostCeilings& hosts, const std::string& rule);
// Both sides with their endpoints spelled out.
void check_model(const HostCeilings& hosts, const ModelGrant& model);
void check_notification(const HostCeilings& hosts, std::string_view url);
// `remote` is a URL or a path, as git takes them.
void check_push(const HostCeilings& hosts, std::string_view remote);

// Whether everything that `asked` admits, `ceiling` admits too.
bool contains(const Rule& ceiling, const Rule& asked);

}  // namespace bulkhead::policy
