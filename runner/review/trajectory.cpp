#include "runner/review/trajectory.h"

#include <fmt/format.h>

#include "base/helper_program.h"
#include "runner/record/actions.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner::review {
namespace {

using base::Json;

// A turn is its prompt, a step for each action, and its closing message. What the loop does between turns is
// the system's.
class Trajectory {
 public:
  Trajectory(const RunDir& run, bool with_output) : outputs_(run), with_output_(with_output) {}

  void take(const Event& event) {
    if (const auto* started = event.as<records::StepStarted>()) {
      end_step(nullptr, event.time);
      step_began_ = event.time;
      iteration_ = started->iteration;
    }
    actions_.take(event);
    if (const auto* step = event.as<records::Step>()) end_step(step, event.time);
    if (const auto* verdict = event.as<records::Verdict>()) {
      add("system", event.time,
          fmt::format("The check is {}: {}", verdict->green ? "green" : "red",
                      verdict->oracle))["extra"]["verdict"] = members_of(*verdict);
    }
    if (const auto* reverted = event.as<records::Reverted>())
      add("system", event.time, "Reverted: " + reverted->why);
    if (const auto* halted = event.as<records::Halted>()) {
      end_step(nullptr, event.time);
      add("system", event.time,
          fmt::format("Halted with {}. {}", policy::name(halted->halt_reason), halted->message));
    }
  }

  Json take_steps() { return std::move(steps_); }

 private:
  Json& add(std::string_view source, const std::string& time, const std::string& message) {
    steps_.push_back({{"step_id", steps_.size() + 1},
                      {"timestamp", time},
                      {"source", source},
                      {"message", message},
                      {"extra", {{"iteration", iteration_}}}});
    return steps_.back();
  }

  std::string prompt_of(const records::Step& step) const {
    try {
      return with_output_ ? outputs_.load(step.stdin_) : "";
    } catch (const policy::Halt&) {
      return "";  // `gc` has taken it
    }
  }

  // `step` is null for one whose controller died.
  void end_step(const records::Step* step, const std::string& time) {
    const bool is_turn = step != nullptr && step->role == "agent";
    if (const std::string prompt = is_turn ? prompt_of(*step) : ""; !prompt.empty())
      add("user", step_began_, prompt);
    const Actions actions = std::exchange(actions_, {});
    for (const Action& action : actions.all) add_action(action);
    for (const auto& gap : actions.omitted)
      add("system", time,
          fmt::format("{} commands and {} tool calls were not recorded.", gap.commands, gap.tool_calls));
    if (!is_turn) return;
    Json& closing = add("agent", time, step->reply);
    closing["extra"].update(
        {{"command", step->command}, {"exit_status", step->status}, {"commit", step->commit}});
    if (!step->models.empty()) closing["model_name"] = step->models.front();
    if (!step->cost) return;
    closing["metrics"] = {{"prompt_tokens", step->cost->input_tokens},
                          {"completion_tokens", step->cost->output_tokens},
                          {"cost_usd", step->cost->usd}};
  }

  void add_action(const Action& action) {
    const bool is_command = action.source == Action::Source::command;
    Json& step = add("agent", action.time, "");
    // A model's own ids may be missing or repeated.
    const std::string id = fmt::format("action-{}", steps_.size());
    const Json arguments = is_command ? Json{{"argv", action.argv}, {"cwd", action.cwd}} : action.arguments;
    step["tool_calls"].push_back({{"tool_call_id", id},
                                  {"function_name", is_command ? "exec" : action.tool},
                                  {"arguments", arguments}});
    step["extra"].update({{"seen_by", is_command ? "zone" : "proxy"}, {"kind", action.kind}});
    if (action.cut) step["extra"]["cut"] = true;
    if (!action.call_id.empty()) step["extra"]["provider_call_id"] = action.call_id;
    if (!action.model.empty()) step["model_name"] = action.model;
    if (!action.status) return;
    step["extra"].update({{"exit_status", *action.status}, {"duration_ms", action.duration_ms}});
    step["observation"]["results"].push_back(
        {{"source_call_id", id}, {"content", fmt::format("exit status {}", *action.status)}});
  }

  Outputs outputs_;
  bool with_output_;
  Actions actions_;  // of the step under way
  std::string step_began_;
  int iteration_ = 0;
  Json steps_ = Json::array();
};

Json agent_in(Field facts) {
  const std::string name = facts["policy"]["loop"]["agent"].text();
  // An agent program is known by its hash alone.
  const std::string hash = facts["agent_program"]["sha256"].text();
  Json agent{{"name", name.empty() ? "exec" : name},
             {"version", hash.empty() ? "unknown" : "sha256:" + hash},
             {"extra", {{"bulkhead", base::version()}}}};
  if (const auto models = facts["models"].items(); !models.empty())
    agent["model_name"] = models.front()["asked"].text();
  return agent;
}

}  // namespace

std::string trajectory_of(const Record& record, bool with_output) {
  const RunDir run{record.folder.path};
  Trajectory trajectory(run, with_output);
  read_journal(run.journal(), [&](const Event& event) { trajectory.take(event); });
  const Field facts = record.facts();
  Json whole{{"schema_version", "ATIF-v1.6"},
             {"session_id", record.id()},
             {"agent", agent_in(facts)},
             {"steps", trajectory.take_steps()},
             {"notes",
              "Tool calls are as the proxy saw them, and commands as their zone ran them, so a shell call "
              "appears as both. "
              "Tools' results are not recorded. A turn's metrics are on its closing step."}};
  whole["final_metrics"] = {{"total_prompt_tokens", facts["cost"]["input_tokens"].count()},
                            {"total_completion_tokens", facts["cost"]["output_tokens"].count()},
                            {"total_cost_usd", facts["cost"]["usd"].number()},
                            {"total_steps", whole["steps"].size()}};
  return base::to_text(whole, 2) + "\n";
}

}  // namespace bulkhead::runner::review
