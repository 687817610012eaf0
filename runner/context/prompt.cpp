#include "runner/context/prompt.h"

#include <algorithm>

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

// Named in `include`, this is no file of the repository but a digest of the run so far.
const std::string kLoopState = ".loop_state.json";

std::string path_rules(const policy::BlockedPaths& paths) {
  if (paths.blocked.empty()) return "";
  std::string text =
      "\nChanging or adding any of these ends the run as a failure: " + base::join(paths.blocked, " ") + "\n";
  if (!paths.unblocked.empty()) text += "These are excepted: " + base::join(paths.unblocked, " ") + "\n";
  if (!paths.allow_new.empty()) text += "These may be added: " + base::join(paths.allow_new, " ") + "\n";
  return text;
}

// Returns the part of it that was shown.
std::string add_failure(Page& page, const LastCheck& last) {
  if (last.green) {
    page.add("\nThe check passes at present.\n");
    return "";
  }
  std::string output = last.outcome.transcript();
  // Last, so that they are named even when a long output loses its middle.
  if (last.failing != nullptr) output += "Failing: " + some_of(*last.failing) + "\n";
  const std::string how = last.outcome.role.empty() ? ""
                                                    : fmt::format("The {} exited {} and printed:\n\n",
                                                                  last.outcome.role, last.outcome.status);
  return page.add_output("\n## The last failure\n\n" + how, output, page.room() / 2);
}

}  // namespace

Page PromptWriter::write(const Situation& situation) {
  const policy::ContextSettings& settings = engine_.settings().context;
  Page page(settings);
  page.reserve(engine_.operator_note());
  page.add(briefing(situation));
  const std::string failure = situation.last ? add_failure(page, *situation.last) : "";
  Clues clues{.commit = engine_.work().commit(), .subdir = engine_.subdir(), .include = settings.include};
  if (std::erase(clues.include, kLoopState) > 0) add_loop_state(page, situation);

  base::Strings tiers = settings.tiers;
  tiers.resize(std::min(tiers.size(), situation.tiers));
  if (!add_built(page, situation)) {
    clues.failure = failure + "\n" + situation.check_command;
    clues.changed = situation.changed;
  }
  page.add_files(engine_.repository(), clues.commit,
                 relevant_files(engine_.repository(), graph_, clues, tiers),
                 static_cast<std::size_t>(std::max(engine_.iteration() - 1, 0)));
  return page;
}

std::string PromptWriter::briefing(const Situation& situation) const {
  const policy::RunSettings& settings = engine_.settings();
  std::string text = settings.loop.prompt;
  if (!situation.goal.empty()) text += (text.empty() ? "" : "\n\n") + situation.goal;
  text = (text.empty() ? "Make the check pass." : text) + "\n";
  if (situation.check_command.empty()) return text;

  text += "\n## How the work is judged\n\n";
  if (engine_.iteration() > 0) {
    text += fmt::format("This is iteration {} of at most {}. ", engine_.iteration(),
                        settings.loop.max_iterations);
  }
  text +=
      fmt::format("When you finish, this check runs with no network, and must exit {}:\n\n{}{}",
                  settings.check.success_status, fenced(situation.check_command), path_rules(settings.paths));
  if (!situation.setback.empty()) text += "\n## Your last attempt was undone\n\n" + situation.setback + "\n";
  return text;
}

void PromptWriter::add_loop_state(Page& page, const Situation& situation) const {
  base::Json state{{"iteration", engine_.iteration()}, {"commit", engine_.work().commit()}};
  if (const Identities* failing = situation.last ? situation.last->failing : nullptr) {
    state["open_failures"] = some_of(*failing);
  }
  if (engine_.extras().contains("progress")) state["progress"] = engine_.extras()["progress"];
  const std::string text = base::to_text(state);
  page.add("\n## " + kLoopState + "\n\n" + fenced(text));
  page.cite(kLoopState, text, "include", "whole");
}

// False when there is no builder, or it failed and may be passed over.
bool PromptWriter::add_built(Page& page, const Situation& situation) {
  const policy::ContextSettings& settings = engine_.settings().context;
  if (settings.builder.empty()) return false;
  const std::uint64_t limit = settings.include.empty() ? page.room() : page.room() / 2;
  StepRequest request = shell_step("context", settings.builder);
  if (situation.last) request.input = situation.last->outcome.transcript();
  request.env = {{"BULKHEAD_ITERATION", std::to_string(engine_.iteration())},
                 {"BULKHEAD_CONTEXT_TOKENS", std::to_string(limit)}};
  const Outcome built = engine_.command(engine_.work(), request);
  if (!built.succeeded()) {
    if (settings.never_fatal) return false;
    throw policy::Halt(policy::HaltReason::execution_failure, "the context builder " + built.failure());
  }
  const std::string shown = page.add_output("\n## Context\n\n", built.out, limit);
  page.cite(settings.builder, built.out, "builder", shown == base::printable(built.out) ? "whole" : "part");
  return true;
}

}  // namespace bulkhead::runner
