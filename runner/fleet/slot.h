#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "runner/record/store.h"

namespace bulkhead::runner::fleet {

// One member's share of the volume.
//
//   results/FLEET/ID/      what `audit` reads
//   results/FLEET/ID.json  the repository, and how its last pod ended
//   runs/FLEET/ID/         the run itself, with its spend, for as long as it can be resumed
//   staging/FLEET/ID/      the lock, and results that are not whole yet
class Slot {
 public:
  // Nothing while another pod has it. Kubernetes may, rarely, run an index twice at once.
  static std::optional<Slot> take(const base::Path& volume, const std::string& fleet, const std::string& id);

  base::Path runs() const { return volume_ / "runs" / fleet_; }
  base::Path results() const { return volume_ / "results" / fleet_ / id_; }

  // Empty before the first pod.
  base::Json status() const;
  void write_status(const base::Json& status) const;

  // Shows `audit` a run that has not ended, which stays so if its pod dies and no other follows.
  void publish_start(const RunDir& run) const;
  // Exports a halted run, durably, in place of what was there.
  // `write` makes the folder that it is given.
  void publish_halt(const std::function<void(const base::Path&)>& write) const;

 private:
  Slot(base::Path volume, std::string fleet, std::string id);

  base::Path status_file() const { return results().native() + ".json"; }
  base::Path staging() const { return volume_ / "staging" / fleet_ / id_; }
  // A path in staging where nothing is.
  base::Path vacant(const char* name) const;
  void publish(const base::Path& draft) const;

  base::Path volume_;
  std::string fleet_;
  std::string id_;
  base::Fd lock_;
};

}  // namespace bulkhead::runner::fleet
