#pragma once

#include <string_view>

#include "policy/formats/loop_file/reading.h"
#include "policy/formats/loopspec/spec.h"

namespace bulkhead::policy::loopspec {

inline constexpr std::string_view kFormat = "loopspec";

bool recognises(const LoopText& file);
Reading read(const LoopText& file);
// From the program of a valid file's reading. Throws policy::Halt if this release does not accept it.
Spec load(const base::Json& program);
Spec load(const FrozenFile& file);

}  // namespace bulkhead::policy::loopspec
