#include "runner/loops/loopspec/driver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "policy/formats/loopspec/reader.h"
#include "runner/agents/harness_choice.h"
#include "runner/loops/loopspec/allowances.h"
#include "runner/loops/loopspec/effects.h"
#include "runner/loops/loopspec/polling.h"
#include "runner/outlets/artifacts.h"
#include "runner/outlets/notices.h"

namespace bulkhead::runner {
namespace {

namespace loopspec = policy::loopspec;
using loopspec::Step;
using loopspec::Value;

constexpr std::size_t kMostReduceItems = 100'000;
constexpr std::size_t kStateLimit = 256 << 20;
// A journal record is bounded, and `list` reads every run's result.
constexpr std::size_t kReportedStateLimit = 4 << 20;

// Only what the operator passed with --env, which the zones see too.
Value granted_environment(const base::Strings& settings) {
  loopspec::Variables variables;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    variables[name] =
        Value(equals == std::string::npos ? base::env(name).value_or("") : setting.substr(equals + 1));
  }
  return {Value::Kind::object, {variables.begin(), variables.end()}};
}

std::vector<Value> items_of(const Value& whole) {
  if (!whole.is(Value::Kind::list) && !whole.is(Value::Kind::text))
    throw loopspec::Error("`over` must be a list, but is " + policy::cite(whole.text()));
  if (whole.member("length").number() > kMostReduceItems)
    throw loopspec::Error("`over` has more than " + std::to_string(kMostReduceItems) + " items");
  std::vector<Value> items;
  for (const auto& [name, element] : whole.members()) items.push_back(element);
  const std::string text = whole.is(Value::Kind::text) ? whole.text() : "";
  for (std::size_t start = 0, end = 1; start < text.size(); start = end++) {
    while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xc0) == 0x80) ++end;
    items.emplace_back(text.substr(start, end - start));
  }
  return items;
}

// Walks a spec's steps, and holds its state.
class SpecLoop {
 public:
  SpecLoop(Engine& engine, const loopspec::Spec& spec)
      : engine_(engine), spec_(spec), effects_(engine, spec, scope_) {
    for (const auto& [name, variable] : spec.state) assign(name, variable.initial);
    scope_.roots = {{"inputs", spec.bind_inputs(engine.settings().loop.inputs)},
                    {"env", granted_environment(engine.settings().zones.env)},
                    {"meta", spec.meta},
                    {"iteration", Value(0.0)}};
  }

  Conclusion run() {
    Allowances allowances(engine_, spec_.caps, effects_.begin());
    try {
      while (!spec_.until->evaluate(scope_).truthy()) {
        if (auto end = allowances.check(completed_)) return *end;
        if (auto end = await_poll(allowances)) return *end;
        engine_.begin_iteration();
        run_steps(spec_.body);
        pass_gates(spec_.final_gates);
        allowances.note_progress(scope_);
        scope_.roots["iteration"] = Value(static_cast<double>(++completed_));
      }
      if (spec_.on_exit) run_step(*spec_.on_exit);
      if (spec_.on_completed) run_completion_hook(*spec_.on_completed);
    } catch (const policy::Halt& halt) {
      return allowances.conclude(halt);
    } catch (const loopspec::Error& error) {
      return {policy::HaltReason::execution_failure, error.what()};
    }
    return {};
  }

  void report() const {
    base::Json& result = engine_.extras();
    result["iteration"] = completed_;
    result["loop"] = Value(Value::Kind::object,
                           {{"id", Value(spec_.id)}, {"meta", spec_.meta}, {"provenance", spec_.provenance}})
                         .json();
    base::Json state = base::Json::object();
    for (const auto& [name, value] : scope_.state) {
      if (!value.is(Value::Kind::undefined)) state[name] = value.json();
    }
    if (const std::string text = engine_.mask().apply(base::to_text(state));
        text.size() > kReportedStateLimit) {
      const base::Path file = engine_.run().path / "state.json";
      base::write_file_atomically(file, text);
      result["state_file"] = {{"path", file.string()}, {"sha256", base::sha256_hex(text)}};
      state = nullptr;
    }
    result["state"] = std::move(state);
  }

 private:
  // The first poll is at once. An iteration's own sleep stands for the pause, unless `cron` names the times.
  std::optional<Conclusion> await_poll(Allowances& allowances) {
    const bool rested = std::exchange(slept_, false) && spec_.cron.empty();
    if (!spec_.watches() || completed_ == 0 || rested || !effects_.has_current_rules()) return std::nullopt;
    const policy::Duration pause = until_next_poll(spec_, std::chrono::system_clock::now());
    // The extra millisecond is the one that a stored time to wake may lose.
    const policy::Duration left = allowances.time_left().value_or(pause) + policy::Duration(1);
    engine_.sleep(std::max(std::min(pause, left), policy::Duration::zero()));
    return allowances.check_clock(completed_);
  }

