#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/files.h"
#include "credentials/ledger.h"

namespace bulkhead::credentials {

// Beside a ledger, this is the file through which its run shares a budget, or a link to that.
inline constexpr std::string_view kSharedSpendName = "shared-spend";

// The balances of the runs that spend from one budget, a row for each. A run writes only its own row, which
// follows its ledger.
class SharedSpend {
 public:
  // Opens the file beside `ledger`, so the process may be confined afterwards, and posts `balance`.
  SharedSpend(const base::Path& ledger, const Balance& balance);

  static bool is_beside(const base::Path& ledger);

  // The other runs' figures, which none of them can change while this lasts.
  class Tally {
   public:
    // Throws if the file is damaged.
    explicit Tally(const SharedSpend& spend);
    Tally(const Tally&) = delete;
    Tally& operator=(const Tally&) = delete;
    ~Tally();

    // With all that a run had reserved when it died, as its own ledger will have it.
    const Spend& settled() const { return settled_; }
    const Spend& set_aside() const { return set_aside_; }
    bool calls_in_flight() const { return calls_in_flight_; }

    // Writes this run's row. With a reservation that is about to be made, it is on disk when this returns.
    void post(const Balance& balance, const Spend& about_to_reserve = {}) const;

   private:
    void read();

    const SharedSpend& spend_;
    off_t own_row_ = 0;
    Spend settled_;
    Spend set_aside_;
    bool calls_in_flight_ = false;
  };

 private:
  base::Path name_;
  std::string run_;
  base::Fd file_;
};

}  // namespace bulkhead::credentials
