#include "runner/fleet/manifests.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/json.h"
#include "runner/fleet/failure_policy.h"

// Kubernetes expands $(NAME) in a container's command and variables, so those are constants here. All that
// came from a list, a loop file or a flag of `run` travels in the ConfigMap.

namespace bulkhead::runner::fleet {
namespace {

using base::Json;

constexpr std::string_view kContainer = "bulkhead";
constexpr int kPodUser = 1000;
constexpr std::size_t kConfigMapLimit = 1 << 20;
constexpr std::size_t kPlanDigits = 10;
// For bulkhead, its proxy and git, which are outside the zones' limit.
constexpr std::uint64_t kControllerMemory = std::uint64_t{1} << 30;
// --disk bounds each of these. The trees are the agent's, a parallel stage's, a clean checkout and one for an
// experiment. Set-up's products are the baseline's, the latest one and the one that is to replace it.
constexpr std::uint64_t kTreesAtOnce = 4;
constexpr std::uint64_t kProductsAtOnce = 3;
// To revoke a key, sign the receipt and export the result.
constexpr int kGraceSeconds = 120;
// The files belong to root and, by fsGroup, to the pod's group.
constexpr int kSecretMode = 0440;

Json fleet_labels(const Plan& plan) {
  return {{"app.kubernetes.io/name", "bulkhead"}, {"app.kubernetes.io/instance", plan.name}};
}

Json object_metadata(const std::string& name, const Plan& plan, const Cluster& cluster) {
  Json metadata{{"name", name}, {"labels", fleet_labels(plan)}};
  if (!cluster.name_space.empty()) metadata["namespace"] = cluster.name_space;
  return metadata;
}

// Immutable and named by its content, so that an index means the same repository to every pod of a Job.
Json config_map(const Plan& plan, const Cluster& cluster) {
  const auto files = plan.files();
  std::string whole;
  for (const auto& [name, text] : files) whole += name + text;
  if (whole.size() > kConfigMapLimit) {
    throw policy::UsageError(
        fmt::format("the list and the loop come to {} bytes, and a ConfigMap holds {}; make several fleets, "
                    "or move long texts into the repositories",
                    whole.size(), kConfigMapLimit));
  }
  const std::string name = plan.name + "-" + base::sha256_hex(whole).substr(0, kPlanDigits);
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata", object_metadata(name, plan, cluster)},
          {"immutable", true},
          {"data", files}};
}

// The runtimes' default profiles forbid making namespaces and mounts.
Json node_profile(const std::string& name) {
  return name.empty() ? Json{{"type", "Unconfined"}}
                      : Json{{"type", "Localhost"}, {"localhostProfile", name}};
}

// The kubelet evicts a pod that passes its limits, so they cover all that the zones were promised. Storage is
// requested for one tree alone: few runs come near --disk, and few nodes could set all of the copies aside.
Json pod_resources(const policy::RunSettings& settings, const Cluster& cluster) {
  const policy::Limits& limits = settings.zones.limits;
  const auto mebibytes = [](std::uint64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; };
  const auto amounts = [&](std::uint64_t copies) {
    const std::uint64_t storage =
        copies * mebibytes(limits.disk_bytes.value_or(0)) + mebibytes(cluster.clone_bytes);
    return Json{
        {"cpu", std::to_string(std::llround(limits.cpus.value_or(0)))},
        {"memory", fmt::format("{}Mi", mebibytes(limits.memory_bytes.value_or(0) + kControllerMemory))},
        {"ephemeral-storage", fmt::format("{}Mi", storage)}};
  };
  return {{"requests", amounts(1)},
          {"limits", amounts(kTreesAtOnce + (settings.loop.setup.empty() ? 0 : kProductsAtOnce))}};
}

Json container_spec(const Plan& plan, const Cluster& cluster) {
  const PodFolders folders;
  Json mounts = Json::array();
  for (const base::Path& folder : {folders.plan(), folders.secret()})
    mounts.push_back(
        {{"name", folder.filename().string()}, {"mountPath", folder.string()}, {"readOnly", true}});
  for (const base::Path& folder : {folders.volume(), folders.scratch(), folders.memory()})
    mounts.push_back({{"name", folder.filename().string()}, {"mountPath", folder.string()}});
  const Json failure_count{
      {"fieldPath", "metadata.annotations['batch.kubernetes.io/job-index-failure-count']"}};
  const Json failures{{"name", kFailuresVariable}, {"valueFrom", {{"fieldRef", failure_count}}}};
  return {{"name", kContainer},
          {"image", cluster.image},
          {"command", Json::array({"bulkhead", "fleet-pod"})},
          {"env", Json::array({failures})},
          {"resources", pod_resources(plan.settings, cluster)},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"capabilities", {{"drop", Json::array({"ALL"})}}},
            {"readOnlyRootFilesystem", true},
            // The kernel lets a zone mount its own /proc only where one is already fully visible.
            {"procMount", "Unmasked"},
            {"seccompProfile", node_profile(cluster.seccomp_profile)},
            {"appArmorProfile", node_profile(cluster.apparmor_profile)}}},
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"volumeMounts", mounts}};
}

