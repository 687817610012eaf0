#pragma once

#include "runner/cli/invocation.h"
#include "runner/session/values.h"

namespace bulkhead::runner {

// The setter of a flag whose text may not be empty.
inline Invocation::Setter set_text(std::string& target) {
  return [&target](const std::string& text) { target = text_value(text); };
}

}  // namespace bulkhead::runner
