#pragma once

#include "policy/formats/loopflow/statements.h"

namespace bulkhead::policy::loopflow {

// Reads the lines beneath `loop` or `stage` into a loop's IR. `config` gives the cycle and the rigor. The
// message of `a human approves before` is under "@gate". Throws SyntaxError.
base::Json read_loop_body(const Statement& header, Block body, const base::Json& config, Document& document);

}  // namespace bulkhead::policy::loopflow
