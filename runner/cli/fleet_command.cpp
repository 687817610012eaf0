// `fleet`: the manifests that run one loop on many repositories.

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "base/json.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/loop_file_choice.h"
#include "runner/cli/run_flags.h"
#include "runner/fleet/manifests.h"
#include "runner/fleet/portable_settings.h"
#include "runner/host/policy_file.h"
#include "runner/review/overview.h"
#include "runner/session/setting_layers.h"
#include "zones/container/names.h"
#include "zones/container/seccomp_profile.h"

namespace bulkhead::runner {
namespace {

// A pod's host name is the Job's, a dash and the index, and may have 63 characters.
constexpr std::size_t kLongestFleetName = 58;
constexpr std::size_t kLongestNamespace = 63;
constexpr std::size_t kLongestObjectName = 253;
constexpr int kMostFleetRetries = 1000;

bool is_dns_label(std::string_view text) {
  return !text.empty() && !text.starts_with('-') && !text.ends_with('-') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

Invocation::Setter set_kubernetes_name(std::string& target, std::size_t longest) {
  return [&target, longest](const std::string& text) {
    const bool dotted = longest == kLongestObjectName && !text.empty();
    if (text.size() > longest ||
        !(dotted ? std::ranges::all_of(base::split(text, '.'), is_dns_label) : is_dns_label(text))) {
      throw policy::UsageError(fmt::format(
          "use up to {} lower-case letters, digits and dashes, with no dash at either end", longest));
    }
    target = text;
  };
}

Invocation::Setter set_node_profile(std::string& target) {
  return [&target](const std::string& text) {
    if (text_value(text).starts_with('/') || text.find("..") != std::string::npos || base::trim(text) != text)
      throw policy::UsageError("name it as the nodes know it, without `..` or a leading slash");
    target = text;
  };
}

void add_cluster_flags(Invocation& call, fleet::Plan& plan, fleet::Cluster& cluster) {
  using Text = const std::string&;
  call.group("Fleet");
  call.option("--name", "NAME", set_kubernetes_name(plan.name, kLongestFleetName),
              "The Job's name, and its folder on the volume (required)");
  call.option(
      "--image", "IMAGE", [&](Text text) { cluster.image = zones::image_name(text); },
      "Has this release of bulkhead, the agent and the toolchains (required)");
  call.option("--claim", "NAME", set_kubernetes_name(cluster.claim, kLongestObjectName),
              "The PersistentVolumeClaim for runs and results (required)");
  call.option("--key-secret", "NAME", set_kubernetes_name(cluster.secret, kLongestObjectName),
              "The Secret with the signing key, API keys and git's credentials (bulkhead)");
  call.option("--namespace", "NAME", set_kubernetes_name(cluster.name_space, kLongestNamespace),
              "Where it all is (default: kubectl's)");
  call.option(
      "--parallelism", "N", [&](Text text) { cluster.parallelism = count_value(text); }, "Pods at once (10)");
  call.option(
      "--retries", "N", [&](Text text) { plan.retries = count_value(text, 0, kMostFleetRetries); },
      "Further pods for a run after an outage or a crash (6)");
  call.flag("--resume", plan.resume,
            "Go on with runs that an earlier Job of this name left at a cap or a gate");
  call.list(
      "--submodules-from", "URL",
      [&](Text text) { plan.submodule_folders.push_back(fleet::Remote::parse(text)); },
      "Let the repositories have submodules at or beneath this URL");
  call.option(
      "--clone-space", "SIZE", [&](Text text) { cluster.clone_bytes = size_value(text); },
      "A pod's storage for clones, besides --disk (5g)");
  call.option("--seccomp-profile", "NAME", set_node_profile(cluster.seccomp_profile),
              "The nodes' file with the output of `fleet-seccomp` (default: none)");
  call.option("--apparmor-profile", "NAME", set_node_profile(cluster.apparmor_profile),
              "A profile on the nodes that allows user namespaces and mounts (default: none)");
}

fleet::MemberList open_member_list(const std::string& path) {
  try {
    if (path == "-")
      return fleet::read_members(base::read_all(STDIN_FILENO, fleet::kListLimit, path), "the list");
    return fleet::read_members(base::read_file(path, fleet::kListLimit), path);
  } catch (const std::system_error& error) {
    throw policy::UsageError("can't read the list " + path + ": " + error.code().message());
  } catch (const std::length_error&) {
    throw policy::UsageError("the list " + path + " is larger than " +
                             policy::format_size(fleet::kListLimit));
  }
}

void report_fleet(Invocation& call, const fleet::Plan& plan, const fleet::Cluster& cluster,
                  base::Json manifests) {
  // As ASCII, which means the same to kubectl and nothing to a terminal.
  std::string text = base::Json::parse(base::to_text(manifests)).dump(2, ' ', /*ensure_ascii=*/true);
  call.print(text + "\n");

  base::Json runs = base::Json::array();
  for (const fleet::Member& member : plan.members) {
    runs.push_back({{"index", runs.size()},
                    {"run_id", member.id()},
                    {"repository", member.remote.url()},
                    {"branch", member.branch}});
  }
  const base::Strings entries = fleet::needed_secret_entries(plan.settings);
  const double most = plan.settings.budget.usd * static_cast<double>(runs.size());
  tell(fmt::format("The Job {} has {} and a budget of {} in all. The Secret {} needs {}.", plan.name,
                   review::counted(runs.size(), "run"), policy::format_usd(most), cluster.secret,
                   base::join(entries, ", ")));
  call.result() = {{"name", plan.name},
                   {"runs", std::move(runs)},
                   {"budget_usd", most},
                   {"secret_entries", entries},
                   {"manifests", std::move(manifests)}};
}

}  // namespace

int fleet_command(Invocation& call) {
  fleet::Plan plan;
  fleet::Cluster cluster;
  std::string list;
  std::string named;
  bool trusted = false;
  call.option("LIST", "", set_text(list),
              "A file of repositories, `URL [BRANCH]` a line; - for standard input");
  call.option("FILE", "", set_text(named), "A loop file (loop.yml)");
  call.flag("--trust", trusted, "Grant what the loop file requests, for this fleet");
  add_cluster_flags(call, plan, cluster);
  GivenSettings given;
  add_setting_flags(call, given);
  call.examples(
      "  bulkhead fleet repos.txt loop.yml --name upgrade --image example.com/fleet:1 --claim runs > "
      "job.json\n"
      "  kubectl apply --server-side -f job.json\n"
      "  bulkhead audit /mnt/runs/results/upgrade --key fleet.pem\n");
  call.parse();

  if (list.empty()) throw policy::UsageError("name the list of repositories; see `bulkhead fleet --help`");
  for (const char* flag : {"--name", "--image", "--claim"}) {
    if (!call.given(flag))
      throw policy::UsageError(fmt::format("give {}; see `bulkhead fleet --help`", flag));
  }
  host::set_policy_aside();
  const std::optional<LoopFile> file = choose_loop_file(call, named);
  SettingLayers layers(plan.settings, file ? &*file : nullptr, given);
  fleet::MemberList listed = open_member_list(list);
  for (const std::string& repeat : listed.repeats) tell("warning: " + repeat);
  plan.members = std::move(listed.members);
  layers.complete();
  const Requests requests = layers.open_requests();
  fleet::make_portable(plan);
  if (file && !trusted) require_consent(*file, requests);
  report_fleet(call, plan, cluster, fleet::render_manifests(plan, cluster));
  return 0;
}

int fleet_seccomp_command(Invocation& call) {
  call.examples("  bulkhead fleet-seccomp > /var/lib/kubelet/seccomp/bulkhead.json\n");
  call.parse();
  const base::Json& profile = call.result()["profile"] =
      base::Json::parse(zones::controller_seccomp_profile());
  call.print(base::to_text(profile, 2) + "\n");
  return 0;
}

}  // namespace bulkhead::runner
