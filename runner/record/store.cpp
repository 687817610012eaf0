#include "runner/record/store.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "clone/repository.h"
#include "credentials/shared_spend.h"
#include "policy/halt.h"
#include "runner/record/race.h"
#include "runner/record/run_index.h"

namespace bulkhead::runner {
namespace {

constexpr int kStoredJsonVersion = 1;

std::string new_run_id() {
  std::string time = base::timestamp().substr(0, 19);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  return time.substr(0, 8) + "-" + time.substr(9) + "-" + base::to_hex(base::random_bytes(3));
}

bool is_plain_id(const std::string& id) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  return id.size() <= 64 && std::isalnum(static_cast<unsigned char>(id[0])) != 0 &&
         std::ranges::all_of(id, plain);
}

// A POSIX lock names its holder, which no other kind does, but is lost when that process closes any
// descriptor of the file. So the files of these runs are never opened a second time.
std::set<base::Path> locked_here;

struct flock whole_file() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

base::Json parse_stored(const base::Path& path, std::string_view text) {
  auto object = base::parse_json(text);
  if (!object || !object->is_object()) throw std::runtime_error(path.string() + " is damaged");
  if ((*object)["v"] != kStoredJsonVersion) {
    throw std::runtime_error(path.string() + " is from a later release; upgrade bulkhead to read it");
  }
  object->erase("v");
  return std::move(*object);
}

// The latest run of a repository that was moved to `top`, or of one of its worktrees that was removed.
std::optional<RunDir> latest_run_from_elsewhere(const base::Path& top) {
  const auto runs = list_runs();
  std::set<std::string> asked;
  for (auto listed = runs.rbegin(); listed != runs.rend(); ++listed) {
    if (listed->source.empty() || asked.contains(listed->source) ||
        status_of(run_dir_for(listed->id)).is_stage())
      continue;
    if (!asked.insert(listed->source).second || clone::is_top(listed->source)) continue;
    RunDir run = run_dir_for(listed->id);
    try {
      if (clone::Repository::open(run.repository())->shares_history_with(top)) return run;
    } catch (const policy::Halt&) {
      continue;  // without its commits, nothing shows where a run belongs
    }
  }
  return std::nullopt;
}

}  // namespace

base::Path state_dir() {
  const auto chosen = []() -> base::Path {
    if (const auto dir = base::env("BULKHEAD_STATE_DIR")) return *dir;
    if (const auto dir = base::env("XDG_STATE_HOME")) return base::Path(*dir) / "bulkhead";
    if (const auto home = base::env("HOME")) return base::Path(*home) / ".local/state/bulkhead";
    throw policy::UsageError("there is nowhere to keep runs; set HOME or BULKHEAD_STATE_DIR");
  };
  return weakly_canonical(absolute(chosen()));
}

base::Path cache_dir() {
  return state_dir() / "cache";
}

base::Path runs_dir() {
  return state_dir() / "runs";
}

base::Path RunDir::shared_spend() const {
  return path / credentials::kSharedSpendName;
}

bool RunDir::recorded() const {
  std::error_code missing;
  return exists(summary()) || (file_size(journal(), missing) > 0 && !missing);
}

RunLock::RunLock(const RunDir& run) : run_(run.path) {
  if (locked_here.contains(run_)) throw std::logic_error("run " + run.id() + " is locked twice");
  file_ = base::open_file(run_ / "lock", O_RDWR | O_CREAT);
  auto lock = whole_file();
  if (::fcntl(file_.get(), F_SETLK, &lock) == 0) {
    locked_here.insert(run_);
    return;
  }
  if (errno != EAGAIN && errno != EACCES) base::throw_errno("lock " + run.path.string());
  throw policy::Halt(policy::HaltReason::workspace_invalid,
                     "run " + run.id() + " is in progress; wait for it, or `bulkhead stop " + run.id() + "`");
}

RunLock::~RunLock() {
  locked_here.erase(run_);
}

std::optional<pid_t> RunLock::holder(const RunDir& run) {
  if (locked_here.contains(run.path)) return ::getpid();
  const base::Fd file(::open((run.path / "lock").c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  auto lock = whole_file();
  if (!file || ::fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_pid;
}

RunDir run_dir_for(const std::string& id) {
  if (!id.empty() && !is_plain_id(id)) {
    throw policy::UsageError("`" + id +
                             "` can't be a run id: use up to 64 letters, digits, dots, dashes and " +
                             "underscores, starting with a letter or digit");
  }
  return {runs_dir() / (id.empty() ? new_run_id() : id)};
}

std::vector<RunDir> all_run_dirs() {
  std::vector<RunDir> runs;
  if (!exists(runs_dir())) return runs;
  for (const auto& entry : std::filesystem::directory_iterator(runs_dir())) {
    if (entry.is_directory()) runs.push_back({entry.path()});
  }
  return runs;
}

void store_json(const base::Path& path, const base::Json& object) {
  base::Json stored{{"v", kStoredJsonVersion}};
  stored.update(object);
  base::write_file_atomically(path, base::to_text(stored, 2) + "\n");
}

base::Json load_json(const base::Path& path) {
  return parse_stored(path, base::read_file(path));
}

std::optional<base::Json> load_json_if_present(const base::Path& path) {
  const auto text = base::read_file_if_present(path);
  return text ? std::optional(parse_stored(path, *text)) : std::nullopt;
}

RunDir latest_run() {
  const base::Path top = clone::find_top(std::filesystem::current_path());
  const auto runs = list_runs(top);
  for (auto listed = runs.rbegin(); listed != runs.rend(); ++listed) {
    if (RunDir run = run_dir_for(listed->id); !status_of(run).is_stage()) return run;
  }
  if (auto run = latest_run_from_elsewhere(top)) return std::move(*run);
  throw policy::UsageError("there are no runs here; name one from `bulkhead list --all`");
}

RunDir choose_run(const std::string& id) {
  const std::string meant = id.empty() ? latest_id() : id;
  if (const auto race = choose_race(meant)) return race->ranked().front().status.run;
  RunDir run = run_dir_for(meant);
  if (!run.recorded())
    throw policy::UsageError("there is no run " + id + "; `bulkhead list --all` shows them");
  return run;
}

policy::RunSettings stored_settings(const RunDir& run) {
  return policy::settings_from_json(load_json(run.settings()));
}

}  // namespace bulkhead::runner
