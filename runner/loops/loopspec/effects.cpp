#include "runner/loops/loopspec/effects.h"

#include <algorithm>

#include "policy/formats/loop_file/diagnostic.h"
#include "policy/formats/loopspec/template.h"

namespace bulkhead::runner {
namespace {

namespace loopspec = policy::loopspec;
using loopspec::Value;

constexpr int kRulesEdition = 1;
constexpr std::size_t kQuestionLimit = 16 << 10;
constexpr policy::Duration kLongestBackoff = std::chrono::hours(24);

Value object_of(Value::Members members) {
  return {Value::Kind::object, std::move(members)};
}

std::optional<Value> parse_value(std::string_view text) {
  const auto json = base::parse_json(text);
  return json ? std::optional(Value::from_json(*json)) : std::nullopt;
}

SavedResult shell_result(const Outcome& outcome) {
  if (!outcome.succeeded()) {
    const double code = outcome.explanation.empty() ? outcome.status : 1;
    return {
        object_of({{"stdout", Value(outcome.out)}, {"stderr", Value(outcome.err)}, {"code", Value(code)}})};
  }
  std::string printed(base::trim(outcome.out));
  if (auto json = printed.empty() ? std::nullopt : parse_value(printed))
    return {std::move(*json), std::move(printed)};
  return {object_of({{"stdout", Value(std::move(printed))}, {"code", Value(0.0)}})};
}

Value http_result(const base::Json& reply, bool envelope) {
  const double status = reply.at("status");
  const auto& text = reply.at("body").get_ref<const std::string&>();
  // The helper in the zone has parsed the server's bytes, and written them afresh if they are JSON.
  const auto json = reply.value("json", true) ? parse_value(text) : std::nullopt;
  if (!envelope) return json ? *json : object_of({{"status", Value(status)}, {"raw", Value(text)}});
  return object_of({{"status", Value(status)},
                    {"ok", Value(status >= 200 && status < 300)},
                    {"headers", Value::from_json(reply.at("headers"))},
                    {"body", json ? *json : Value(text)}});
}

std::string_view without_fence(std::string_view reply) {
  if (!reply.starts_with("```") || !reply.ends_with("```") || reply.find('\n') == std::string_view::npos)
    return reply;
  reply.remove_prefix(reply.find('\n') + 1);
  return base::trim(reply.substr(0, reply.size() - 3));
}

// `usage` is what the proxy metered, whatever the model says.
Value agent_result(const Outcome& outcome) {
  const std::string_view reply = without_fence(base::trim(outcome.out));
  // What a turn that failed has said is no answer to act on.
  const auto json = outcome.trouble.empty() ? parse_value(reply) : std::nullopt;
  Value::Members members{{"result", Value(std::string(reply))}};
  if (json && json->is(Value::Kind::object)) members = json->members();
  std::erase_if(members, [](const auto& member) { return member.first == "usage"; });
  members.emplace_back("usage", object_of({{"tokens", Value(static_cast<double>(outcome.tokens))},
                                           {"usd", Value(outcome.usd)}}));
  return object_of(std::move(members));
}

}  // namespace

void require_approval(Engine& engine, const std::string& question) {
  const GateAnswer answer = engine.gate({question.substr(0, kQuestionLimit)});
  if (answer.approved) return;
  throw policy::Halt(policy::HaltReason::reviewer_rejected,
                     answer.reviewer + " said no to: " + question.substr(0, kQuestionLimit));
}

Value SavedResult::at(const base::Strings& path) const {
  if (printed && path == base::Strings{"code"}) return Value(0.0);
  Value found = loopspec::follow_path(value, path);
  if (printed && path == base::Strings{"stdout"} && found.is(Value::Kind::undefined)) return Value(*printed);
  return found;
}

records::LoopStarted StepEffects::begin() {
  const records::LoopStarted started = engine_.effect([&] {
    const auto& limit = engine_.settings().loop.max_duration;
    return records::LoopStarted{base::timestamp(), limit ? std::optional(limit->count()) : std::nullopt,
                                kRulesEdition};
  });
  edition_ = started.edition;
  return started;
}

bool StepEffects::has_current_rules() const {
  return edition_ >= kRulesEdition;
}

loopspec::Variables StepEffects::perform(const Step& step) {
  for (int attempt = 0;; ++attempt) {
    const SavedResult result = result_of(step);
    loopspec::Variables saved;
    std::string fault;
    for (const auto& [name, path] : step.save) {
      const Value found = path ? result.at(*path) : Value();
      const auto value = has_current_rules() ? spec_.state.at(name).type.adopt(found) : found;
      if (value) saved[name] = *value;
      if (!value && fault.empty()) fault = misfit(name, found);
    }
    if (fault.empty()) return saved;
    // To go on without the value could make `until` true. A model may well answer better when asked again,
    // but a command or a request that did its work is not repeated unasked.
    if (step.kind == Step::Kind::agent && attempt < retries(step)) {
      back_off(step, attempt);
    } else {
      engine_.pause(
          {policy::HaltReason::execution_failure,
           "step " + step.id + ": " + fault + "; `resume` takes the step again, or declare the type `json`"});
    }
  }
}

std::string StepEffects::misfit(const std::string& name, const Value& value) const {
  return "state." + name + " is of the type " + spec_.state.at(name).type.text() + ", which " +
         policy::cite(engine_.mask().apply(base::to_text(value.json()))) + " is not";
}

void StepEffects::pass(const loopspec::Gate& gate) {
  if (gate.when && !gate.when->evaluate(scope_).truthy()) return;
  const std::string question = gate.ask.render(scope_);
  if (!gate.automatic || !has_current_rules()) return require_approval(engine_, question);
  engine_.record_effect(records::GatePassed{question.substr(0, kQuestionLimit), true, "the loop file",
                                            "Nobody was asked: `auto_approve_in` lists `nonInteractive`"});
}

SavedResult StepEffects::result_of(const Step& step) {
  if (step.kind == Step::Kind::shell) return shell(step);
  if (step.kind == Step::Kind::http) return http(step);
  if (step.kind == Step::Kind::agent) return agent(step);
  if (step.kind == Step::Kind::sleep) sleep(step);
  if (step.kind == Step::Kind::breakpoint) pass(step.breakpoint);
  return {};
}

SavedResult StepEffects::shell(const Step& step) {
  loopspec::CommandLine command = step.command.render(scope_);
  StepRequest request{.role = "shell:" + step.id,
                      .argv = std::move(command.argv),
                      .shown = std::move(command.shown),
                      .env = std::move(command.env),
                      .input = std::move(command.input),
                      .secret_input = true,
                      .edits = true};
  if (std::ranges::count(engine_.settings().loop.step_network, step.id) > 0) request.network = Grant::hosts;
  for (int attempt = 0;; back_off(step, attempt++)) {
    const Outcome outcome = request.network
                                ? engine_.outward_command(engine_.work(), request, "the step " + step.id)
                                : engine_.command(engine_.work(), request);
    if (outcome.role != request.role && outcome.role != "setup") {
      throw policy::Halt(policy::HaltReason::workspace_invalid,
                         "the run took another way the first time; resume it with the same --env values");
    }
    if (outcome.succeeded() || attempt >= retries(step))
      return step.save.empty() ? SavedResult() : shell_result(outcome);
  }
}

SavedResult StepEffects::http(const Step& step) {
  const policy::HttpRequest request = step.request.render(scope_);
  for (int attempt = 0;; ++attempt) {
    const HttpOutcome outcome = engine_.request("http:" + step.id, request);
    const bool transient = outcome.reply.is_null() || outcome.reply.at("status") >= 500;
    if (transient && attempt < retries(step)) {
      back_off(step, attempt);
    } else if (outcome.error.empty() || (outcome.refused && step.envelope)) {
      // Only through an envelope can a loop tell the proxy's refusal from the server's answer.
      return {step.save.empty() ? Value() : http_result(outcome.reply, step.envelope)};
    } else if (is_completion_hook(step)) {
      throw loopspec::Error("the request failed: " + outcome.error);
    } else {
      // `resume` tries once more.
      engine_.pause({policy::HaltReason::execution_failure,
                     "step " + step.id + ": the request failed: " + outcome.error});
    }
  }
}

SavedResult StepEffects::agent(const Step& step) {
  if (step.harness == loopspec::kInternalHarness) return {object_of({})};
  const std::string& stand_in = engine_.settings().loop.agent;
  const AgentTurn turn{{.harness = stand_in.empty() ? step.harness : stand_in,
                        .prompt = step.prompt.render(scope_),
                        .allowed_tools = step.allowed_tools}};
  const Outcome outcome = take_turn(step, turn);
  engine_.enforce_caps();
  return {step.save.empty() ? Value() : agent_result(outcome)};
}

Outcome StepEffects::take_turn(const Step& step, const AgentTurn& turn) {
  for (int attempt = 0; attempt < retries(step); pause_after(attempt++)) {
    if (auto outcome = engine_.agent_or_retry(engine_.work(), turn, retry(step, attempt)))
      return std::move(*outcome);
  }
  // The steps that follow check its work.
  AgentTurn last = turn;
  last.may_fail = !is_completion_hook(step);
  return engine_.agent(engine_.work(), last);
}

void StepEffects::sleep(const Step& step) {
  if (!step.subject) return engine_.sleep(step.length);
  engine_.effect([&] {
    if (step.subject->evaluate(scope_).truthy()) return records::ConditionMet{step.id};
    throw policy::Halt(policy::HaltReason::human_required,
                       "step " + step.id +
                           " waits for its `until`, which nothing in a waiting run can change; " +
                           "`resume` reads the variables passed as `--env NAME` again");
  });
}

bool StepEffects::is_completion_hook(const Step& step) const {
  return spec_.on_completed && &step == &*spec_.on_completed;
}

// The completion hook is attempted once.
int StepEffects::retries(const Step& step) const {
  return is_completion_hook(step) ? 0 : spec_.retries;
}

records::Retry StepEffects::retry(const Step& step, int attempt) const {
  return {engine_.iteration(), step.id, attempt + 1};
}

void StepEffects::back_off(const Step& step, int attempt) {
  engine_.record_effect(retry(step, attempt));
  pause_after(attempt);
}

void StepEffects::pause_after(int attempt) {
  engine_.sleep(std::min(spec_.backoff * (1 << std::min(attempt, 30)), kLongestBackoff));
}

}  // namespace bulkhead::runner
