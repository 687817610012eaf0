#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace bulkhead::runner {

// How a project's tests are run in a zone.
struct Ecosystem {
  std::string name;
  std::string check;
  std::string setup;   // may be empty
  std::string preset;  // the registry that set-up needs
};

// Judges by the folder's files, and runs none of them.
std::optional<Ecosystem> detect_ecosystem(const base::Path& folder);

}  // namespace bulkhead::runner