Json pod_volumes(const Cluster& cluster, const Json& plan_name) {
  const PodFolders folders;
  const auto volume = [](const base::Path& folder, const char* kind, const Json& source) {
    return Json{{"name", folder.filename().string()}, {kind, source}};
  };
  return {volume(folders.plan(), "configMap", {{"name", plan_name}}),
          volume(folders.secret(), "secret", {{"secretName", cluster.secret}, {"defaultMode", kSecretMode}}),
          volume(folders.volume(), "persistentVolumeClaim", {{"claimName", cluster.claim}}),
          volume(folders.scratch(), "emptyDir", Json::object()),
          volume(folders.memory(), "emptyDir", {{"medium", "Memory"}, {"sizeLimit", "16Mi"}})};
}

Json pod_spec(const Plan& plan, const Cluster& cluster, const Json& plan_name) {
  return {{"restartPolicy", "Never"},
          {"os", {{"name", "linux"}}},
          {"nodeSelector", {{"kubernetes.io/os", "linux"}}},
          // Kubernetes unmasks /proc only for a pod that has a user namespace of its own.
          {"hostUsers", false},
          {"automountServiceAccountToken", false},
          {"enableServiceLinks", false},
          {"terminationGracePeriodSeconds", kGraceSeconds},
          {"securityContext",
           {{"runAsNonRoot", true},
            {"runAsUser", kPodUser},
            {"runAsGroup", kPodUser},
            {"fsGroup", kPodUser},
            // Otherwise each pod's start would change the modes of every other's run.
            {"fsGroupChangePolicy", "OnRootMismatch"}}},
          {"containers", Json::array({container_spec(plan, cluster)})},
          {"volumes", pod_volumes(cluster, plan_name)}};
}

}  // namespace

Json render_manifests(const Plan& plan, const Cluster& cluster) {
  const Json files = config_map(plan, cluster);
  const int count = static_cast<int>(plan.members.size());
  const Json job{{"apiVersion", "batch/v1"},
                 {"kind", "Job"},
                 {"metadata", object_metadata(plan.name, plan, cluster)},
                 {"spec",
                  {{"completionMode", "Indexed"},
                   {"completions", count},
                   {"parallelism", std::min(cluster.parallelism, count)},
                   {"backoffLimitPerIndex", plan.retries},
                   // The next pod takes up the same run, so the last one must be gone first.
                   {"podReplacementPolicy", "Failed"},
                   {"podFailurePolicy", pod_failure_policy(kContainer)},
                   {"template",
                    {{"metadata", {{"labels", fleet_labels(plan)}}},
                     {"spec", pod_spec(plan, cluster, files["metadata"]["name"])}}}}}};
  return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", {files, job}}};
}

}  // namespace bulkhead::runner::fleet
