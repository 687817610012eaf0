#pragma once

#include <linux/filter.h>

#include <span>

// The tables of zones/syscalls.h, as compile_filters_main.cpp compiled them for this architecture.
namespace bulkhead::zones::filters {

using Filter = std::span<const sock_filter>;

extern const Filter zone_syscalls;
extern const Filter service_syscalls;
extern const Filter writing_opens;
extern const Filter setuid_modes;
extern const Filter hidden_modes;
extern const Filter affinity_changes;

}  // namespace bulkhead::zones::filters
