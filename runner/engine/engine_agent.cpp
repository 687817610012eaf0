// The engine's agent turn: how the agent is started, and what its failure means.

#include <fmt/format.h>

#include "runner/engine/engine.h"
#include "runner/engine/turn_folder.h"
#include "runner/host/accounts.h"
#include "runner/host/admission.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kAgentOutputLimit = 16 << 20;
// Every summary holds the latest one.
constexpr std::size_t kRecordedReplyBytes = 8 << 10;

StepRequest agent_request(const AgentCall& call, const policy::ModelSettings& model,
                          const std::string& exec) {
  StepRequest request = shell_step("agent", exec);
  request.model_id = call.model_id;
  request.input = call.prompt;
  if (!call.harness.empty()) {
    Launch launch = plan_launch(call, model);
    request.argv = std::move(launch.argv);
    request.env = std::move(launch.env);
    request.input = std::move(launch.input);
    for (auto& [host, inside] : launch.mounts) request.mounts.push_back({std::move(host), std::move(inside)});
    request.output_limit = kAgentOutputLimit;
    request.instructed = call;
    if (call.apart) request.apart = {.prelude = std::move(launch.prelude)};
  }
  request.zone = policy::Zone::agent;
  request.network = Grant::agent;
  return request;
}

std::optional<policy::Halt> provider_trouble(const credentials::TurnReport& turn) {
  using policy::Halt;
  using enum policy::HaltReason;
  if (turn.day_spent) return host::day_spent(turn.shortfall);
  if (turn.budget_exceeded) return Halt(budget_exceeded, turn.shortfall, policy::Limit::spend);
  if (turn.out_of_credit)
    return Halt(execution_failure, "the provider's account has no credit left; add some and `resume`");
  if (turn.key_rejected)
    return Halt(execution_failure, "the provider rejected the key; set a valid one and `resume`");

  if (turn.provider_unavailable) {
    return Halt(provider_unavailable,
                "the provider has never answered; check --model-endpoint and the network, and `resume`");
  }
  return std::nullopt;
}

// Quoted, so that an agent's words can't pass for the operator's.
std::string account_of(const records::FollowUp& earlier, const policy::ContextSettings& context) {
  const auto quoted = [&](const char* lead, const std::string& words) {
    if (words.empty()) return std::string();
    // A token is a few bytes, so this leaves most of even a small prompt for the rest.
    const std::string shown = base::printable(ends_of(words, context.max_tokens / 2));
    std::string text = fmt::format("\n{}\n\n", lead);
    for (const std::string_view line : base::lines(shown)) text += fmt::format("> {}\n", line);
    return text;
  };
  return fmt::format("\n## The earlier run\n\nThe files hold the work of run {}, which ended with {}.\n",
                     earlier.run_id, policy::name(earlier.halt_reason)) +
         quoted("Its goal was:", earlier.goal) + quoted("Its last reply was:", earlier.reply);
}

base::Strings operators_notes(const EngineParts& parts) {
  base::Strings notes = parts.journal.unread_notes();
  if (!parts.note.empty()) notes.push_back(parts.note);
  return notes;
}

}  // namespace

std::string Engine::prompt_addendum() const {
  std::string text;
  if (follows() && iteration_ <= 1) text += account_of(*follows(), settings().context);
  if (!memory_.unfinished.empty())
    text += "\nYour last turn was cut short. Its edits are in place: go on from them.\n";
  for (const std::string& note : operators_notes(parts_))
    text += "\n## Note from the operator\n\n" + note + "\n";
  return text;
}

Outcome Engine::agent(Workspace& where, AgentTurn turn) {
  AgentCall& call = turn.call;
  if (call.harness.empty()) call.harness = settings().loop.agent;
  if (!settings().loop.exec.empty()) call.harness.clear();
  if (call.model_id.empty()) call.model_id = settings().model.model_id;
  call.apart = !call.harness.empty() && can_run_apart(call.harness) && !settings().loop.commands_beside_agent;
  call.hooks = call.apart && settings().loop.agent_hooks && takes_hooks(call.harness);
  call.interactive = settings().loop.interactive;
  if (halt_is_pending()) enforce_caps();
  if (call.interactive && !parts_.attendant && !effects_.replaying()) {
    throw policy::Halt(
        policy::HaltReason::workspace_invalid,
        "the run is interactive, and there is no terminal to open the agent in; `resume` it at one");
  }

  std::size_t notes_told = 0;
  const auto request = [&] {
    notes_told = parts_.journal.unread_notes().size();
    AgentCall told = call;
    // With no goal, an agent that was told anything would set to work before the person had spoken.
    told.prompt += call.interactive && call.prompt.empty() ? base::join(operators_notes(parts_), "\n\n")
                                                           : prompt_addendum();
    StepRequest made = agent_request(told, settings().model, settings().loop.exec);
    if (call.interactive) {
      made.attendant = parts_.attendant;
      made.timeout = host::longest_step();
    }
    made.edits = turn.edits;
    made.cwd = turn.cwd;
    made.env.insert(turn.env.begin(), turn.env.end());
    made.env["BULKHEAD_ITERATION"] = std::to_string(iteration_);
    if (turn.edits) made.env["BULKHEAD_NOTES"] = std::string(zones::kWorkDir) + "/" + kNotesFile;
    return made;
  };
  const std::string before = where.commit();
  Outcome outcome = agent_step(where, request, turn);
  if (!effects_.replayed()) {
    parts_.note.clear();
    if (notes_told > 0) log(records::NotesRead{notes_told});
  }
  follow_manifests(where, before);
  return outcome;
}

