#pragma once

#include <string_view>

#include "runner/engine/engine.h"

namespace bulkhead::runner {

// How loops of one format are run.
struct LoopKind {
  std::string_view format;
  Conclusion (*drive)(Engine&);
  // Fills in what follows from the file and the flags together, and throws policy::UsageError if no run can
  // be made of them.
  void (*complete)(policy::RunSettings&);
  // The flags that it can't honour, by name or by their heading in the help.
  base::Strings refused_flags;
  // What it does once a session has halted, if anything. Returns warnings.
  base::Strings (*follow_up)(const RunDir&, const policy::RunSettings&) = nullptr;
  bool reviews = true;  // whether a green result can wait for a person; if not, its loop file is blocked
  // What it does with a result that has passed the judge too, if anything.
  void (*deliver)(Engine&) = nullptr;
};

// A run from flags alone has no format, and is run as loop.yml is.
const LoopKind& loop_kind(std::string_view format);

}  // namespace bulkhead::runner
