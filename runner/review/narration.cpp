#include "runner/review/narration.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/units.h"

namespace bulkhead::runner::review {
namespace {

using MaybeNote = std::optional<Note>;

Note turn(std::string label, std::string text, Tone tone = Tone::neutral) {
  return {std::move(label), std::move(text), tone, true};
}

Note answer(const std::string& who, bool approved, const std::string& why) {
  return turn(approved ? "approved" : "rejected", "By " + who + (why.empty() ? "" : ": " + why),
              approved ? Tone::good : Tone::bad);
}

struct Narrator {
  MaybeNote operator()(const auto& /*record*/) const { return std::nullopt; }

  MaybeNote operator()(const records::Reverted& reverted) const {
    return turn("reverted", fmt::format("Back to {}: {}", short_commit(reverted.commit), reverted.why));
  }
  MaybeNote operator()(const records::Waiting& wait) const {
    return turn("waited", wait.why + ", until " + wait.until);
  }
  MaybeNote operator()(const records::Sleep& sleep) const {
    return turn("slept", "For " + shown_duration(sleep.length_ms));
  }
  MaybeNote operator()(const records::Queued& queued) const { return turn("queued", queued.why); }
  MaybeNote operator()(const records::Retry& retry) const {
    return turn("retried", fmt::format("{}, attempt {}", retry.step, retry.attempt));
  }
  MaybeNote operator()(const records::EffectsLost& lost) const {
    return turn("lost",
                fmt::format("The last steps never reached the disk. The run went back to {}.",
                            short_commit(lost.commit)),
                Tone::bad);
  }
  MaybeNote operator()(const records::Halted& halted) const {
    const std::string text =
        std::string(policy::name(halted.halt_reason)) + (halted.message.empty() ? "" : ": " + halted.message);
    if (halted.halt_reason == policy::HaltReason::success_condition_met)
      return Note{"ended", text, Tone::good};
    if (halted.halt_reason == policy::HaltReason::ended_unchecked) return turn("ended", text);
    if (halted.halt_reason == policy::HaltReason::interrupted) return turn("interrupted", halted.message);
    return turn("stopped", text, policy::resumable(halted.halt_reason) ? Tone::neutral : Tone::bad);
  }
  MaybeNote operator()(const records::PolicyAmended& amended) const {
    const base::Json members = members_of(amended);
    return Note{"amended", describe_amendment(Field(members))};
  }
  MaybeNote operator()(const records::Warning& warning) const { return Note{"warning", warning.message}; }
  MaybeNote operator()(const records::Flaky& flaky) const { return turn("flaky", first_few(flaky.tests)); }
  MaybeNote operator()(const records::Objection& objection) const {
    return objection.told ? MaybeNote(turn("not accepted", objection.why)) : std::nullopt;
  }
  MaybeNote operator()(const records::Judgement& judge) const {
    return answer("the judge " + judge.model_id, judge.approved, judge.reasons);
  }
  MaybeNote operator()(const records::GateOpened& gate) const { return Note{"asked", gate.question}; }
  MaybeNote operator()(const records::GatePassed& gate) const {
    return answer(gate.reviewer, gate.approved, gate.note);
  }
  MaybeNote operator()(const records::Escalated& page) const {
    return turn("escalated", "By " + page.channel);
  }
  MaybeNote operator()(const records::Acknowledged& ack) const {
    return Note{"acknowledged", "By " + ack.reviewer + (ack.note.empty() ? "" : ": " + ack.note)};
  }
  MaybeNote operator()(const records::Task& task) const {
    return Note{"task", task.id + " is done", Tone::good};
  }
  MaybeNote operator()(const records::Milestone& milestone) const {
    return Note{milestone.label, milestone.text};
  }
  MaybeNote operator()(const records::Merged& merged) const {
    if (!merged.commit.empty()) return Note{"merged", merged.stage, Tone::good};
    return turn("conflict", merged.stage + ": " + first_few(merged.conflicts), Tone::bad);
  }
  MaybeNote operator()(const records::Pushed& push) const {
    return turn("pushed", short_commit(push.commit) + " to " + push.branch);
  }
  MaybeNote operator()(const records::PullRequest& request) const {
    return turn("pull request", request.url.value_or("Its outcome is not known"));
  }
};

}  // namespace

std::optional<Note> note_on(const Event& event) {
  return std::visit(Narrator(), event.record);
}

Note note_on_resuming(const Event& event) {
  const auto& session = std::get<records::SessionStarted>(event.record);
  return turn("resumed", fmt::format("By {} on {} at {}{}", session.user, session.host, event.time,
                                     session.note.empty() ? "" : ", with the note: " + session.note));
}

std::string in_words(const records::Verdict& verdict) {
  std::string text = verdict.green ? "green" : "red";
  if (verdict.kind == records::CheckKind::clean_checkout) text += " on a clean checkout";
  if (verdict.kind == records::CheckKind::holdout) text += " on the held-out tests";
  if (verdict.kind == records::CheckKind::targeted) text += " on the targeted tests";
  if (verdict.failures) return text + ", " + counted(*verdict.failures, "failure");
  if (!verdict.tests) return verdict.green ? text : fmt::format("{}, exit {}", text, verdict.status);
  return fmt::format("{}, {} of {} failing", text, verdict.tests->failed,
                     counted(verdict.tests->ran, "test"));
}

bool meant_to_fail(const StepEntry& step) {
  const std::string& role = step.record.role;
  return role == "tripwire" || role == "mutant" || role == "old_code";
}

std::string in_words(const StepEntry& step, bool live) {
  if (!step.finished) return live ? "running" : "never finished";
  const records::Step& ran = step.record;
  base::Strings parts;
  if (step.verdict) parts.push_back(in_words(*step.verdict));
  if (!ran.explanation.empty()) {
    parts.push_back(ran.explanation);
  } else if (ran.reused) {
    parts.push_back("reused from run " + ran.reused->run_id);
  } else if (!step.verdict) {
    parts.push_back(fmt::format("exit {}", ran.status));
  }
  if (meant_to_fail(step)) parts.emplace_back("meant to fail");
  if (ran.files_changed) parts.push_back(counted(*ran.files_changed, "file") + " changed");
  if (ran.cost && ran.cost->usd > 0) parts.push_back(policy::format_usd(ran.cost->usd));
  return base::join(parts, ", ");
}

std::string Chapter::title() const {
  return iteration == 0 ? "Baseline" : fmt::format("Iteration {}", iteration);
}

std::string Chapter::work() const {
  std::optional<std::uint64_t> files;
  std::uint64_t actions = 0;
  base::Strings parts;
  for (const Moment& moment : moments) {
    if (!moment.step) continue;
    const records::Step& ran = moment.step->record;
    if (ran.files_changed) files = files.value_or(0) + *ran.files_changed;
    actions += moment.step->actions.size() + moment.step->actions_left_out + moment.step->actions_unrecorded;
    if (ran.role == "agent" && !ran.succeeded())
      parts = {ran.explanation.empty() ? fmt::format("the agent exited {}", ran.status)
                                       : "the agent " + ran.explanation};
  }
  if (actions > 0) parts.push_back(counted(actions, "action"));
  if (files) parts.push_back(counted(*files, "file") + " changed");
  return base::join(parts, ", ");
}

const records::Verdict* Chapter::verdict() const {
  const records::Verdict* last = nullptr;
  for (const Moment& moment : moments) {
    if (moment.step && moment.step->verdict) last = &*moment.step->verdict;
  }
  return last;
}

std::vector<const Note*> Chapter::turning_points() const {
  std::vector<const Note*> notes;
  for (const Moment& moment : moments) {
    if (moment.note.turning_point && std::ranges::count(notes, moment.note.label, &Note::label) == 0)
      notes.push_back(&moment.note);
  }
  return notes;
}

std::string Chapter::summary() const {
  base::Strings parts{work()};
  if (const records::Verdict* last = verdict()) parts.push_back(in_words(*last));
  for (const Note* note : turning_points()) parts.push_back(note->label);
  std::erase(parts, "");
  return parts.empty() ? "no verdict" : base::join(parts, "; ");
}

std::vector<Chapter> chapters_of(const Activity& activity) {
  std::vector<Chapter> chapters;
  for (std::span<const Moment> rest = activity.moments; !rest.empty();) {
    const int iteration = rest.front().iteration;
    const auto next =
        std::ranges::find_if(rest, [&](const Moment& moment) { return moment.iteration != iteration; });
    chapters.push_back({iteration, {rest.begin(), next}});
    rest = {next, rest.end()};
  }
  return chapters;
}

base::Strings outline_of(const Record& record, const Activity& activity) {
  constexpr std::size_t kOutlined = 24;
  Ends<std::string> ends(kOutlined);
  for (const Chapter& chapter : chapters_of(activity)) ends.add(chapter.title() + ": " + chapter.summary());
  base::Strings lines = ends.kept();
  if (ends.omitted() > 0 || activity.moments_left_out > 0)
    lines.insert(lines.begin() + (std::ssize(lines) / 2),
                 "The middle of the run is left out; see events.jsonl");
  if (const std::string doubt = doubt_about(record, "events.jsonl"); !doubt.empty())
    lines.push_back("This may not be all that happened: " + doubt);
  return lines;
}

}  // namespace bulkhead::runner::review
