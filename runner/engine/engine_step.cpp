// The engine's steps: set-up, the zone, and what becomes of the work tree.

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/engine/changes.h"
#include "runner/engine/engine.h"
#include "runner/engine/hermetic.h"
#include "runner/engine/setup_guard.h"

namespace bulkhead::runner {
namespace {

using policy::Halt;
using policy::HaltReason;

// Set-up may meet a registry's hiccup this often. The pauses between double, from a second.
constexpr int kSetupAttempts = 4;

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

bool broke_a_rule(const records::Step& step) {
  return !step.blocked.empty() || step.strayed;
}

void halt_if_it_broke_a_rule(const records::Step& step) {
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

}  // namespace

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
  FinishedStep finished = launch(where, request);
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

FinishedStep Engine::run_setup(Workspace& where) {
  StepRequest request = shell_step("setup", settings().loop.setup);
  request.zone = policy::Zone::setup;
  request.network = Grant::setup;
  for (int attempt = 1;; ++attempt) {
    FinishedStep setup = launch(where, request);
    setup.record.at_commit = where.commit();
    const bool may_pass =
        setup.met_network_fault && setup.record.ending == zones::Ending::exited && !setup.record.strayed;
    if (setup.record.succeeded() || !may_pass || attempt == kSetupAttempts) return setup;
    log(setup.record);
    wait(std::chrono::system_clock::now() + std::chrono::seconds(1 << (attempt - 1)),
         "set-up met a fault of the network");
  }
}

std::optional<records::Step> Engine::run_setup_if_needed(Workspace& where) {
  if (settings().loop.setup.empty() || !where.needs_setup()) return std::nullopt;
  const SetupGuard guard(run(), where.tree().dir(), repository().files(where.commit()), settings().paths);
  FinishedStep finished = run_setup(where);
  records::Step& setup = finished.record;
  const bool untouched = where.commit() == repository().base_commit();

  // Install scripts are the agent's to write, so they are under the same guard as the agent.
  auto [blocked, for_review] = guard.look(where.tree().keep_unrecorded(), untouched && setup.succeeded());
  setup.blocked = first_paths(blocked);
  where.note_tests_of_setup(first_paths(for_review));

  const bool cut_short = setup.ending == zones::Ending::cancelled || ran_out_of_time(setup);
  const bool agent_may_mend_it = !untouched && !cut_short && !broke_a_rule(setup);
  if (!setup.succeeded() && agent_may_mend_it) return setup;
  log(setup);
  halt_if_it_broke_a_rule(setup);
  base::throw_if_interrupted();
  if (ran_out_of_time(setup)) enforce_time();
  if (!setup.succeeded()) {
    throw Halt(
        HaltReason::workspace_invalid,
        "set-up " + outcome_of(setup).failure() +
            (finished.met_network_fault
                 ? "\nA host that it needs kept failing; `resume` tries again."
                 : "\nMend --setup, or allow its hosts with --setup-allow, which also takes a registry: npm, "
                   "pypi, crates, go, maven, gradle or rubygems."));
  }
  where.mark_set_up(where.watches_products() ? guard.products() : base::Strings());
  return std::nullopt;
}

FinishedStep Engine::launch(Workspace& where, const StepRequest& request) {
  zones::Step place = where.place(request.cwd.value_or(subdir()));
  place.timeout = request.timeout.value_or(settings().zones.limits.step_timeout);
  if (const auto left = time_left()) place.timeout = std::clamp(*left, policy::Duration(1), *place.timeout);
  if (request.zone == policy::Zone::agent) {
    if (!sealed_folders_) {
      sealed_folders_ = settings().paths.sealed_folders(repository().files(repository().base_commit()));
    }
    place.read_only = *sealed_folders_;
  }
  if (request.instructed) instructor_.instruct(*request.instructed, where.commit(), iteration_, place);
  // The other zones check certificates, which needs the real time.
  if (request.zone == policy::Zone::exec && !request.network) pin_clock(settings().hermetic, place);

  FinishedStep finished = steps_.run(request, std::move(place), iteration_);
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
    } else {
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
          .left_out = record.skipped};
}

}  // namespace bulkhead::runner
