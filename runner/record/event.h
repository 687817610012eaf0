#pragma once

#include <functional>

#include "runner/record/records.h"

namespace bulkhead::runner {

// One line of the journal.
struct Event {
  records::Record record;
  std::string time;
  // From 1, for a result that a driver's control flow depends on; otherwise 0.
  std::uint64_t effect = 0;
  // All that this record and those before it name was on the disk when it was written.
  bool synced = false;

  // Null for a record of another type.
  template <typename Record>
  const Record* as() const {
    return std::get_if<Record>(&record);
  }
  std::string_view type() const;
};

using EventVisitor = std::function<void(const Event&)>;

base::Json encode(const Event& event);
// Takes anyone's JSON: a member that is missing, or of another type, keeps its default.
Event decode(const base::Json& line);
// A record without its time, type and number.
base::Json members_of(const records::Record& record);

// A record lists only so many paths; the commits have them all.
base::Strings first_paths(const base::Strings& paths);

}  // namespace bulkhead::runner