  void run_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      run_step(step);
      pass_gates(step.gates);
    }
  }

  void run_step(const Step& step) {
    scope_.evaluated = 0;
    // Steps that are skipped or internal reach no effect, where the engine would see a signal or the time.
    engine_.enforce_time();
    try {
      if (step.when && !step.when->evaluate(scope_).truthy()) return;
      if (step.kind == Step::Kind::reduce) return reduce(step);
      write_state(step, effects_.perform(step));
      slept_ = slept_ || step.length.count() > 0;
    } catch (const loopspec::Error& error) {
      throw policy::Halt(policy::HaltReason::execution_failure, "step " + step.id + ": " + error.what());
    }
  }

  void reduce(const Step& step) {
    Value shadowed = scope_.roots[step.alias];
    for (Value& item : items_of(step.subject->evaluate(scope_))) {
      scope_.roots[step.alias] = std::move(item);
      run_steps(step.body);
    }
    scope_.roots[step.alias] = std::move(shadowed);
  }

  void write_state(const Step& step, const loopspec::Variables& saved) {
    for (const auto& [name, value] : saved) assign(name, value);
    if (!step.increment.empty()) {
      const double count = scope_.state[step.increment].number();
      if (std::isnan(count))
        throw loopspec::Error("`incr` needs state." + step.increment + " to hold a number");
      assign(step.increment, Value(count + 1));
    }
    for (const auto& [name, data] : step.set) assign(name, value_to_set(name, data));
    for (const auto& [name, data] : step.append) {
      Value& list = scope_.state[name];
      if (!list.is(Value::Kind::list))
        throw loopspec::Error("`append` needs state." + name + " to hold a list");
      const std::size_t before = list.size();
      list.append(data.evaluate(scope_));
      resize_state(before, list.size());
    }
  }

  // LoopSpec has a template store text and a constant itself, whatever the type; `validate` warns of those.
  Value value_to_set(const std::string& name, const loopspec::Data& data) const {
    Value value = data.evaluate(scope_);
    const loopspec::Type& type = spec_.state.at(name).type;
    if (!effects_.has_current_rules() || (!data.expression && type.choices.empty())) return value;
    if (auto adopted = type.adopt(value)) return std::move(*adopted);
    throw loopspec::Error(effects_.misfit(name, value) + "; correct the `set`, or declare the type `json`");
  }

  void assign(const std::string& name, Value value) {
    Value& variable = scope_.state[name];
    resize_state(variable.size(), value.size());
    variable = std::move(value);
  }

  void resize_state(std::size_t removed, std::size_t added) {
    state_size_ = state_size_ - removed + added;
    if (state_size_ <= kStateLimit) return;
    // Reporting it would take several times as much again. No hook writes state, so the run ends here.
    scope_.state.clear();
    throw loopspec::Error("the state is larger than " + policy::format_size(kStateLimit) + "; save less");
  }

  void pass_gates(const std::vector<loopspec::Gate>& gates) {
    for (const auto& gate : gates) effects_.pass(gate);
  }

  // The loop has succeeded, and the hook's failure does not change that.
  void run_completion_hook(const Step& hook) {
    try {
      run_step(hook);
    } catch (const policy::Halt& halt) {
      if (halt.reason() != policy::HaltReason::execution_failure &&
          halt.reason() != policy::HaltReason::reviewer_rejected)
        throw;
      engine_.log(records::Warning{halt.what()});
    }
  }

  Engine& engine_;
  const loopspec::Spec& spec_;
  loopspec::Scope scope_;
  StepEffects effects_;
  std::size_t state_size_ = 0;
  int completed_ = 0;
  bool slept_ = false;  // in this iteration
};

}  // namespace

Conclusion drive_loopspec(Engine& engine) {
  const loopspec::Spec spec = loopspec::load(engine.settings().file);
  SpecLoop loop(engine, spec);
  Conclusion end;
  try {
    end = loop.run();
  } catch (...) {
    loop.report();
    throw;
  }
  loop.report();
  if (!spec.artifacts.include.empty()) engine.extras()["artifacts"] = keep_artifacts(engine, spec.artifacts);
  return end;
}

void complete_loopspec_settings(policy::RunSettings& settings) {
  const loopspec::Spec spec = loopspec::load(settings.file);
  spec.bind_inputs(settings.loop.inputs);
  base::Strings shell_steps;
  std::vector<AgentCall> calls;
  for (const Step* step : spec.steps()) {
    if (step->kind == Step::Kind::shell) shell_steps.push_back(step->id);
    if (step->kind == Step::Kind::agent && step->harness != loopspec::kInternalHarness)
      calls.push_back({.harness = step->harness, .allowed_tools = step->allowed_tools});
  }
  for (const std::string& id : settings.loop.step_network) {
    if (std::ranges::count(shell_steps, id) == 1) continue;
    throw policy::UsageError("--step-network must name one shell step of the loop file, which " +
                             policy::cite(id) + " does not" + policy::did_you_mean(id, shell_steps));
  }
  settle_harnesses(settings, std::move(calls));
  check_channels(spec.notify);
}

}  // namespace bulkhead::runner
