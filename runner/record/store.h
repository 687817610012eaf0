#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/json_fwd.h"
#include "policy/settings.h"

namespace bulkhead::runner {

// This user's state folder, and the history cache and the runs within it. No call creates anything.
base::Path state_dir();
base::Path cache_dir();
base::Path runs_dir();

inline constexpr std::string_view kSummaryFile = "summary.json";

// The layout of one run's folder.
struct RunDir {
  base::Path path;

  std::string id() const { return path.filename(); }
  base::Path journal() const { return path / "events.jsonl"; }
  base::Path proxy_log() const { return path / "proxy.jsonl"; }
  base::Path receipt() const { return path / "receipt.json"; }
  base::Path settings() const { return path / "settings.json"; }
  // A cache of the run's state: see status.h.
  base::Path summary() const { return path / kSummaryFile; }
  // A later digest, up to some record, until the run halts. It may be missing or half written.
  base::Path bookmark() const { return path / "bookmark.json"; }
  base::Path spend_ledger() const { return path / "spend.jsonl"; }
  // Where it exists, the run spends from one budget with others.
  base::Path shared_spend() const;
  base::Path console() const { return path / "console.log"; }
  base::Path outputs() const { return path / "outputs"; }
  base::Path setup_memory() const { return path / "setup.json"; }
  base::Path holdout() const { return path / "holdout"; }
  base::Path repository() const { return path / "git"; }
  // Work trees and homes, which last only while the run is being driven.
  base::Path scratch() const { return path / "scratch"; }
  base::Path promoted() const { return path / "promoted"; }

  bool recorded() const;
};

// The sole right to write a run. The kernel takes it back however its holder ends.
class RunLock {
 public:
  // Throws policy::Halt when another process has it.
  explicit RunLock(const RunDir& run);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

  static std::optional<pid_t> holder(const RunDir& run);

 private:
  base::Path run_;
  base::Fd file_;
};

// Where the run with this id is or would be; a new id for an empty one. Throws policy::UsageError for an
// id that is not a plain name.
RunDir run_dir_for(const std::string& id);
// Every folder of the store, recorded or not.
std::vector<RunDir> all_run_dirs();

// A small JSON file with a format version. Reading one from a later release throws.
void store_json(const base::Path& path, const base::Json& object);
base::Json load_json(const base::Path& path);
std::optional<base::Json> load_json_if_present(const base::Path& path);

// The latest of the repository around the working folder, stages aside. Throws policy::UsageError.
RunDir latest_run();
// The run with that id or, for an empty one, the latest of the repository around the working folder. A race
// stands for its best attempt. Throws policy::UsageError.
RunDir choose_run(const std::string& id);

policy::RunSettings stored_settings(const RunDir& run);

}  // namespace bulkhead::runner
