#include "runner/cli/run_text.h"

#include <cerrno>
#include <ranges>

#include <fmt/format.h>

#include "runner/checks/assessment.h"
#include "runner/record/actions.h"
#include "runner/review/halt_advice.h"
#include "runner/review/overview.h"

namespace bulkhead::runner {
namespace {

using review::counted;
using review::short_commit;
using review::shown_duration;

// Gives a record's line. Most records have none.
struct EventLine {
  const Palette& palette;

  std::string line(int iteration, std::string_view label, const std::string& text) const {
    return palette.dim(fmt::format("{:>4}  ", iteration == 0 ? "" : std::to_string(iteration))) +
           palette.plain(fmt::format("{:<9} ", label)) + text;
  }

  std::string operator()(const auto& /*record*/) const { return ""; }

  std::string operator()(const records::RunStarted& run) const {
    return palette.bold("Run " + run.run_id) + ", from commit " + short_commit(run.base_commit);
  }

  std::string operator()(const records::FollowUp& earlier) const {
    const bool accepted = earlier.commit == earlier.baseline;
    return line(0, "follows",
                palette.plain("run " + earlier.run_id + ", from its result " + short_commit(earlier.commit)) +
                    (accepted ? "" : palette.notable(", which did not succeed and is judged again")));
  }

  std::string operator()(const records::PolicyAmended& amended) const {
    const base::Json members = members_of(amended);
    return line(0, "amended",
                palette.notable(review::one_line(review::describe_amendment(Field(members)), 600)));
  }

  std::string operator()(const records::Step& step) const {
    const std::string& role = step.role;
    const bool exited = step.ending == zones::Ending::exited;
    if (role == "check" && step.reused)
      return line(step.iteration, role, "reused from run " + step.reused->run_id);
    // The verdict that follows says it better.
    if (exited && (role == "check" || role == "failures" || role == "integrity" || role == "probe" ||
                   role == "holdout"))
      return "";
    base::Strings facts{shown_duration(step.duration_ms)};
    // These are meant to fail.
    if (role == "tripwire" || role == "mutant" || role == "old_code")
      return line(step.iteration, role, facts.front());
    if (!exited) facts.push_back(palette.bad(step.explanation.empty() ? "was ended" : step.explanation));
    if (exited && step.status != 0) facts.push_back(palette.bad(fmt::format("exited {}", step.status)));
    if (step.reused) facts.push_back("reused from run " + step.reused->run_id);
    if (step.files_changed) facts.push_back(counted(*step.files_changed, "file") + " changed");
    if (step.cost) facts.push_back(policy::format_usd(step.cost->usd));
    if (step.refusals > 0) facts.push_back(palette.notable(counted(step.refusals, "request") + " refused"));
    for (const auto& skipped : step.skipped) facts.push_back(palette.notable(skipped));
    return line(step.iteration, role, base::join(facts, ", "));
  }

  std::string operator()(const records::Verdict& verdict) const {
    using Kind = records::CheckKind;
    std::string text = verdict.green ? palette.good("green") : palette.bad("red");
    if (verdict.tests) {
      text += fmt::format(", {} run, {} failed", counted(verdict.tests->ran, "test"), verdict.tests->failed);
    } else if (verdict.failures) {
      text += ", " + counted(*verdict.failures, "failure");
    } else if (!verdict.green) {
      text += fmt::format(", exit {}", verdict.status);
    }
    if (verdict.kind == Kind::clean_checkout)
      return line(verdict.iteration, "confirm", text + " on a clean checkout");
    if (verdict.kind == Kind::holdout) return line(verdict.iteration, "holdout", text);
    if (verdict.kind == Kind::baseline) return line(verdict.iteration, "baseline", text);
    return line(verdict.iteration, verdict.kind == Kind::targeted ? "targeted" : "check", text);
  }

