#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "clone/work_tree.h"
#include "runner/engine/setup/inputs.h"
#include "runner/engine/setup/product.h"
#include "runner/record/records.h"

namespace bulkhead::runner {

// The name of the work tree within a workspace's folder.
inline const std::string kWorkFolder = "work";

// The products of one set-up command in one set of surroundings, each under a digest of what it read. They
// are in the user's state folder, which no zone is shown.
class SetupCache {
 public:
  // Set-up that asks for the newest version of something must not be answered from the cache for ever.
  static constexpr std::chrono::days kLifetime{7};
  static constexpr std::uint64_t kMostBytes = 20ULL << 30;

  // `own` is a folder of this run's, for the one product that no other run may have.
  SetupCache(const std::string& surroundings, base::Path own);

  // Held by the run that is making this tree's product, so that others wait for it and don't all make one.
  // Nothing if another has it now.
  base::Fd try_lock(const std::string& tree) const;

  struct Reused {
    records::Step::Reuse entry;
    Reads reads;
    base::Path place;
  };
  // Puts a product into the tree and the home beside it, if one was made from what `checkout` has too.
  std::optional<Reused> restore(const Checkout& checkout, clone::WorkTree& tree,
                                std::optional<base::Owner> owner) const;

  struct Making {
    const Checkout& checkout;
    const Inventory& before;
    Inputs inputs;
    std::chrono::system_clock::time_point began;
    std::string run_id;
    // Set-up at an agent's commit may run the agent's code, so no other run ever gets its product.
    bool for_other_runs = false;
    base::Strings secrets;
    std::uint64_t most_bytes = 0;
  };
  // Gives its folder. Throws std::runtime_error, saying why, if it can't be kept.
  base::Path store(Making making) const;

 private:
  base::Path shelf_;
  base::Path own_;
};

// Removes the entries that are past their lifetime or were not used for that long, and then the least
// recently used until the rest fit. Returns the bytes freed.
std::uint64_t collect_setups(std::chrono::seconds unused_for = SetupCache::kLifetime,
                             std::uint64_t most_bytes = SetupCache::kMostBytes);

}  // namespace bulkhead::runner
