#pragma once

#include <vector>

#include "runner/session/loop_file/loop_file.h"

// The operator's consent to what a loop file requests. It is kept by the file's path and covers exactly
// those requests, so any other edit to the file needs no new one.
namespace bulkhead::runner {

using Requests = std::vector<policy::Request>;

// What the file requests, but for the host of that provider, which a run reaches anyway.
Requests requests_of(const LoopFile& file, const std::string& provider);
// Those that the operator has not agreed to.
Requests untrusted(const LoopFile& file, Requests requests);
// Replaces any earlier consent for that file.
void record_consent(const LoopFile& file, const Requests& requests);

// One indented line each.
std::string describe(const Requests& requests);
base::Json to_json(const Requests& requests);

}  // namespace bulkhead::runner
