#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "policy/net/rule.h"
#include "policy/units.h"

// What a host's administrator allows every user. Whatever is absent has no ceiling.
namespace bulkhead::policy {

inline constexpr std::string_view kHostPolicyFile = "/etc/bulkhead/policy.yml";

struct ModelGrant {
  std::string provider;
  std::string endpoint;  // empty: the provider's own

  bool operator==(const ModelGrant&) const = default;
};

// One list for each way to reach a host. An empty one allows nothing.
struct HostCeilings {
  std::vector<Rule> allow;
  std::vector<Rule> setup;  // on top of `allow`
  std::vector<Rule> tunnel;
  std::vector<Pin> resolve;
  std::vector<Rule> proxy;
  std::vector<Host> secrets;
  std::vector<ModelGrant> models;
  std::vector<Rule> notify;
  std::vector<Host> push;
};

// Real paths, each with all that is beneath it. "~" stands for the user's home.
struct MountCeilings {
  base::Strings read_only;
  base::Strings toolchains;  // on top of `read_only`
  base::Strings work;
};

// Stands for the cgroups of the memory limit and the process limit.
inline constexpr std::string_view kCgroupsLayer = "cgroups";

struct HostPolicy {
  std::string sha256;  // of the file

  std::optional<HostCeilings> hosts;
  std::optional<MountCeilings> mounts;
  std::optional<base::Strings> runtimes;  // the first is the default
  base::Strings oci_runtimes;             // applies once `runtimes` is given
  std::optional<base::Strings> images;    // a final `*` stands for any ending
  bool allow_exec = true;
  base::Strings required_layers;

  // The ceilings that the table of settings names, by key. A duration is in milliseconds.
  std::map<std::string, double, std::less<>> limits;
  base::Strings prices;

  std::string accounts_folder;  // holds each user's queue and tally of spend
  std::optional<std::uint64_t> concurrent_runs;
  std::optional<double> daily_usd;

  std::string receipt_sink;

  // Each key that the file sets and its value, in the file's order, for people.
  base::Strings summary;
};

// Throws UsageError for whatever is wrong with the text, naming the line and the key.
HostPolicy read_host_policy(std::string_view text);

// Every key, as in "limits.memory".
base::Strings host_policy_keys();

}  // namespace bulkhead::policy
