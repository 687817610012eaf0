#pragma once

#include <optional>

#include "base/files.h"
#include "zones/kernel/filters.h"

namespace bulkhead::zones {

// The host identity that stands in for root: no account has it, and it is the same for every run, so that
// a resumed run still owns its files. Nothing for an ordinary user, or where no second id is mapped.
std::optional<base::Owner> stand_in_for_root();

// Whether this process's user is root outside its user namespace too.
bool is_host_root();

// The rest act on the calling thread, and can't be undone.

// Keeps the capabilities, for drop_capabilities to finish with.
void become(base::Owner user);
// Empties every set (the bounding set too, given the right to) and forbids new privileges.
void drop_capabilities();
void load_filter(filters::Filter filter);

}  // namespace bulkhead::zones
