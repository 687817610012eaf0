#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/chained_log.h"
#include "base/json.h"

namespace bulkhead::runner {

using EventVisitor = std::function<void(const base::Json& event)>;

// Shows each intact record to `visit`. Safe while the run is writing.
void read_journal(const base::Path& path, const EventVisitor& visit);

// A run's record of events. Some are effects: numbered results that a driver's control flow depends on.
// A resumed driver starts from the top and is given those results again, in order, until they run out.
class Journal {
 public:
  // `observer` sees each new record.
  explicit Journal(const base::Path& path, EventVisitor observer = {});

  // Both return the record as it was written.
  base::Json record(std::string_view type, const base::Json& members);
  base::Json record_effect(std::string_view type, const base::Json& members);

  // The next effect, if an earlier session finished it. Throws if it is of another type.
  std::optional<base::Json> replay(std::string_view type);
  // That effect's type; empty if there is none.
  std::string upcoming() const;
  // Whether the latest effect was an earlier session's.
  bool replayed() const { return replayed_; }
  // Whether earlier sessions finished any effect, and whether all of theirs have been given.
  bool resumed() const { return resumed_; }
  bool caught_up() const { return unreplayed_.empty(); }

  std::uint64_t next_effect() const { return effects_ + 1; }
  // The "gate_answered" record that a person has left for that effect, or null.
  const base::Json* answer_to_next_effect() const;

  void sync() { log_.sync(); }

 private:
  std::deque<std::string> unreplayed_;
  base::Json answer_;
  std::uint64_t effects_ = 0;
  bool replayed_ = false;
  bool resumed_ = false;
  EventVisitor observer_;
  base::ChainedLog log_;
};

}  // namespace bulkhead::runner
