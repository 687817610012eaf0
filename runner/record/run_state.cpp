#include "runner/record/run_state.h"

#include "runner/record/actions.h"
#include "runner/record/codec.h"

namespace bulkhead::runner {
namespace {

void start(RunState& state, const records::RunStarted& run) {
  if (state.run_id.empty()) state.run_id = run.run_id;
  state.started = state.updated;
  state.source = run.source.path.value_or("");
  state.subdir = run.source.subdir.value_or("");
  state.url = run.source.url;
  state.base_commit = run.base_commit;
  state.part = run.part;
}

void add_stages(RunState& state, const records::StagesRan& ran) {
  for (records::Stage stage : ran.stages) {
    stage.ending = nullptr;
    std::erase_if(state.stages, [&](const records::Stage& known) { return known.run_id == stage.run_id; });
    state.stages.push_back(std::move(stage));
  }
}

void forget_step(RunState& state) {
  state.step_started.clear();
  state.last_action.clear();
}

void begin_step(RunState& state, const records::StepStarted& step) {
  forget_step(state);
  state.step = step.role;
  state.step_started = state.updated;
}

void go_on(RunState& state) {
  forget_step(state);
  state.halt_reason.reset();
  state.exit_status.reset();
  state.limit = policy::Limit::none;
  state.message.clear();
  state.queued.clear();
}

void add_new(base::Strings& list, const base::Strings& items) {
  if (items.empty()) return;
  for (const std::string& item : items) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
  list = first_paths(list);
}

void add_step(RunState& state, const records::Step& step) {
  forget_step(state);
  // A reused check keeps the time that it took in the run that made it.
  if (!step.reused || step.role == "setup") state.duration_ms += step.duration_ms;
  if (step.role == "agent") state.agent_message = step.reply;
  add_new(state.left_out, step.skipped);
  if (step.cost) add_cost(state.cost, *step.cost);
}

void set_review(RunState& state, const records::Review& review) {
  state.review = review.items;
  state.evidence = review.evidence;
  state.approved_by = review.approved_by;
}

// While items wait for review, theirs is the only gate that can be open.
void note_answer(RunState& state, const records::GateAnswered& answer) {
  if (!answer.approved && !state.review.empty() && state.approved_by.empty())
    state.rejected_by = answer.reviewer;
}

void follow_notes(base::Strings& unread, const Event& event) {
  if (const auto* amended = event.as<records::PolicyAmended>(); amended != nullptr && !amended->note.empty())
    unread.push_back(amended->note);
  if (const auto* read = event.as<records::NotesRead>())
    unread.erase(unread.begin(), unread.begin() + std::min<std::size_t>(read->count, unread.size()));
}

void halt(RunState& state, const records::Halted& halted) {
  go_on(state);
  state.halt_reason = halted.halt_reason;
  state.exit_status = halted.exit_status;
  state.limit = halted.limit;
  state.message = halted.message;
  state.warnings = halted.warnings;
  state.cost = halted.cost.value_or(state.cost);
  if (halted.refused) state.refused = *halted.refused;
  state.step.reset();
  if (!halted.result.is_object()) return;
  state.result = halted.result;
  // LoopSpec counts the iterations that were completed, not those that were begun.
  codec::read(Field(halted.result)["iteration"], state.iteration);
}

}  // namespace

void add_cost(records::Cost& total, const records::Cost& more) {
  total.usd += more.usd;
  total.input_tokens += more.input_tokens;
  total.output_tokens += more.output_tokens;
}

records::Cost RunState::whole_cost() const {
  records::Cost total = cost;
  for (const records::Stage& stage : stages) add_cost(total, stage.cost);
  return total;
}

std::string result_after(const Event& event) {
  using namespace records;
  if (const auto* run = event.as<RunStarted>()) return run->base_commit;
  if (const auto* earlier = event.as<FollowUp>()) return earlier->commit;
  if (const auto* step = event.as<Step>()) return step->commit;
  if (const auto* reverted = event.as<Reverted>()) return reverted->commit;
  if (const auto* merged = event.as<Merged>()) return merged->commit;
  if (const auto* squashed = event.as<Squashed>()) return squashed->commit;
  if (const auto* gate = event.as<GateOpened>()) return gate->commit;
  if (const auto* lost = event.as<EffectsLost>()) return lost->commit;
  if (const auto* halted = event.as<Halted>()) return halted->commit;
  return "";
}

void RunState::take(const Event& event) {
  using namespace records;
  updated = event.time;
  if (std::string moved = result_after(event); !moved.empty()) commit = std::move(moved);

  if (const auto* run = event.as<RunStarted>()) start(*this, *run);
  if (const auto* earlier = event.as<FollowUp>()) follows = *earlier;
  if (event.as<SessionStarted>() != nullptr) go_on(*this);
  follow_notes(unread_notes, event);
  if (const auto* waiting = event.as<Queued>()) queued = waiting->why;
  if (event.as<Dequeued>() != nullptr) queued.clear();
  if (const auto* begun = event.as<Iteration>()) {
    iteration = begun->iteration;
    set_review(*this, {});
    rejected_by.clear();
  }
  if (const auto* reviewed = event.as<Review>()) set_review(*this, *reviewed);
  if (const auto* found = event.as<Flaky>()) add_new(flaky, found->tests);
  if (const auto* begun = event.as<Waiting>()) waiting = *begun;
  if (const auto* waited = event.as<Waited>()) {
    duration_ms += waited->duration_ms;
    if (waited->over) waiting.reset();
  }
  if (const auto* begun = event.as<StepStarted>()) begin_step(*this, *begun);
  if (const auto action = action_in(event)) last_action = action->line();
  if (const auto* ended = event.as<Step>()) add_step(*this, *ended);
  if (const auto* note = event.as<Milestone>(); note != nullptr && note->label == "stage")
    step = "parallel stages, each a run that `list` shows";
  if (const auto* ran = event.as<StagesRan>()) add_stages(*this, *ran);
  if (const auto* slept = event.as<Slept>()) duration_ms += slept->duration_ms;
  if (const auto* verdict = event.as<Verdict>(); verdict != nullptr && verdict->kind == CheckKind::baseline)
    baseline_green = verdict->green;
  if (const auto* opened = event.as<GateOpened>()) gate = {opened->gate, opened->question, opened->waiting};
  if (const auto* answer = event.as<GateAnswered>()) note_answer(*this, *answer);
  if (event.as<GateAnswered>() != nullptr || event.as<GatePassed>() != nullptr) gate.reset();
  if (const auto* page = event.as<Escalated>())
    escalation = {"paged", page->channel, page->ref, page->blocks_resume};
  if (const auto* ack = event.as<Acknowledged>(); ack != nullptr && escalation) {
    escalation->state = "acked";
    escalation->acked_by = ack->reviewer;
  }
  if (const auto* lost = event.as<EffectsLost>()) {
    iteration = lost->iteration;
    gate.reset();
  }
  if (const auto* halted = event.as<Halted>()) halt(*this, *halted);
}

base::Json summary_of(const RunState& state) {
  base::Json summary = codec::to_json(state);
  summary.erase("result");
  for (const auto& [name, value] : state.result.items()) {
    if (!summary.contains(name)) summary[name] = value;
  }
  return summary;
}

RunState state_in(const base::Json& summary) {
  RunState state;
  if (!summary.is_object()) return state;
  codec::read(Field(summary), state);
  // Earlier releases stored no limit.
  if (state.halt_reason == policy::HaltReason::max_iterations_reached)
    state.limit = policy::Limit::iterations;
  state.result = summary;
  state.members([&](std::string_view names, const auto&... /*members*/) {
    while (!names.empty()) state.result.erase(codec::next_name(names));
  });
  return state;
}

}  // namespace bulkhead::runner
