#pragma once

#include <string>

#include "base/subprocess.h"

namespace bulkhead::credentials {

// Runs one of the operator's commands on the host, under `sh -c`, for a bounded time.
base::Completed run_operator_command(const std::string& command, const base::Environment& env);

// Empty if it succeeded. Otherwise quotes the end of its standard error, without any line of `secret`.
std::string command_failure(const char* flag, const base::Completed& done, const std::string& secret);

// Tells the operator, on standard error.
void warn(const std::string& message);

}  // namespace bulkhead::credentials
