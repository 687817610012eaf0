// `fleet-pod`: what each pod of a fleet runs. It takes its index's run from wherever the last pod left it.

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "base/json.h"
#include "base/system.h"
#include "policy/settings/setting.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/paging.h"
#include "runner/cli/run_command.h"
#include "runner/fleet/failure_policy.h"
#include "runner/fleet/fetch.h"
#include "runner/fleet/manifests.h"
#include "runner/fleet/portable_settings.h"
#include "runner/fleet/reaper.h"
#include "runner/fleet/secret.h"
#include "runner/fleet/slot.h"
#include "runner/host/admission.h"
#include "runner/record/status.h"
#include "runner/review/portable.h"
#include "runner/session/loop_kinds.h"

namespace bulkhead::runner {
namespace {

const fleet::Member& member_of_this_pod(const fleet::Plan& plan) {
  const auto index = base::parse_number<std::size_t>(base::env(fleet::kIndexVariable).value_or(""));
  if (index && *index < plan.members.size()) return plan.members[*index];
  throw policy::UsageError(fmt::format("{} must be a number below {}, as the fleet's Job sets it",
                                       fleet::kIndexVariable, plan.members.size()));
}

void replace_with_link(const base::Path& link, const base::Path& target) {
  base::remove_tree(link);
  create_directory_symlink(target, link);
}

// The state folder is the pod's own, so that the signing key stays off the volume. Its runs are the volume's.
void enter_pod_state(const fleet::PodFolders& folders, const fleet::Slot& slot) {
  fleet::export_secret_variables(folders);
  for (const auto& [variable, name] : {std::pair{"BULKHEAD_STATE_DIR", "state"}, {"TMPDIR", "tmp"}}) {
    base::make_private_dirs(folders.scratch() / name);
    ::setenv(variable, (folders.scratch() / name).c_str(), 1);
  }
  replace_with_link(state_dir() / "runs", slot.runs());
  fleet::adopt_signing_key(folders, state_dir());
}

class FleetPod {
 public:
  FleetPod(Invocation& call, const fleet::Plan& plan, const fleet::PodFolders& folders,
           const fleet::Slot& slot)
      : call_(call),
        plan_(plan),
        folders_(folders),
        slot_(slot),
        member_(member_of_this_pod(plan)),
        run_(run_dir_for(member_.id())) {}

  // Returns the pod's exit status.
  int serve() {
    // A run that has begun never begins again, which is what bounds its spend.
    const bool begun = run_.recorded() || exists(slot_.results());
    if (begun) require_same_loop();
    if (begun && !run_.recorded()) return repeat_ending();
    try {
      if (begun) {
        take_up();
      } else {
        begin();
      }
      return deliver();
    } catch (const fleet::FetchFailed& failure) {
      return give_up(policy::HaltReason::workspace_invalid, failure.what(), fleet::kTryAgainStatus);
    } catch (const policy::Halt& halt) {
      return give_up(halt.reason(), halt.what(), fleet::pod_exit_status(halt.reason()));
    }
  }

 private:
  void require_same_loop() const {
    if (slot_.status().value("loop", "") == plan_.loop_digest()) return;
    throw policy::UsageError(fmt::format(
        "the volume has a run of {} in the fleet {} with another loop or other settings; only caps and "
        "limits may change, by their flags, so choose another --name",
        member_.remote.url(), plan_.name));
  }

  void write_status(const base::Json& ending) const {
    base::Json status{{"run_id", run_.id()},
                      {"repository", member_.remote.url()},
                      {"branch", member_.branch},
                      {"loop", plan_.loop_digest()},
                      {"halt_reason", nullptr}};
    status.update(ending);
    slot_.write_status(status);
    call_.result().update(status);
  }

  int repeat_ending() const {
    base::remove_tree(run_.path);
    const base::Json& status = call_.result() = slot_.status();
    const int exit_status = status.value("pod_exit_status", fleet::kTryAgainStatus);
    if (exit_status == fleet::kTryAgainStatus) {
      throw policy::Halt(
          policy::HaltReason::workspace_invalid,
          fmt::format("the unfinished run {} is gone from the volume; to start it afresh, remove {}",
                      run_.id(), slot_.results().string()));
    }
    tell(fmt::format("Run {} has ended already: {}.", run_.id(), status.value("halt_reason", "")));
    if (exit_status != 0) call_.note_error(status.value("message", ""));
    return exit_status;
  }

  void begin() {
    NewRun fresh{.id = run_.id(), .settings = plan_.settings, .origin = member_.remote.url()};
    if (!plan_.authorities.empty()) fresh.settings.egress.upstream_cas = {authorities_file()};
    // The channels that a loop notifies, for one, are this pod's variables.
    policy::RunSettings checked = fresh.settings;
    loop_kind(checked.file.format).complete(checked);
    // The clone goes through --egress-proxy, long before any zone is admitted.
    host::check_settings(checked);
    write_status(base::Json::object());
    fresh.source = fleet::fetch_member(member_, plan_, folders_);
    follow([&](const SessionHooks& hooks) { return start_run(fresh, drive(), hooks); });
  }

