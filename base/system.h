#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace bulkhead::base {

using Environment = std::map<std::string, std::string>;

// Nothing when the variable is unset or empty.
std::optional<std::string> env(const std::string& name);
Environment own_environment();
// An executable of that name on this process's PATH. Relative entries are passed over, since the working
// folder is an untrusted repository.
std::optional<Path> find_program(std::string_view name);

// The operator's settings: bulkhead's folder beneath $XDG_CONFIG_HOME or ~/.config. It may not exist.
Path config_dir();

// From the kernel's generator.
std::string random_bytes(std::size_t count);

// RFC 3339 in UTC, with milliseconds.
std::string timestamp(std::chrono::system_clock::time_point time = std::chrono::system_clock::now());
std::optional<std::chrono::system_clock::time_point> parse_timestamp(const std::string& text);

// Keeps this process's memory and variables from core dumps and from the user's other processes.
void make_undumpable();

}  // namespace bulkhead::base
