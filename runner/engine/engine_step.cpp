// The engine's steps: the zone, and what becomes of the work tree.

#include <thread>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/engine/changes.h"
#include "runner/engine/engine.h"
#include "runner/engine/hermetic.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

// The last lines, after the first that tells of an error: some programs end on their usage text.
std::string telling_lines(std::string_view text) {
  constexpr std::size_t kPart = 500;
  text = base::trim(text);
  if (text.size() <= 2 * kPart) return std::string(text);
  const std::size_t tail = text.find('\n', text.size() - kPart) + 1;
  std::string end(text.substr(tail == 0 ? text.size() - kPart : tail));
  const std::size_t error = base::to_lower(text.substr(0, text.size() - (2 * kPart))).find("error");
  if (error == std::string::npos) return end;
  const std::string_view cause = text.substr(text.rfind('\n', error) + 1, kPart);
  return std::string(cause.substr(0, cause.rfind('\n'))) + "\n...\n" + end;
}

}  // namespace

bool Engine::broke_a_rule(const records::Step& step) {
  return !step.blocked.empty() || step.strayed;
}

void Engine::halt_if_it_broke_a_rule(const records::Step& step) {
  if (!step.blocked.empty()) {
    throw Halt(HaltReason::blocked_path_modified,
               "the " + step.role + " step changed blocked paths: " + base::join(step.blocked, ", ") +
                   ". If that is wanted, start again with --unblock or --allow-new.");
  }
  if (step.strayed) {
    throw Halt(HaltReason::hermeticity_violation,
               "the " + step.role +
                   " step tried to reach the network beyond its allowlist, which the loop file's "
                   "`on_egress_outside_allowlist` forbids");
  }
}

std::string Outcome::transcript() const {
  std::string text;
  for (const std::string* part : {&out, &err, &explanation}) {
    text += *part;
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
  }
  return text;
}

std::string Outcome::failure() const {
  const std::string said = telling_lines(base::trim(err).empty() ? out : err);
  return (explanation.empty() ? fmt::format("exited {}", status) : explanation) +
         (said.empty() ? "" : "\n" + said);
}

Outcome Engine::command(Workspace& where, const StepRequest& request) {
  return step(where, request, {});
}

Outcome Engine::step(Workspace& where, const StepRequest& request, const Judge& judge) {
  const records::Step record = effect([&] { return perform(where, request, judge); });
  where.end_turn();
  if (!record.commit.empty()) where.move_to(record.commit);
  halt_if_it_broke_a_rule(record);
  Outcome outcome = outcome_of(record);
  if (record.tests) {
    outcome.tests = test_report_from(base::Json::parse(outputs_.load(record.tests)));
  } else if (request.reads_tests && record.role == request.role && !aside_ && effects_.replayed()) {
    // Releases up to 0.2.0 stored only the output.
    outcome.tests = read_test_report(outcome.transcript(), !outcome.truncated);
  }
  return outcome;
}

records::Step Engine::perform(Workspace& where, const StepRequest& request, const Judge& judge) {
  const bool is_turn = request.role == "agent" && request.edits;
  const std::string before = where.commit();
  const bool takes_up_work = is_turn && !memory_.unfinished.empty();
  if (takes_up_work) where.move_to(memory_.unfinished);
  if (auto failed_setup = run_setup_if_needed(where)) {
    // The agent may have broken a manifest, and must get the chance to mend it.
    if (request.zone != policy::Zone::agent) return std::move(*failed_setup);
    log(*failed_setup);
  }
  if (is_turn) where.begin_turn(iteration_, effects_.next_number(), agent_notes());
  FinishedStep finished = launch_or_recall(where, request);
  records::Step& record = finished.record;
  settle_tree(where, request, record);
  finished.changed_work = takes_up_work || where.commit() != before;
  // Work that was recorded after a crash has met no guard yet.
  if (takes_up_work)
    record.blocked = first_paths(blocked_changes(record.commit, repository(), settings().paths));

  const bool cancelled = record.ending == zones::Ending::cancelled;
  const bool out_of_time = ran_out_of_time(record);
  const auto halt = judge && !cancelled ? judge(finished) : std::nullopt;
  const bool cut_short = cancelled || out_of_time || halt;
  const bool counts = !cut_short || broke_a_rule(record);
  memory_.take(record, counts);
  if (counts) return record;

  // Recorded, so that its work can be looked at, but as no effect, so that a resumed run does it again.
  log(record);
  where.end_turn();
  base::throw_if_interrupted();
  if (out_of_time) enforce_time();
  throw halt.value_or(Halt(HaltReason::internal_error, "a step was cancelled for no known reason"));
}

