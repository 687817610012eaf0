#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/chained_log.h"
#include "credentials/spend.h"

namespace bulkhead::credentials {

// What has been charged, and what is set aside for requests in flight.
struct Balance {
  Spend settled;
  // What calls that ended without their usage may have cost beyond their charge. It counts against the caps.
  Spend held;
  std::map<std::uint64_t, Spend> reservations;
  std::uint64_t last_id = 0;

  Spend reserved() const;
  // Applies one line of a ledger.
  void replay(std::string_view line);
  // Charges each open reservation in full: its request may have been served before a crash.
  void forfeit_reservations();
};

// A run's spend, across crashes and resumes.
class Ledger {
 public:
  // Continues the file if it exists. With an empty path nothing is stored.
  explicit Ledger(const base::Path& path);

  // The reservation is on disk when this returns its id.
  std::uint64_t reserve(const Spend& most);
  // Throws, leaving the reservation open, when the record can't be written.
  void settle(std::uint64_t id, const Spend& charge, const Spend& held);

  const Balance& balance() const { return balance_; }

 private:
  void record(const char* event, std::uint64_t id, const Spend& spend, const Spend& held = {});

  Balance balance_;
  std::optional<base::ChainedLog> log_;
};

}  // namespace bulkhead::credentials
