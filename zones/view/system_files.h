#pragma once

#include <vector>

#include "zones/view/host_paths.h"

// What programs expect of a system: the harmless parts of the host's, and stand-ins for the rest.
namespace bulkhead::zones {

void show_system(HostPaths& paths);
// What zones see of an entry of /etc because it holds a language's own settings. Nothing for any other.
std::vector<base::Path> language_settings(const base::Path& entry);

// The files of /etc that every zone has, whatever its runtime.
std::vector<Entry> own_files(base::Owner user);
// Those, and what a container would get from its engine and its image.
std::vector<Entry> own_entries();

}  // namespace bulkhead::zones