bool Engine::ran_out_of_time(const records::Step& step) const {
  return step.ending == zones::Ending::timed_out && time_left() && time_left()->count() <= 0;
}

bool Engine::can_run_ahead() const {
  // Limits that the operator or the host has set are meant for all that the run does at one time.
  const policy::Limits& limits = settings().zones.limits;
  return parts_.another_runtime && !limits.memory_bytes && !limits.cpus && !limits.pids &&
         std::thread::hardware_concurrency() > 1 && (settings().loop.setup.empty() || setup_is_cached_);
}

void Engine::start_ahead(Workspace& where, const StepRequest& request) {
  if (!prepare(where)) return;
  try {
    where.start_ahead(parts_.another_runtime(), zone_step(request, place_for(where, request)));
  } catch (const Halt&) {
    // With no second zone to be had, the step waits for its turn.
    return;
  }
}

zones::Step Engine::place_for(Workspace& where, const StepRequest& request) {
  zones::Step place = where.place(request.cwd.value_or(subdir()));
  place.timeout = request.timeout.value_or(settings().zones.limits.step_timeout);
  if (const auto left = time_left()) place.timeout = std::clamp(*left, policy::Duration(1), *place.timeout);
  if (request.zone == policy::Zone::agent) {
    if (!sealed_folders_) {
      sealed_folders_ = settings().paths.sealed_folders(repository().files(repository().base_commit()));
    }
    place.read_only = *sealed_folders_;
  }
  // Set-up's product is every attempt's, so it must not depend on which of them made it.
  if (const auto& part = parts_.journal.state().part;
      part && part->attempt > 0 && request.zone != policy::Zone::setup)
    place.env["BULKHEAD_ATTEMPT"] = std::to_string(part->attempt);
  if (request.instructed) instructor_.instruct(*request.instructed, where.commit(), iteration_, place);
  // The other zones check certificates, which needs the real time.
  if (request.zone == policy::Zone::exec && !request.network) pin_clock(settings().hermetic, place);

  return place;
}

FinishedStep Engine::launch(Workspace& where, const StepRequest& request) {
  parts_.heed();
  // First, since the tree is left alone only while the workspace knows of a step that runs ahead.
  zones::Step place = place_for(where, request);
  FinishedStep finished = steps_.run(request, std::move(place), iteration_, where.take_step_ahead());
  parts_.heed();
  where.mark_run(request.role);
  records::Step& record = finished.record;
  record.strayed = settings().hermetic.halt_on_egress && record.refusals + record.network_attempts > 0;
  return finished;
}

void Engine::settle_tree(Workspace& where, const StepRequest& request, records::Step& record) {
  try {
    if (request.edits) {
      // An empty text is stored too, so that notes can be cleared.
      if (const auto notes = where.take_notes())
        record.notes = outputs_.store(notes->empty() ? "\n" : *notes);
      std::string reply = request.role == "agent" ? outputs_.load(record.stdout_) : "";
      if (request.instructed) reply = read_reply(request.instructed->harness, reply).text;
      const auto snapshot =
          where.record(snapshot_message(run(), iteration_, parts_.journal.mask().apply(reply)));
      describe_snapshot(snapshot, repository(), settings().paths, record);
    } else if (!record.reused) {
      record.undone = first_paths(where.tree().undo_tracked_changes());
    }
  } catch (const Halt&) {
    log(record);
    throw;
  }
}

Outcome Engine::outcome_of(const records::Step& record) const {
  const records::Cost cost = record.cost.value_or(records::Cost());
  const bool unexplained = record.ending != zones::Ending::exited && record.explanation.empty();
  return {.role = record.role,
          .status = record.status,
          .explanation = unexplained ? "was ended" : record.explanation,
          .out = outputs_.load(record.stdout_),
          .err = outputs_.load(record.stderr_),
          .truncated = (record.stdout_ && record.stdout_->whole) || (record.stderr_ && record.stderr_->whole),
          .network_attempts = record.network_attempts,
          .undone = record.undone,
          .usd = cost.usd,
          .tokens = cost.input_tokens + cost.output_tokens,
          .trouble = record.trouble,
          .left_out = record.skipped,
          .took = policy::Duration(record.duration_ms)};
}

}  // namespace bulkhead::runner
