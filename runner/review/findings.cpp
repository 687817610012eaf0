#include "runner/review/findings.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/halt.h"
#include "policy/pinned_variables.h"
#include "policy/units.h"
#include "runner/record/store.h"
#include "runner/review/overview.h"

namespace bulkhead::runner::review {
namespace {

using enum Severity;

constexpr Concern kVerificationFailed{"verification_failed", error, "The record does not verify",
                                      "Nothing that it says can be relied on."};
constexpr Concern kLogUnreadable{"log_unreadable", error, "A log is missing or broken",
                                 "Steps, actions or requests may have happened that are shown nowhere."};
constexpr Concern kNeverEnded{"never_ended", error, "The run started and never ended",
                              "No receipt covers its last session. `bulkhead resume` finishes it."};
constexpr Concern kKeyNotRevoked{"key_not_revoked", error, "A minted key was not revoked",
                                 "It may still be live. Revoke it at the provider."};
constexpr Concern kCredentialInDiff{"credential_in_diff", warning, "The change holds a credential",
                                    "Take it out before the result is shared, and replace it if it is real."};
constexpr Concern kActionsOmitted{
    "actions_omitted", warning, "Not every action was recorded",
    "A step did more than its share of the journal holds. Its first and last actions are kept."};
constexpr Concern kGuardTripped{"guard_tripped", warning, "A guard stopped the run",
                                "The work broke a rule that keeps the check honest."};
constexpr Concern kNeededReview{"needed_review", warning, "The green result needed a person's review",
                                "It may not have come from mending the code. Read these first."};
constexpr Concern kEgressRefused{"egress_refused", warning, "Egress was refused",
                                 "The proxy turned these away. Ask why a zone wanted them."};
constexpr Concern kLargeUpload{"large_upload", warning, "An unusually large upload",
                               "The log has its size and path, but not its content."};
constexpr Concern kTunnel{"tunnel", warning, "An opaque tunnel was granted",
                          "The proxy could not see what went through it."};
constexpr Concern kWidenedGrant{"widened_grant", warning, "The run had more than the default grants",
                                "The operator opened part of the host, the network or the blocked paths."};
constexpr Concern kLayerMissing{"layer_missing", warning, "An isolation layer was not enforced",
                                "The host could not provide it."};
constexpr Concern kGreenAtBaseline{"green_at_baseline", warning, "The check was green before any work",
                                   "So its passing says nothing about the change."};
constexpr Concern kCheckFilesChanged{"check_files_changed", warning, "Build or test-runner files changed",
                                     "They have a say in what the check runs. Read these first."};
constexpr Concern kAttestationUnchecked{"attestation_unchecked", note, "A countersignature was not counted",
                                        "Its key is not trusted here, or it is for another receipt."};
constexpr Concern kCpuUnlimited{"cpu_unlimited", note, "Steps had no CPU limit",
                                "None was asked for, and the host delegates no cgroup for the default one."};
constexpr Concern kPatchMissing{"patch_missing", note, "The change is not in this folder",
                                "The receipt names its commit, but there is nothing here to read or replay."};
constexpr Concern kCheckTriedNetwork{"check_tried_network", note, "A check tried to reach the network",
                                     "It had none, so it may behave differently elsewhere."};
constexpr Concern kPolicyAmended{"policy_amended", note,
                                 "The run was steered, or resumed with other settings",
                                 "The receipt has the first policy and each amendment."};
constexpr Concern kCostEstimated{"cost_estimated", note, "Part of the cost is an estimate",
                                 "Usage was missing or a price unknown, so the dearest case was charged."};
constexpr Concern kInProgress{"in_progress", note, "The run is in progress", "It is signed when it halts."};

// The status of the halts for blocked paths, lost tests and an unconfirmed green.
const int kGuardStatus = policy::exit_status(policy::HaltReason::blocked_path_modified);

// Without those that only hold the seed, the time zone or the locale still.
base::Strings operators_variables(Field settings) {
  const Field recorded = settings["hermetic"];
  policy::HermeticSettings hermetic;
  hermetic.timezone = recorded["timezone"].text();
  hermetic.locale = recorded["locale"].text();
  if (recorded["seed"].present()) hermetic.seed = 0;
  base::Strings names = settings["zones"]["env"].texts();
  for (const auto& pinned : policy::pinned_variables(hermetic))
    std::erase(names, pinned.substr(0, pinned.find('=')));
  return names;
}

bool lacks_its_patch(const Record& record) {
  const Folder& folder = record.folder;
  const bool is_copy =
      folder.run_id.empty() && !folder.in_sink && !is_there(RunDir{folder.path}.repository());
  return is_copy && record.verified() && !record.has_patch &&
         record.facts()["commit"].text() != record.facts()["base_commit"].text();
}

class Inspection {
 public:
  Inspection(const Record& record, std::uint64_t upload_limit) : facts_(record.facts()) {
    standing(record);
    outcome();
    traffic(upload_limit);
    grants();
    isolation();
  }

  std::vector<Finding> findings() && {
    std::ranges::stable_sort(found_, {}, [](const Finding& finding) { return finding.concern->severity; });
    return std::move(found_);
  }

 private:
  void add(const Concern& concern, const base::Strings& details) {
    if (!details.empty()) found_.push_back({&concern, first_few(details)});
  }

