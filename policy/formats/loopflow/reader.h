#pragma once

#include "policy/formats/loop_file/reading.h"
#include "policy/formats/loopflow/program.h"

namespace bulkhead::policy::loopflow {

inline constexpr std::string_view kFormat = "loopflow";

// `.loop` text, by its name or by a definition in it, or the JSON IR.
bool recognises(const LoopText& file);
Reading read(const LoopText& file);
// From the program of a valid file's reading.
Program load_program(const FrozenFile& file);
// The usual one for a file of another format, or none.
Supervision supervision_of(const FrozenFile& file);

}  // namespace bulkhead::policy::loopflow
