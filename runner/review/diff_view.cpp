#include "runner/review/diff_view.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/visible.h"
#include "policy/units.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kResultBytes = 1 << 20;
constexpr std::size_t kLeastOfAFile = 1 << 10;
constexpr std::size_t kOpenLines = 400;
constexpr std::size_t kLongLine = 400;

Html line_row(const PatchLine& line) {
  constexpr std::array<std::string_view, 4> kClasses{"same", "add", "del", "meta"};
  Html text = with_marks(line.text);
  if (line.bytes_left_out > 0)
    text += badge("warning", policy::format_size(line.bytes_left_out) + " more not shown");
  // A long line scrolls in a box of its own, which says so, since what matters may be at its far end.
  if (line.text.size() > kLongLine) {
    text = Html(R"(<small>A line of {}</small><span class="long" tabindex="0">{}</span>)",
                policy::format_size(line.text.size() + line.bytes_left_out), text);
  }
  return Html(R"(<div class="{}" data-n="{}"><code>{}</code></div>)",
              kClasses.at(static_cast<std::size_t>(line.kind)),
              line.number == 0 ? "" : std::to_string(line.number), text);
}

Html file_heading(const PatchedFile& file) {
  Html heading("<code>{}{}</code>", file.old_path.empty() ? Html() : Html("{} → ", with_marks(file.old_path)),
               with_marks(file.path));
  if (!file.mark.empty()) heading += badge("warning", file.mark);
  if (!file.old_path.empty()) heading += badge("note", "renamed");
  for (const std::string& fact : file.facts) heading += badge("note", fact);
  if (file.binary) {
    heading += badge("note", "binary");
  } else if (file.hidden_bytes) {
    heading += badge("warning", "hidden characters");
  }
  if (!file.shown_whole()) heading += badge("warning", file.lines.empty() ? "not shown" : "shown in part");
  return heading +=
         Html(R"(<span class="counts"><ins>+{}</ins> <del>−{}</del></span>)", file.added, file.removed);
}

Html file_body(const PatchedFile& file) {
  if (file.unreadable)
    return remark(
        "Its content is binary or very large, and is not shown here. It may still be code that runs.");
  if (file.lines.empty() && file.lines_left_out == 0) return remark("No line changed.");
  Html rows;
  for (const PatchLine& line : file.lines) rows += line_row(line);
  return Html(R"(<div class="patch">{}</div>{})", rows,
              left_out(file.lines_left_out, "line", "the whole patch"));
}

// A path has two entries when a file became a link or the like, and an id must be unique.
bool repeats_path(const Patch& patch, const PatchedFile& file) {
  return &file != patch.files.data() && (&file - 1)->path == file.path;
}

Html file_index(const Patch& patch) {
  Html items;
  for (const PatchedFile& file : patch.files)
    items +=
        Html(R"(<li><a href="#{}">{}</a></li>)", file_anchor(kResultScope, file.path), file_heading(file));
  return Html(R"(<div class="index"><ul aria-label="Changed files">{}</ul></div>)", items);
}

}  // namespace

Marks marks_of(const Record& record, const Activity& activity) {
  Marks marks;
  const Field facts = record.facts();
  for (const std::string& path : facts["changes"]["build_and_test_files"].texts())
    marks[path] = "steers the check";
  for (const Field item : facts["review"].items())
    marks[item["path"].text()] = facts["approved_by"].present() ? "reviewed" : "needs review";
  for (const std::string& path : activity.blocked) marks[path] = "stopped the run";
  marks.erase("");
  return marks;
}

std::string file_anchor(std::string_view scope, const std::string& path) {
  return fmt::format("{}-{}", scope, base::sha256_hex(path).substr(0, 16));
}

Html file_entries(const Patch& patch, std::string_view scope, std::size_t open_lines) {
  Html entries;
  for (const PatchedFile& file : patch.files) {
    const bool open = !file.mark.empty() || (file.lines.size() < open_lines && !file.binary);
    if (open) open_lines -= std::min(open_lines, file.lines.size());
    entries += Html(R"(<details class="file" id="{}{}"{}><summary>{}</summary>{}</details>)",
                    file_anchor(scope, file.path), repeats_path(patch, file) ? "-2" : "", open ? " open" : "",
                    file_heading(file), file_body(file));
  }
  return entries += left_out(patch.files_left_out, "file", "the whole patch");
}

Html diff_section(const Record& record, const Activity& activity) {
  PatchReader reader(marks_of(record, activity), kResultBytes, kLeastOfAFile);
  if (!read_result(record, reader)) {
    return remark(
        record.standing == Standing::failed
            ? "No diff is shown, because the record does not verify."
            : "No diff is shown, because this folder has neither the run's commits nor a signed patch.");
  }
  const Patch patch = std::move(reader).finish();
  Html section;
  if (patch.has_open_turn) {
    section += remark("This includes the edits so far of the turn under way, which are not recorded yet.");
  } else if (record.standing == Standing::in_progress) {
    section += remark("This is as of the last finished step.");
  }
  if (!patch.unread.empty())
    section += remark("Too large or unreadable just now: " + first_few(patch.unread));
  if (patch.files.empty()) return section += remark("Nothing differs from the baseline.");
  // The receipt counts both names of a renamed file.
  const auto renamed =
      std::ranges::count_if(patch.files, [](const PatchedFile& file) { return !file.old_path.empty(); });
  return section += Html(R"(<p>{}{} <span class="counts"><ins>+{}</ins> <del>−{}</del></span></p>{}{})",
                         counted(patch.files.size() + patch.files_left_out, "file"),
                         renamed == 0 ? "" : fmt::format(", {} of them renamed", renamed), patch.added,
                         patch.removed, patch.files.size() > 1 ? file_index(patch) : Html(),
                         file_entries(patch, kResultScope, kOpenLines));
}

}  // namespace bulkhead::runner::review
