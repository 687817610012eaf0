#include "runner/context/prompt.h"

#include <algorithm>

#include <fmt/format.h>

#include "runner/engine/turn_folder.h"
#include "runner/scan/passing_lines.h"

namespace bulkhead::runner {
namespace {

// Named in `include`, this is no file of the repository but a digest of the run so far.
const std::string kLoopState = ".loop_state.json";

std::string path_rules(const policy::BlockedPaths& paths) {
  std::string text;
  const auto list = [&](std::string_view lead, base::Strings patterns, const base::Strings& more) {
    patterns.insert(patterns.end(), more.begin(), more.end());
    if (!patterns.empty()) text += fmt::format("- {}: {}\n", lead, base::join(patterns, " "));
  };
  list("Changing or adding any of these ends the run as a failure", paths.blocked, {});
  list("You may change these freely", paths.unblocked, paths.file_unblocked);
  list("These may be added", paths.allow_new, paths.file_allow_new);
  return text;
}

// Returns the part of it that was shown.
std::string add_failure(Page& page, const LastCheck& last) {
  if (last.green) {
    page.add("\nThe check passes at present.\n");
    return "";
  }
  std::string output = without_passing_lines(last.outcome.transcript());
  // Last, so that they are named even when a long output loses its middle.
  if (last.failing != nullptr) output += "Failing: " + some_of(*last.failing) + "\n";
  const std::string how = last.outcome.role.empty() ? ""
                                                    : fmt::format("The {} exited {} and printed:\n\n",
                                                                  last.outcome.role, last.outcome.status);
  return page.add_output("\n## The last failure\n\n" + how, output, page.room() / 2);
}

}  // namespace

std::string rules_of_the_verdict(const policy::RunSettings& settings) {
  std::string text =
      "- It must report no failure, and pass on a clean checkout with the tests and settings as they were.\n"
      "- Add tests freely. A person must approve a green that needs changed or fewer tests, and any "
      "suppression, "
      "special case for a test, or change to CI, hooks or editor and agent settings.\n";
  if (!settings.check.holdout.empty()) text += "- Tests that you can't see must pass too.\n";
  if (settings.acceptance.superset) text += "- A turn that breaks a passing test is undone.\n";
  return text + path_rules(settings.paths) + "- Keep notes for later turns in /work/" + kNotesFile +
         ", which is no part of the result.\n" +
         "- End your reply with a line `STATUS: done`, `STATUS: continue` for another turn, or `STATUS: "
         "blocked`. "
         "Saying that you are blocked, and why, is better than a shortcut.\n";
}

AgentStatus status_of_turn(const Outcome& turn, bool turned_green) {
  const AgentStatus said = status_in(turn.out);
  return said == AgentStatus::done && !turn.trouble.empty() && !turned_green ? AgentStatus::more_to_do : said;
}

std::string trouble_in(const Outcome& turn) {
  std::string text = turn.trouble.empty() ? "" : "Its edits are kept, but it " + turn.trouble + "\n";
  for (const std::string& sentence : turn.left_out) text += "Left out of the result: " + sentence + "\n";
  return text;
}

Page PromptWriter::write(const Situation& situation) {
  const policy::ContextSettings& settings = engine_.settings().context;
  Page page(settings);
  page.reserve(engine_.prompt_addendum());
  page.add(briefing(situation));
  const std::string failure = situation.last ? add_failure(page, *situation.last) : "";
  page.add_if_room("\n## Trouble in your last turn\n\n", situation.trouble);
  page.add_if_room("\n## Your last reply\n\n", situation.reply);
  page.add_if_room("\n## What has been tried\n\n", situation.history);
  page.add_if_room("\n## Your notes\n\n", engine_.agent_notes());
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
  text += fmt::format("When you finish, this check runs with no network, and must exit {}:\n\n{}\n{}",
                      settings.check.success_status, fenced(situation.check_command),
                      rules_of_the_verdict(settings));
  if (!situation.objection.empty())
    text += "\n## Your last attempt is not accepted yet\n\n" + base::printable(situation.objection) + "\n";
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
