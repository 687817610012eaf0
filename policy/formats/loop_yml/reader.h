#pragma once

#include "policy/formats/loop_file/reading.h"

namespace bulkhead::policy {

Reading read_loop_yml(const LoopText& file);

}  // namespace bulkhead::policy
