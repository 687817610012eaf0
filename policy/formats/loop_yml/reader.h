#pragma once

#include "policy/formats/loop_file/reading.h"

namespace bulkhead::policy {

// The code of the warning about a key that changes nothing. The file's hash in the receipt records it.
inline constexpr std::string_view kOnlyRecordedCode = "only-recorded";
// Stands for the provider in the request of a file that wants a judge, and leaves the choice to bulkhead.
inline constexpr std::string_view kAnyJudgeProvider = "another provider";

// The remote that the file wants results pushed to; empty if it names none.
std::string gate_remote_of(const Reading& reading);

Reading read_loop_yml(const LoopText& file);

}  // namespace bulkhead::policy
