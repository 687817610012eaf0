#include "runner/engine/turn_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "clone/disk.h"
#include "clone/live_tree.h"
#include "clone/removal.h"
#include "runner/engine/changes.h"
#include "runner/engine/effect_log.h"
#include "runner/record/codec.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

constexpr const char* kTurnFile = "turn.json";
constexpr const char* kLeftoversFile = "leftovers";
constexpr std::size_t kNotesLimit = 1 << 20;

base::Fd open_tree(const base::Path& folder) {
  return base::open_file(folder / "work", O_PATH | O_DIRECTORY);
}

std::vector<base::Path> workspace_folders(const RunDir& run) {
  std::error_code missing;
  return {std::filesystem::directory_iterator(run.scratch(), missing), {}};
}

bool is_open(const base::Path& folder) {
  std::error_code unreadable;
  return exists(folder / kTurnFile, unreadable);
}

// By the file system's own clock, which also dates what the agent wrote.
std::int64_t opened_at(const base::Path& folder) {
  struct stat info{};
  base::checked("look at a turn's marker", [&] { return ::stat((folder / kTurnFile).c_str(), &info); });
  return clone::nanoseconds(info.st_ctim);
}

OpenTurn turn_in(const base::Path& folder) {
  OpenTurn turn;
  const base::Json stored = base::parse_json(base::read_file(folder / kTurnFile)).value_or(nullptr);
  codec::read(Field(stored), turn);
  return turn;
}

clone::AbandonedStep step_of(const OpenTurn& turn, const base::Path& folder) {
  return {turn.commit, turn.parent, opened_at(folder),
          base::read_file_if_present(folder / kLeftoversFile).value_or("")};
}

void rescue_turn(Journal& journal, const base::Path& folder) {
  const RunDir& run = journal.run();
  const OpenTurn turn = turn_in(folder);
  // The marker is whole before the agent starts. With another number, the journal has the turn already, or
  // has lost the turns that it built on to a power cut.
  if (turn.commit.empty() || turn.effect != EffectLog(journal).next_number()) return;

  // On a full disk, this makes the first room.
  clone::remove_large_tree(folder / "home");
  const auto notes = turn.has_notes ? take_notes(folder) : std::nullopt;
  const auto repository = clone::Repository::open(run.repository());
  const clone::Snapshot snapshot = clone::record_abandoned_tree(
      *repository, folder / "work", step_of(turn, folder), snapshot_message(run, turn.iteration));
  if (snapshot.commit == turn.commit && !notes) return;
  Outputs outputs(run, &journal.mask());
  records::Step step{.iteration = turn.iteration,
                     .role = "agent",
                     .zone = policy::Zone::agent,
                     .ending = zones::Ending::cancelled,
                     .explanation = "was cut short, and its edits were recorded afterwards",
                     .notes = outputs.store(notes.value_or(""))};
  describe_snapshot(snapshot, *repository, {}, step);
  repository->sync();
  outputs.sync();
  journal.log(step);
  journal.sync();
}

}  // namespace

void put_notes(const base::Path& folder, std::string_view notes, std::optional<base::Owner> owner) {
  if (notes.empty()) return;
  const base::Fd top = open_tree(folder);
  base::remove_tree_at(top.get(), kNotesFile);
  const base::Fd file = base::open_beneath(top.get(), kNotesFile, O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (!file) base::throw_errno("write the agent's notes");
  base::write_all(file.get(), notes);
  if (owner)
    base::checked("chown the agent's notes", [&] { return ::fchown(file.get(), owner->uid, owner->gid); });
}

std::optional<std::string> take_notes(const base::Path& folder) {
  const base::Fd top = open_tree(folder);
  struct stat info{};
  const bool missing =
      ::fstatat(top.get(), kNotesFile.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
  if (missing) return std::nullopt;
  // The agent may have closed the folder to its owner.
  permissions(folder / "work", std::filesystem::perms::owner_all, std::filesystem::perm_options::add);
  auto notes = base::read_beneath(top.get(), kNotesFile, kNotesLimit);
  base::remove_tree_at(top.get(), kNotesFile);
  return notes;
}

void open_turn(const base::Path& folder, const OpenTurn& turn, std::string_view leftovers) {
  if (!leftovers.empty()) base::write_file(folder / kLeftoversFile, leftovers);
  base::write_file(folder / kTurnFile, base::to_text(codec::to_json(turn)));
}

void close_turn(const base::Path& folder) {
  remove(folder / kTurnFile);
  remove(folder / kLeftoversFile);
}

bool has_open_turn(const RunDir& run) {
  return std::ranges::any_of(workspace_folders(run), is_open);
}

std::unique_ptr<clone::LiveTree> look_at_open_turn(const RunDir& run) {
  for (const base::Path& folder : workspace_folders(run)) {
    try {
      const OpenTurn turn = is_open(folder) ? turn_in(folder) : OpenTurn();
      if (turn.commit.empty()) continue;
      auto tree = std::make_unique<clone::LiveTree>(run.repository(), folder / "work", step_of(turn, folder),
                                                    turn.has_notes ? kNotesFile : "");
      // Otherwise the turn ended meanwhile, and what was seen may be a check's doing.
      if (is_open(folder) && turn_in(folder).effect == turn.effect) return tree;
    } catch (const std::runtime_error&) {
      if (is_open(folder)) throw;
    }
  }
  return nullptr;
}

base::Strings rescue_turns(Journal& journal) {
  std::vector<base::Path> folders = workspace_folders(journal.run());
  // The others go first: if the disk is full, that makes room.
  std::ranges::stable_partition(folders, std::not_fn(is_open));
  base::Strings warnings;
  for (const base::Path& folder : folders) {
    try {
      if (is_open(folder)) rescue_turn(journal, folder);
      // So that a crash from here on does not record a tree that is half removed.
      if (is_open(folder)) close_turn(folder);
      clone::remove_large_tree(folder);
    } catch (const std::runtime_error& error) {
      if (!is_open(folder)) throw;
      warnings.push_back(
          fmt::format("a turn's edits could not be recorded ({}); `resume` tries again, or goes on without "
                      "them once {} is removed",
                      error.what(), folder.string()));
    }
  }
  return warnings;
}

}  // namespace bulkhead::runner
