#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/text.h"
#include "runner/scan/identities.h"

namespace bulkhead::runner {

// One commit's files. Paths start at the top of the repository.
struct Snapshot {
  base::Strings files;  // in order
  // Nothing for a missing file, a link, or one that is larger than kSourceLimit.
  std::function<std::optional<std::string>(const std::string& path)> read;
};

// What is known of a check.
struct CheckFacts {
  std::string command;
  std::string subdir;  // where it starts
  std::string runner;  // as TestReport names it; empty when its output is no known runner's
  Identities tests;    // every name that a run of it has reported
  Identities files;    // that a run of it has reported tests in, as it wrote them
};

// From 1, and both included. Zero stands for the whole file.
struct LineRange {
  std::size_t first = 0;
  std::size_t last = 0;
};

}  // namespace bulkhead::runner