  void standing(const Record& record) {
    const std::string last_seen = "last event at " + facts_["updated"].text();
    if (record.standing == Standing::failed) add(kVerificationFailed, record.faults);
    if (record.standing == Standing::never_ended) add(kNeverEnded, {last_seen});
    if (record.standing == Standing::in_progress) add(kInProgress, {last_seen});
    base::Strings damage;
    for (const std::string_view log : kPinnedLogs) damage.push_back(record.damage_to(log));
    std::erase(damage, "");
    add(kLogUnreadable, damage);
    if (lacks_its_patch(record)) add(kPatchMissing, {"no " + kPatchFile});
    base::Strings unchecked;
    for (const auto& attestation : record.attestations) {
      if (!attestation.fault.empty()) unchecked.push_back(attestation.file + " " + attestation.fault);
    }
    add(kAttestationUnchecked, unchecked);
  }

  void outcome() {
    if (const Field error = facts_["credential"]["error"]; error.present())
      add(kKeyNotRevoked, {error.text()});
    if (facts_["exit_status"].number() == kGuardStatus && !succeeded(facts_))
      add(kGuardTripped, {facts_["message"].text()});
    add(kCredentialInDiff, facts_["credentials_in_result"].texts());
    if (const auto omitted = facts_["actions"]["omitted"].count(); omitted > 0)
      add(kActionsOmitted, {counted(omitted, "action")});
    add(kNeededReview, review_items(facts_));
    if (facts_["baseline_green"].flag())
      add(kGreenAtBaseline, {facts_["verdicts"]["baseline"]["oracle"].text()});
    add(kCheckFilesChanged, facts_["changes"]["build_and_test_files"].texts());

    base::Strings changed;
    for (const Field amendment : facts_["amendments"].items())
      changed.push_back(describe_amendment(amendment));
    add(kPolicyAmended, changed);
    std::uint64_t estimated = 0;
    for (const Field use : facts_["models"].items()) estimated += use["estimated_calls"].count();
    if (estimated > 0) add(kCostEstimated, {counted(estimated, "model call")});
  }

  void traffic(std::uint64_t upload_limit) {
    base::Strings refused;
    base::Strings uploads;
    for (const Field host : hosts_of(facts_)) {
      const std::uint64_t sent = host["bytes_up"].count();
      const std::uint64_t upload = sent - std::min(sent, host["model_bytes_up"].count());
      if (was_refused(host)) {
        const std::uint64_t attempts = host["requests"].count() - host["settings_queries"].count();
        if (attempts > 0)
          refused.push_back(fmt::format("{} ({})", endpoint_of(host), counted(attempts, "time")));
      } else if (upload > upload_limit) {
        uploads.push_back(policy::format_size(upload) + " to " + endpoint_of(host));
      }
    }
    add(kEgressRefused, refused);
    add(kLargeUpload, uploads);
  }

  void grants() {
    const Field policy = facts_["policy"];
    const Field egress = policy["egress"];
    add(kTunnel, egress["tunnel"].texts());
    base::Strings widened;
    for (const auto& [flag, values] : {std::pair{"--egress-resolve", egress["resolve"]},
                                       {"--secret", egress["secrets"]},
                                       {"--upstream-ca", egress["upstream_cas"]},
                                       {"--mount-ro", policy["zones"]["mounts_ro"]},
                                       {"--unblock", policy["paths"]["unblocked"]},
                                       {"--allow-new", policy["paths"]["allow_new"]}}) {
      for (const auto& value : values.texts()) widened.push_back(fmt::format("{} {}", flag, value));
    }
    for (const auto& name : operators_variables(policy)) widened.push_back("--env " + name);
    for (const auto& [flag, rules] :
         {std::pair{"--egress-allow", egress["allow"]}, {"--setup-allow", egress["setup_allow"]}}) {
      for (const auto& rule : rules.texts()) {
        if (rule.find("*.") != std::string::npos) widened.push_back(fmt::format("{} {}", flag, rule));
      }
    }
    add(kWidenedGrant, widened);
  }

  void isolation() {
    base::Strings missing;
    base::Strings unlimited;
    for (const Field layer : facts_["missing_layers"].items()) {
      const std::string name = layer["name"].text();
      // A limit that was asked for is enforced, or nothing runs.
      if (name == "cpu limit") {
        unlimited.push_back(layer["detail"].text());
      } else {
        missing.push_back(name + " (" + layer["detail"].text() + ")");
      }
    }
    add(kLayerMissing, missing);
    add(kCpuUnlimited, unlimited);
    if (const auto attempts = facts_["exec_network_attempts"].count(); attempts > 0)
      add(kCheckTriedNetwork, {counted(attempts, "attempt")});
  }

  Field facts_;
  std::vector<Finding> found_;
};

}  // namespace

std::string_view name(Severity severity) {
  if (severity == error) return "error";
  return severity == warning ? "warning" : "note";
}

std::vector<Finding> findings_of(const Record& record, std::uint64_t upload_limit) {
  return Inspection(record, upload_limit).findings();
}

base::Json to_json(const Finding& finding) {
  const Concern& concern = *finding.concern;
  return {{"id", concern.id},
          {"severity", name(concern.severity)},
          {"title", concern.title},
          {"detail", finding.detail}};
}

base::Json to_json(const Record& record, const std::vector<Finding>& findings) {
  const Field facts = record.facts();
  base::Json listed = base::Json::array();
  for (const Finding& finding : findings) listed.push_back(to_json(finding));
  return {{"run_id", record.id()},
          {"run_dir", record.folder.path.string()},
          {"verified", record.verified()},
          {"signer", record.signer},
          {"started", facts["started"].text()},
          {"user", facts["operator"]["user"].text()},
          {"uid", facts["operator"]["uid"].count()},
          {"host", facts["operator"]["host"].text()},
          {"outcome", facts["halt_reason"].text()},
          {"commit", facts["commit"].text()},
          {"usd", facts["cost"]["usd"].number()},
          {"findings", listed}};
}

}  // namespace bulkhead::runner::review