  void take_up() {
    const RunStatus status = status_of(run_);
    const auto reason = status.halt_reason;
    if (!status.can_resume() || (reason && !fleet::is_retried(*reason) && !plan_.resume)) {
      report_halt(call_, run_);
      return;
    }
    require_acknowledged(call_, status);
    authorities_file();
    const auto amend = [&](policy::RunSettings& settings) {
      policy::copy_caps(plan_.settings, settings);
      // Those that have run can't be taken back.
      settings.loop.max_iterations = std::max(settings.loop.max_iterations, status.iteration);
    };
    follow([&](const SessionHooks& hooks) {
      resume_run({.run = run_, .amend = amend}, drive(), hooks);
      return run_;
    });
  }

  base::Path authorities_file() const {
    base::Path file = folders_.scratch() / "authorities.pem";
    base::write_file(file, plan_.authorities);
    return file;
  }

  Driver drive() const { return loop_kind(plan_.settings.file.format).drive; }

  void follow(const Session& session) {
    // A page blocks the next pod from resuming, so it waits until no pod will follow.
    policy::RunSettings unpaged = plan_.settings;
    unpaged.oversight.escalation.channel.clear();
    follow_session(call_, unpaged, /*detach=*/false, [&](SessionHooks hooks) {
      hooks.event = [this, shown = hooks.event](const Event& event) {
        if (event.as<records::SessionStarted>() != nullptr) note_session();
        if (shown) shown(event);
      };
      return session(hooks);
    });
    const auto reason = status_of(run_).halt_reason;
    const int failures =
        base::parse_number<int>(base::env(fleet::kFailuresVariable).value_or("")).value_or(0);
    if (!reason || !fleet::is_retried(*reason) || failures >= plan_.retries)
      escalate_failure(call_, run_, plan_.settings.oversight.escalation);
  }

  void note_session() const {
    // Work trees are many small files that no later pod needs.
    const base::Path trees = folders_.scratch() / "trees";
    base::make_private_dirs(trees);
    replace_with_link(run_.scratch(), trees);
    write_status(base::Json::object());
    slot_.publish_start(run_);
  }

  int deliver() const {
    const RunStatus status = status_of(run_);
    const auto reason = status.halt_reason.value_or(policy::HaltReason::internal_error);
    const int exit_status = status.exit_status == 0 ? 0 : fleet::pod_exit_status(reason);
    slot_.publish_halt([&](const base::Path& draft) {
      review::export_run(review::open_record({run_.path, run_.id()}, review::Keyring({}, {})), draft,
                         /*with_output=*/true);
    });
    const base::Json summary = status.to_json();
    base::Json ending{{"pod_exit_status", exit_status}};
    for (const char* key : {"halt_reason", "message", "iteration", "base_commit", "commit", "cost"})
      ending[key] = summary[key];
    write_status(ending);
    call_.result().update(
        {{"run_dir", slot_.results().string()}, {"receipt", RunDir{slot_.results()}.receipt().string()}});
    tell("Exported to " + slot_.results().lexically_relative(folders_.volume()).string() + " on the volume.");
    if (!status.can_resume() && !status.is_paged()) {
      // These two go first, so that a crash leaves no run that is recorded but incomplete.
      std::filesystem::remove(run_.summary());
      std::filesystem::remove(run_.journal());
      base::remove_tree(run_.path);
    }
    return exit_status;
  }

  int give_up(policy::HaltReason reason, const std::string& message, int exit_status) const {
    call_.error(message);
    write_status(
        {{"halt_reason", policy::name(reason)}, {"message", message}, {"pod_exit_status", exit_status}});
    return exit_status;
  }

  Invocation& call_;
  const fleet::Plan& plan_;
  const fleet::PodFolders& folders_;
  const fleet::Slot& slot_;
  const fleet::Member& member_;
  RunDir run_;
};

}  // namespace

int fleet_pod_command(Invocation& call) {
  fleet::PodFolders folders;
  call.option(
      "--root", "DIR", [&](const auto& text) { folders.root = std::filesystem::absolute(text_value(text)); },
      "Has the folders plan, secret, volume, scratch and memory (/bulkhead)");
  call.examples("  bulkhead fleet-pod\n");
  call.parse();
  // From the start, so that a pod which is stopped while it clones says why it ended.
  base::catch_interrupts();
  fleet::continue_beneath_reaper();

  const fleet::Plan plan = fleet::Plan::load(folders.plan());
  fleet::refuse_mounts_of_pod_folders(plan.settings.zones, folders);
  const fleet::Member& member = member_of_this_pod(plan);
  tell("Repository " + member.remote.url() + (member.branch.empty() ? "" : ", branch " + member.branch));
  const auto slot = fleet::Slot::take(folders.volume(), plan.name, member.id());
  if (!slot) {
    call.error("another pod is working on run " + member.id());
    return fleet::kTryAgainStatus;
  }
  enter_pod_state(folders, *slot);
  return FleetPod(call, plan, folders, *slot).serve();
}

}  // namespace bulkhead::runner
