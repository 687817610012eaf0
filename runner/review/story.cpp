#include "runner/review/story.h"

#include <algorithm>

#include "runner/review/charts.h"
#include "runner/review/diff_view.h"
#include "runner/review/narration.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kBytesOfAllDiffs = 2 << 20;
constexpr std::size_t kLeastOfADiff = 8 << 10;
constexpr std::size_t kFilesOfAllDiffs = 5000;
constexpr std::size_t kOpenLinesOfAStep = 60;
// A record's lists end here. See first_paths().
constexpr std::size_t kRecordedPaths = 100;

Html part(std::string_view title, const Html& content) {
  return Html("<h4>{}</h4>{}", title, content);
}

Html text_part(std::string_view title, std::string_view text) {
  return text.empty() ? Html() : part(title, Html("<pre>{}</pre>", with_marks(text)));
}

// `total` is 0 where the record does not have it.
Html list_part(std::string_view title, const base::Strings& items, std::uint64_t total = 0) {
  base::Strings lines;
  for (const std::string& item : items) lines.push_back(one_line(item));
  Html list = text_part(title, base::join(lines, "\n"));
  if (total > items.size())
    return list += remark(fmt::format("These are the first {} of {}.", items.size(), total));
  if (total == 0 && items.size() >= kRecordedPaths) list += remark("The record lists no more than these.");
  return list;
}

Html actions_part(const StepEntry& step) {
  if (step.actions.empty()) return {};
  Html rows;
  for (const ActionEntry& action : step.actions) {
    if (step.actions_left_out > 0 && &action == &step.actions[step.actions.size() / 2])
      rows += Html("<li>{}</li>", left_out(step.actions_left_out, "action", "events.jsonl"));
    rows += Html(R"(<li><b>{}</b><code>{}</code><span class="{}">{}</span></li>)", action.label,
                 with_marks(action.text), action.failed ? "failed" : "", action.outcome);
  }
  Html list = part("Actions", Html(R"(<ol class="actions">{}</ol>)", rows));
  if (step.actions_unrecorded > 0)
    list += remark(counted(step.actions_unrecorded, "more action") + " did not fit in the record.");
  return list;
}

Html note_row(const Note& note) {
  const bool plain = note.tone == Tone::neutral && !note.turning_point;
  return Html(R"(<p class="moment">{}<span>{}</span></p>)",
              badge(plain ? "note" : tone_class(note.tone), note.label), note.text);
}

class Story {
 public:
  Story(const Record& record, const Activity& activity)
      : record_(record), activity_(activity), marks_(marks_of(record, activity)) {
    diffs_to_come_ = std::ranges::count_if(activity.moments, [](const Moment& moment) {
      return moment.step && moment.step->record.files_changed.value_or(0) > 0;
    });
  }

  Html chapter(const Chapter& chapter, bool open) {
    Html rows;
    for (const Moment& moment : chapter.moments) {
      const auto at = static_cast<std::size_t>(&moment - activity_.moments.data());
      if (at == activity_.moments.size() / 2)
        rows += left_out(activity_.moments_left_out, "event", "events.jsonl");
      rows += moment.step ? step_entry(*moment.step) : note_row(moment.note);
    }
    Html badges;
    for (const Note* note : chapter.turning_points()) badges += badge(tone_class(note->tone), note->label);
    if (const records::Verdict* verdict = chapter.verdict())
      badges += badge(verdict->green ? "good" : "bad", in_words(*verdict));
    // An iteration that was lost is taken again under the same number.
    const int times = ++times_seen_[chapter.iteration];
    return Html(
        R"(<details class="chapter" id="iteration-{}{}"{}><summary><b>{}</b><span class="work">{}</span><span class="badges">{}</span></summary>{}</details>)",
        chapter.iteration, times == 1 ? "" : fmt::format("-{}", times), open ? " open" : "", chapter.title(),
        chapter.work(), badges, rows);
  }

 private:
  Html changes_part(const StepEntry& step) {
    const records::Step& ran = step.record;
    const std::uint64_t count = ran.files_changed.value_or(0);
    if (count == 0) return {};
    const std::size_t share = std::max(room_ / diffs_to_come_--, kLeastOfADiff);
    PatchReader reader(marks_, share, 0);
    if (files_ >= kFilesOfAllDiffs || !read_commit(record_, ran.commit, reader))
      return list_part("Changed (this step's diff is not shown)", ran.changed.value_or(base::Strings()),
                       count);
    room_ -= std::min(room_, share - reader.room());
    const Patch patch = std::move(reader).finish();
    files_ += patch.files.size();
    return part("Changes", file_entries(patch, fmt::format("step-{}", step.number), kOpenLinesOfAStep));
  }

  Html streams_part(const StepEntry& step, bool open) const {
    const records::Step& ran = step.record;
    Html body = text_part("Command", ran.command);
    for (const auto& [text, title] :
         {std::pair{&ran.stdin_, "Input"}, {&ran.stdout_, "Output"}, {&ran.stderr_, "Standard error"}}) {
      if (*text) body += text_part(title, read_excerpt(record_, **text));
    }
    if (open || !step.finished) return body;
    return Html(
        R"(<details id="step-{}-streams"><summary>Its command, input and output</summary>{}</details>)",
        step.number, body);
  }

  Html step_entry(const StepEntry& step) {
    const records::Step& ran = step.record;
    Html body = text_part("Trouble", ran.trouble);
    body += actions_part(step);
    body += text_part("Its reply", ran.reply);
    body += list_part("Changed, though blocked", ran.blocked);
    body += list_part("Not recorded", ran.skipped);
    body += changes_part(step);
    const bool tells_more = !body.markup().empty();
    body += list_part("Undone afterwards", ran.undone);
    body += streams_part(step, !tells_more);
    const bool live = record_.standing == Standing::in_progress && &step == last_step();
    return Html(
        R"(<details class="step" id="step-{}"{}><summary><i class="{}"></i><b>{}</b><code>{}</code><span class="result">{}</span><span class="n">{}</span></summary>{}</details>)",
        step.number, tells_more ? " open" : "", step_colour(step), ran.role, one_line(ran.command, 200),
        in_words(step, live), step.finished ? shown_duration(ran.duration_ms) : "", body);
  }

  const StepEntry* last_step() const {
    const auto& last = activity_.moments.back().step;
    return last ? &*last : nullptr;
  }

  const Record& record_;
  const Activity& activity_;
  Marks marks_;
  std::size_t room_ = kBytesOfAllDiffs;
  std::size_t diffs_to_come_ = 0;
  std::size_t files_ = 0;
  std::map<int, int> times_seen_;
};

}  // namespace

std::string_view tone_class(Tone tone) {
  if (tone == Tone::neutral) return "warning";
  return tone == Tone::good ? "good" : "bad";
}

Html story_section(const Record& record, const Activity& activity) {
  const std::string doubt = doubt_about(record, "events.jsonl");
  Html story =
      doubt.empty() ? Html() : Html(R"(<p class="caveat">This may not be all that happened: {}.</p>)", doubt);
  const std::vector<Chapter> chapters = chapters_of(activity);
  if (chapters.empty() && doubt.empty()) return remark("No step has run.");
  Story teller(record, activity);
  for (const Chapter& chapter : chapters) story += teller.chapter(chapter, &chapter == &chapters.back());
  return story += left_out(activity.moments_left_out, "event", "events.jsonl");
}

}  // namespace bulkhead::runner::review
