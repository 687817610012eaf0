// `replay` checks a run's verdict again; `reexecute` runs its whole loop again.

#include <cstdio>
#include <map>

#include <fmt/format.h>

#include "base/held_folder.h"
#include "base/interrupts.h"
#include "runner/cli/commands.h"
#include "runner/cli/flag_values.h"
#include "runner/cli/review_flags.h"
#include "runner/cli/run_choice.h"
#include "runner/cli/run_command.h"
#include "runner/cli/run_flags.h"
#include "runner/cli/run_text.h"
#include "runner/host/admission.h"
#include "runner/review/overview.h"
#include "runner/review/replay.h"

namespace bulkhead::runner {
namespace {

void show_replay_event(const Event& event) {
  const std::string line = describe_event(event, Palette(STDERR_FILENO));
  if (!line.empty()) std::fputs((line + "\n").c_str(), stderr);
}

// Returns whether every verdict was the recorded one.
bool report_replay(Invocation& call, const std::vector<review::ReplayedCheck>& checks) {
  const auto word = [](bool passes) { return passes ? "passes" : "fails"; };
  bool all_match = true;
  for (const auto& [command, recorded_pass, passes, why_not] : checks) {
    call.result()["checks"].push_back({{"check", command},
                                       {"recorded", word(recorded_pass)},
                                       {"replayed", word(passes)},
                                       {"why_not", why_not}});
    if (passes == recorded_pass) {
      call.print(fmt::format("As recorded, the result {}: {}\n", word(passes), review::one_line(command)));
      continue;
    }
    all_match = false;
    call.error(fmt::format("the receipt says that the result {} `{}`, but here it {}{}", word(recorded_pass),
                           command, word(passes), passes ? "" : ": " + why_not));
  }
  call.result()["matches"] = all_match;
  return all_match;
}

// The same settings and baseline. A sample is not escalated or published, sends no notice and runs no hook.
RunRequest same_run_again(const review::Record& record, const base::Path& scratch) {
  const RunDir run{record.folder.path};
  const Field source = record.facts()["source"];
  const auto repository = open_repository(run);

  RunRequest request;
  NewRun& plan = request.plan;
  plan.settings = stored_settings(run);
  plan.settings.loop.on_halt.clear();
  plan.settings.oversight.escalation = {};
  plan.settings.oversight.notices = false;
  plan.settings.publish = {};
  host::lower_caps(plan.settings);
  if (const std::string commit = source["commit"].text(); !commit.empty()) {
    plan.source =
        clone::inspect_source({.start = source["path"].text(), .branch = commit, .dirty = "ignore"});
    plan.source->subdir = source["subdir"].text();
  }
  if (const auto earlier = status_of(run).follows) {
    plan.earlier = {run, plan.source, record.facts()["base_commit"].text(), *earlier};
    return request;
  }
  // It may have had uncommitted work, which the source no longer has.
  const base::Path baseline = scratch / "baseline.bundle";
  repository->export_bundle(record.facts()["base_commit"].text(), baseline);
  plan.prepare = [baseline](clone::Repository& fresh) { fresh.import_bundle(baseline); };
  return request;
}

}  // namespace

int replay_command(Invocation& call) {
  std::string repository;
  const RecordFlags chosen(call);
  call.option("--repo", "DIR", set_text(repository),
              "A clone with the commit that the run started from (default: the one around here)");
  GivenSettings given;
  add_setting_flags(call, given, under({"--setup-allow", "Zones", "Routes"}));
  call.examples("  bulkhead replay\n  bulkhead replay ./exported-run --key signer.pem --setup-allow npm\n");
  call.parse();

  const review::Record record = chosen.open();
  policy::RunSettings settings = review::replay_settings(record);
  host::lower_caps(settings);
  given.apply(settings);
  const base::Strings withheld = review::withheld_grants(record, settings);
  call.result() = {
      {"run_id", record.id()}, {"commit", record.facts()["commit"].text()}, {"withheld", withheld}};
  if (!withheld.empty())
    tell("The run had grants that this replay lacks. Pass those that you agree to: " +
         review::one_line(base::join(withheld, " ")));
  base::catch_interrupts();
  if (report_replay(call, review::replay(record, settings, repository, show_replay_event))) return 0;
  call.result()["halt_reason"] = policy::name(policy::HaltReason::objective_unverified);
  return policy::exit_status(policy::HaltReason::objective_unverified);
}

int reexecute_command(Invocation& call) {
  constexpr int kMostSamples = 1000;
  std::string id;
  int samples = 3;
  bool confirmed = false;
  add_run_argument(call, id);
  call.option(
      "--samples", "N", [&](const auto& text) { samples = count_value(text, 1, kMostSamples); },
      "How many runs (3)");
  call.flag("--confirm", confirmed, "Go ahead; each has the run's whole budget");
  call.examples("  bulkhead reexecute --samples 5 --confirm\n");
  call.parse();

  const RunDir run = choose_run(id);
  const review::Record record = review::open_record({run.path, run.id()}, review::Keyring({}, {}));
  record.require_verified();
  if (!confirmed) {
    throw policy::UsageError(fmt::format(
        "this starts the agent of run {} again, {}, and may spend up to {}; add --confirm", run.id(),
        review::counted(samples, "time"), policy::format_usd(samples * stored_settings(run).budget.usd)));
  }
  const base::HeldFolder scratch(state_dir());
  const RunRequest request = same_run_again(record, scratch.path());
  const std::string recorded = record.facts()["halt_reason"].text();
  std::map<std::string, int> reasons;
  base::Json runs = base::Json::array();
  int status = 0;
  for (int sample = 1; sample <= samples && status == 0; ++sample) {
    tell(fmt::format("Sample {} of {}", sample, samples));
    const int ended = follow_new_run(call, request);
    const Field summary(call.result());
    const std::string reason = summary["halt_reason"].text();
    if (reason == policy::name(policy::HaltReason::interrupted)) status = ended;
    ++reasons[reason];
    runs.push_back({{"run_id", summary["run_id"].text()},
                    {"halt_reason", reason},
                    {"iteration", summary["iteration"].count()},
                    {"cost", summary["cost"].json()}});
  }
  const int matches = reasons.contains(recorded) ? reasons[recorded] : 0;
  call.result() = {{"run_id", run.id()},
                   {"recorded", recorded},
                   {"samples", runs.size()},
                   {"matches", matches},
                   {"match_rate", matches / static_cast<double>(runs.size())},
                   {"halt_reasons", reasons},
                   {"runs", runs}};
  call.print(fmt::format("{} of {} ended as run {} did.\n", matches, review::counted(runs.size(), "sample"),
                         run.id()));
  for (const auto& [reason, count] : reasons) call.print(fmt::format("  {:>4}  {}\n", count, reason));
  return status;
}

}  // namespace bulkhead::runner