std::optional<Outcome> Engine::agent_or_retry(Workspace& where, const AgentTurn& turn,
                                              const records::Retry& retry) {
  // A failed turn is no effect, so a replay knows of it only by the retry that followed.
  const bool failed_earlier = effects_.replaying() && effects_.upcoming() == records::Retry::kType;
  try {
    if (!failed_earlier) return agent(where, turn);
  } catch (const policy::Halt& halt) {
    const bool may_pass = halt.reason() == policy::HaltReason::execution_failure ||
                          halt.reason() == policy::HaltReason::provider_unavailable;
    if (!may_pass || halt.limit() != policy::Limit::none) throw;
  }
  record_effect(retry);
  return std::nullopt;
}

Outcome Engine::consult(const std::string& role, const policy::ModelSettings& model,
                        const std::string& prompt) {
  const AgentCall call{.harness = "llm", .prompt = prompt, .model_id = model.model_id};
  StepRequest request = agent_request(call, model, "");
  request.role = role;
  request.model = &model;
  return agent_step(work(), [&] { return request; }, {.call = call});
}

Outcome Engine::agent_step(Workspace& where, const std::function<StepRequest()>& request,
                           const AgentTurn& turn) {
  const std::string& harness = turn.call.harness;
  for (;;) {
    if (!effects_.replaying()) wait_for_provider();
    try {
      Outcome outcome = step(where, request(), [&](FinishedStep& done) { return judge_agent(done, turn); });
      if (!harness.empty()) outcome.out = read_reply(harness, outcome.out).text;
      return outcome;
    } catch (const policy::Halt& halt) {
      if (halt.reason() != policy::HaltReason::provider_unavailable || !come_back_ms_) throw;
    }
  }
}

std::optional<policy::Halt> Engine::judge_agent(FinishedStep& step, const AgentTurn& turn) {
  const credentials::TurnReport& calls = step.turn;
  const std::string& harness = turn.call.harness;
  const Outcome outcome = outcome_of(step.record);
  const auto [reply, reported] = harness.empty() ? AgentReply{outcome.out} : read_reply(harness, outcome.out);
  // Cut while it is masked, since half a value would not be recognised.
  const Mask& mask = parts_.journal.mask();
  step.record.reply = mask.restore(ends_of(mask.apply(base::trim(reply)), kRecordedReplyBytes));
  step.record.provider_answered = calls.provider_answered;

  auto trouble = provider_trouble(calls);
  if (turn.call.interactive) return judge_sitting(step, turn, std::move(trouble));
  const bool finished_cleanly = outcome.succeeded() && reported.empty();
  const bool did_some_work = step.changed_work || calls.calls_served > 0;
  const bool outage = trouble && trouble->reason() == policy::HaltReason::provider_unavailable;
  if (outage && (calls.provider_answered || memory_.provider_answered)) {
    come_back_ms_ = calls.retry_at_ms;
    // Any other turn is taken again after the wait, and so costs no iteration.
    return finished_cleanly && step.changed_work ? std::nullopt : trouble;
  }
  const bool turn_counts = calls.budget_exceeded ? turn.checked : finished_cleanly;
  if (turn_counts) {
    pending_halt_ = std::move(trouble);
    budget_at_halt_ = settings().budget;
    return std::nullopt;
  }
  if (trouble) return trouble;

  const bool told_why = !reported.empty() && outcome.explanation.empty() && base::trim(outcome.err).empty();
  const std::string failure =
      told_why || outcome.succeeded() ? "failed: " + ends_of(reported, 1200) : outcome.failure();
  if (!turn.may_fail || !did_some_work) {
    if (!calls.refusal.empty()) return policy::Halt(policy::HaltReason::workspace_invalid, calls.refusal);
    return policy::Halt(policy::HaltReason::execution_failure, "the " + outcome.role + " " + failure);
  }
  step.record.trouble = failure;
  return std::nullopt;
}

}  // namespace bulkhead::runner