  std::string operator()(const records::Flaky& flaky) const {
    return line(flaky.iteration, "flaky", palette.notable(review::first_few(flaky.tests)));
  }
  std::string operator()(const records::Objection& objection) const {
    if (!objection.told) return "";
    std::string text;
    for (const std::string_view part : base::lines(objection.why))
      text += text.empty() ? line(objection.iteration, "objection", palette.notable(part))
                           : "\n" + line(0, "", palette.notable(part));
    return text;
  }
  std::string operator()(const records::Judgement& judge) const {
    return line(0, "judge", judge.approved ? palette.good("approves") : palette.bad("vetoes"));
  }
  std::string operator()(const records::Probe& probe) const {
    return line(0, "probe", (probe.stable ? "stable in " : "unstable in ") + counted(probe.runs, "run"));
  }
  std::string operator()(const records::Task& task) const {
    return line(task.iteration, "task", palette.plain(task.id) + " is done");
  }
  std::string operator()(const records::Instructions& given) const {
    base::Strings lines;
    if (given.count > 0) {
      base::Strings first;
      for (const auto& file : given.loaded | std::views::take(3)) first.push_back(file.path);
      if (given.count > first.size()) first.push_back(fmt::format("{} more", given.count - first.size()));
      lines.push_back(line(given.iteration, "reads", palette.plain(base::join(first, ", "))));
    }
    for (const auto& omission : given.left_out)
      lines.push_back(line(given.iteration, "left out", palette.notable(omission)));
    return base::join(lines, "\n");
  }
  std::string operator()(const records::ActionsOmitted& gap) const {
    return line(gap.iteration, "warning",
                palette.notable(counted(gap.commands + gap.tool_calls, "action") + " not recorded"));
  }
  std::string operator()(const records::CredentialsFound& found) const {
    return line(0, "warning",
                palette.notable("the change holds a credential: " + review::first_few(found.places)));
  }
  std::string operator()(const records::Warning& warning) const {
    return line(0, "warning", palette.notable(warning.message));
  }
  std::string operator()(const records::Queued& queued) const {
    return line(0, "queued", palette.notable(queued.why));
  }
  std::string operator()(const records::EffectsLost& lost) const {
    return line(lost.iteration, "warning",
                palette.notable("the steps after this never reached the disk, and are taken again"));
  }
  std::string operator()(const records::Waiting& waiting) const {
    return line(waiting.iteration, "waiting",
                palette.notable(waiting.why) + ", until " + palette.plain(waiting.until));
  }
  std::string operator()(const records::Sleep& sleep) const {
    return line(sleep.iteration, "sleep", shown_duration(sleep.length_ms));
  }
  std::string operator()(const records::Milestone& milestone) const {
    return line(milestone.iteration, milestone.label, palette.plain(milestone.text));
  }
  std::string operator()(const records::Reverted& reverted) const {
    return line(reverted.iteration, "reverted", palette.notable(reverted.why));
  }
};

std::string refusal_rows(const std::vector<records::Refusal>& refused, const Palette& palette) {
  constexpr std::size_t kShown = 8;
  std::string rows;
  for (std::size_t at = 0; at < std::min(refused.size(), kShown); ++at) {
    const auto& [host, port, count, remedy] = refused[at];
    rows += fmt::format("  {:<9}{}, {}{}\n", at == 0 ? "refused" : "", palette.notable(host),
                        counted(count, "time"), remedy.empty() ? "" : palette.dim("; to allow: " + remedy));
  }
  if (refused.size() > kShown)
    rows += fmt::format("{:11}and {} more, in proxy.jsonl\n", "", refused.size() - kShown);
  return rows;
}

// The end of a long one, where an agent sums up.
std::string message_rows(std::string_view message, const Palette& palette) {
  constexpr std::size_t kShown = 12;
  constexpr std::size_t kLongestRow = 600;
  auto lines = base::lines(message);
  std::erase_if(lines, [](std::string_view line) { return base::trim(line).empty(); });
  if (lines.size() > kShown) {
    lines.erase(lines.begin(), lines.end() - kShown);
    lines.front() = "...";
  }
  std::string rows;
  // The bar keeps the agent's words from passing for bulkhead's.
  for (const std::string_view line : lines)
    rows += fmt::format("  {:<9}{} {}\n", rows.empty() ? "agent" : "", palette.dim("|"),
                        review::one_line(line, kLongestRow));
  return rows;
}

std::string next_commands(const RunStatus& run) {
  const std::string& id = run.run_id;
  std::vector<std::pair<std::string, std::string_view>> next;
  const bool changed = run.commit != run.base_commit;
  if (run.live()) {
    next = {{"logs -f " + id, "follow it"},
            {"diff " + id, "read the work so far"},
            {"stop " + id, "interrupt it"}};
  } else if (run.succeeded()) {
    if (changed) next.emplace_back("diff " + id, "read the change");
    if (changed && !run.source.empty()) next.emplace_back("promote " + id, "fetch it as a branch");
    next.emplace_back("verify " + id, "check the receipt");
  } else if (run.halt_reason == policy::HaltReason::ended_unchecked) {
    if (changed) next.emplace_back("diff " + id, "read the change");
    next.emplace_back("shell " + id, "try it on a copy");
    if (changed && !run.source.empty()) next.emplace_back("promote " + id + " --force", "fetch it unchecked");
  } else {
    next.emplace_back("logs " + id, "read what the steps printed");
    next.emplace_back("shell " + id, "look inside a copy of the work");
    if (changed) next.emplace_back("diff " + id, "read the work so far");
    const bool at_gate = run.gate && run.halt_reason == policy::HaltReason::human_required;
    if (at_gate) next.emplace_back("approve " + id, "say yes; `reject` says no");
    if (run.is_paged() || (run.gate && !at_gate))
      next.emplace_back("ack " + id, "sign that you have read it");
    if (run.can_resume() && (run.halt_reason != policy::HaltReason::workspace_invalid || changed))
      next.emplace_back("resume " + id + std::string(flag_to_raise(run.limit)), "go on");
  }
  std::size_t width = 0;
  for (const auto& [command, purpose] : next) width = std::max(width, command.size());
  std::string text = "\nNext:\n";
  // As it was typed, since it may not be on PATH.
  const std::string program = base::printable(base::shell_quote(program_invocation_name));
  for (const auto& [command, purpose] : next)
    text += fmt::format("  {} {:<{}}  # {}\n", program, command, width, purpose);
  return text;
}

}  // namespace

std::string describe_event(const Event& event, const Palette& palette) {
  const EventLine lines{palette};
  const auto action = action_in(event);
  if (!action) return std::visit(lines, event.record);
  if (action->is_housekeeping()) return "";
  return lines.line(action->iteration, "", palette.dim(action->line()));
}

std::string describe_run(const RunStatus& run, const Palette& palette, const base::Strings& editing) {
  const bool well = run.succeeded() || run.live();
  const bool unchecked = run.halt_reason == policy::HaltReason::ended_unchecked;
  const std::string ill = unchecked ? palette.notable(run.word()) : palette.bad(run.word());
  std::string text = (well ? palette.good(run.word()) : ill) + " after " +
                     counted(run.iteration, "iteration") + " and " + shown_duration(run.duration_ms);
  if (!run.message.empty()) text += ": " + palette.plain(run.message);
  text += "\n\n";
  const auto row = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<9}{}\n", label, value);
  };
  if (run.waiting) row("waiting", palette.plain(run.waiting->why + ", until " + run.waiting->until));
  if (run.phase == Phase::running && run.step && !run.waiting) row("step", palette.plain(*run.step));
  if (run.live() && !run.last_action.empty()) row("action", palette.plain(run.last_action));
  if (!editing.empty()) row("editing", review::one_line(review::first_few(editing)));
  if (run.phase == Phase::queued) row("waiting", palette.plain(run.queued));
  row("result", run.commit == run.base_commit
                    ? "no change"
                    : short_commit(run.commit) + ", on top of " + short_commit(run.base_commit));
  if (run.succeeded() && !run.evidence.empty())
    row("evidence", palette.plain(base::join(run.evidence, "; ")));
  if (!run.rejected_by.empty()) row("rejected", palette.notable("by " + run.rejected_by));
  if (!run.approved_by.empty()) {
    for (const auto& item : run.review) row("accepted", palette.plain(describe(item)));
  }
  for (const auto& sentence : run.left_out) row("left out", palette.notable(sentence));
  if (!run.flaky.empty()) row("flaky", palette.notable(review::first_few(run.flaky)));
  if (run.baseline_green == true) row("note", palette.notable("the check was green before any work"));
  if (const records::Cost cost = run.whole_cost(); cost.input_tokens != 0 || cost.usd != 0) {
    row("spend", fmt::format("{} for {} input and {} output tokens", policy::format_usd(cost.usd),
                             cost.input_tokens, cost.output_tokens));
  }
  for (const records::Stage& stage : run.stages)
    row("stage",
        palette.plain(fmt::format("{}: {}, in run {}", stage.name, name(stage.halt_reason), stage.run_id)));
  text += message_rows(run.agent_message, palette);
  text += refusal_rows(run.refused, palette);
  for (const auto& warning : run.warnings) row("WARNING", palette.bad(warning));
  // A fleet's run is read in a pod's log, where neither its path nor a command is of use.
  if (!run.url.empty()) return text;
  if (run.halt_reason) row("receipt", palette.plain(run.run.receipt().string()));
  return text + next_commands(run);
}

}  // namespace bulkhead::runner
