#pragma once

#include "policy/loop_file/reading.h"

namespace bulkhead::policy::loopflow {

inline constexpr std::string_view kFormat = "loopflow";

// `.loop` text, by its name or by a definition in it, or the JSON IR.
bool recognises(const LoopText& file);
// The reading's program is for program_from_json.
Reading read(const LoopText& file);

}  // namespace bulkhead::policy::loopflow
