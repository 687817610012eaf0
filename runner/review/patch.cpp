#include "runner/review/patch.h"

#include <fcntl.h>

#include <algorithm>

#include "base/visible.h"
#include "clone/content.h"
#include "clone/live_tree.h"
#include "clone/repository.h"
#include "policy/halt.h"
#include "runner/engine/turn_folder.h"
#include "runner/record/store.h"
#include "runner/scan/git_path.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kListedFiles = 1000;
constexpr std::size_t kBytesOfAFile = 256 << 10;
constexpr std::size_t kBytesOfABinaryFile = 4 << 10;
constexpr std::size_t kMarkedBytes = 1 << 20;
constexpr std::size_t kLeastOfAMarkedFile = 8 << 10;
// What a line costs besides its text, so that many empty ones are bounded too.
constexpr std::size_t kLineCost = 24;

// From "a/NAME b/NAME", in which both are quoted or neither. A rename has two names, and states them later.
std::string path_in(std::string_view names) {
  return unquoted_path(names.substr(std::min(names.size(), (names.size() / 2) + 1))).erase(0, 2);
}

std::optional<std::string_view> after(std::string_view line, std::string_view prefix) {
  return line.starts_with(prefix) ? std::optional(line.substr(prefix.size())) : std::nullopt;
}

std::string kind_of_file(std::string_view mode) {
  if (mode == "100755") return "executable";
  if (mode == "120000") return "link";
  return mode == "160000" ? "submodule" : "file";
}

bool has_hidden_bytes(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  bool found = false;
  base::split_visibly(line.substr(0, kBytesOfAFile),
                      [&](std::string_view /*piece*/, bool stand_in) { found = found || stand_in; });
  return found;
}

clone::LineTaker feeding(PatchReader& reader) {
  return [&reader](std::string_view line) {
    reader.take(line);
    return true;
  };
}

bool read_from_store(const Record& record, const std::function<void(const RunDir&)>& read) {
  // A git directory from elsewhere has a config of its own, so only the store's are opened.
  const RunDir run{record.folder.path};
  if (record.standing == Standing::failed || record.folder.run_id.empty() || !exists(run.repository()))
    return false;
  try {
    read(run);
    return true;
  } catch (const policy::Halt&) {
    // `gc` or a power cut took the commit.
    return false;
  }
}

