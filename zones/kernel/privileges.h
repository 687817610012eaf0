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

// The id map of a mount on which `stand_in` takes the place of `owner`. Every other id of `own_map` stays as
// it is, since the kernel lets nobody write to, rename or remove a file whose owner or group has no mapping.
std::string id_map_lending(const base::Path& own_map, std::uint32_t owner, std::uint32_t stand_in);

}  // namespace bulkhead::zones