// Null unless a turn is under way and its tree can be read just now.
std::unique_ptr<clone::LiveTree> edits_under_way(const Record& record, const RunDir& run) {
  try {
    return record.standing == Standing::in_progress ? look_at_open_turn(run) : nullptr;
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

}  // namespace

bool PatchedFile::shown_whole() const {
  return !unreadable && lines_left_out == 0 && (lines.empty() || lines.back().bytes_left_out == 0);
}

PatchReader::PatchReader(Marks marks, std::size_t room, std::size_t least)
    : marks_(std::move(marks)), room_(room), least_(least), marked_room_(std::min(room, kMarkedBytes)) {}

void PatchReader::take(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  // A line of content starts with a sign or a space, so it can't pass for a heading.
  if (const auto names = after(line, "diff --git ")) return begin_file(*names);
  if (!file_ || file_->unreadable) return;
  in_hunks_ = in_hunks_ || line.starts_with("@@");
  if (in_hunks_) {
    take_hunk_line(line);
  } else {
    take_heading(line);
  }
}

void PatchReader::begin_file(std::string_view names) {
  end_file();
  file_ = PatchedFile{.path = path_in(names)};
  file_bytes_ = 0;
  in_hunks_ = false;
}

void PatchReader::take_heading(std::string_view line) {
  if (const auto path = after(line, "rename from ")) file_->old_path = unquoted_path(*path);
  if (const auto path = after(line, "rename to ")) file_->path = unquoted_path(*path);
  if (const auto mode = after(line, "new file mode ")) file_->facts = {"new " + kind_of_file(*mode)};
  if (line.starts_with("deleted file mode ")) file_->facts = {"deleted"};
  if (const auto mode = after(line, "new mode "))
    file_->facts = {*mode == "100755" ? "now executable" : "no longer executable"};
  if (line.starts_with("index ") && line.ends_with(" 120000")) file_->facts = {"link"};
  file_->unreadable =
      line == "GIT binary patch" || line.starts_with("Binary files ") || line.starts_with("Files ");
}

void PatchReader::take_hunk_line(std::string_view line) {
  using Kind = PatchLine::Kind;
  file_->binary = file_->binary || line.find('\0') != std::string_view::npos;
  if (line.starts_with('+')) {
    ++file_->added;
    file_->hidden_bytes = file_->hidden_bytes || has_hidden_bytes(line);
    keep(Kind::added, line);
  } else if (line.starts_with('-')) {
    ++file_->removed;
    keep(Kind::removed, line);
  } else if (line.starts_with("@@")) {
    const std::string_view range = line.substr(line.find('+') + 1);
    next_number_ = base::parse_number<std::uint64_t>(range.substr(0, range.find_first_of(", "))).value_or(0);
    keep(Kind::heading, line);
  } else {
    keep(line.starts_with('\\') ? Kind::heading : Kind::context, line);
  }
}

void PatchReader::keep(PatchLine::Kind kind, std::string_view line) {
  const bool numbered = kind == PatchLine::Kind::added || kind == PatchLine::Kind::context;
  const std::uint64_t number = numbered ? next_number_++ : 0;
  const bool marked = marks_.contains(file_->path);
  const bool listed = marked || patch_.files.size() < kListedFiles;
  std::size_t& room = marked ? marked_room_ : room_;
  const std::size_t most = file_->binary && !marked ? kBytesOfABinaryFile : kBytesOfAFile;
  const std::size_t least = marked ? kLeastOfAMarkedFile : least_;
  const std::size_t limit = std::min(most, std::max(least, file_bytes_ + room));
  if (!listed || !file_->shown_whole() || file_bytes_ + kLineCost >= limit) {
    ++file_->lines_left_out;
    return;
  }
  const std::string_view text = base::whole_characters(line, limit - file_bytes_);
  file_->lines.push_back({kind, number, std::string(text), line.size() - text.size()});
  file_bytes_ += text.size() + kLineCost;
  room -= std::min(room, text.size() + kLineCost);
}

void PatchReader::end_file() {
  if (!file_) return;
  patch_.added += file_->added;
  patch_.removed += file_->removed;
  for (const std::string& path : {file_->old_path, file_->path}) {
    if (const auto mark = marks_.find(path); mark != marks_.end()) file_->mark = mark->second;
  }
  if (file_->mark.empty() && patch_.files.size() >= kListedFiles) {
    ++patch_.files_left_out;
  } else {
    patch_.files.push_back(std::move(*file_));
  }
  file_.reset();
}

Patch PatchReader::finish() && {
  end_file();
  std::ranges::stable_partition(patch_.files, [](const PatchedFile& file) { return !file.mark.empty(); });
  return std::move(patch_);
}

void PatchReader::note_open_turn(const base::Strings& unread) {
  patch_.has_open_turn = true;
  patch_.unread = unread;
}

bool read_result(const Record& record, PatchReader& reader) {
  if (record.verified() && record.has_patch)
    return clone::for_each_line(base::open_file(record.folder.path / kPatchFile, O_RDONLY).get(),
                                feeding(reader));
  const std::string baseline = record.facts()["base_commit"].text();
  return !baseline.empty() && read_from_store(record, [&](const RunDir& run) {
    if (const auto live = edits_under_way(record, run)) {
      reader.note_open_turn(live->left_out());
      live->repository().diff(baseline, live->commit(), clone::DiffForm::readable, feeding(reader));
    } else {
      clone::Repository::open(run.repository())
          ->diff(baseline, record.facts()["commit"].text(), clone::DiffForm::readable, feeding(reader));
    }
  });
}

bool read_commit(const Record& record, const std::string& commit, PatchReader& reader) {
  return read_from_store(record, [&](const RunDir& run) {
    clone::Repository::open(run.repository())->diff("", commit, clone::DiffForm::readable, feeding(reader));
  });
}

}  // namespace bulkhead::runner::review
