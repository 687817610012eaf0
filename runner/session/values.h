#pragma once

#include <cstdint>
#include <string>

#include "policy/units.h"

// A flag's text as a value. Each throws policy::UsageError, saying what it would take.
namespace bulkhead::runner {

int count_value(const std::string& text, int least = 1, int most = 1'000'000'000);
std::uint64_t tokens_value(const std::string& text);
double amount_value(const std::string& text);
// May be zero, unlike an amount.
double quantity_value(const std::string& text);
policy::Duration duration_value(const std::string& text);
std::uint64_t size_value(const std::string& text, std::uint64_t least = 1);
// What to do with uncommitted changes.
std::string dirty_value(const std::string& text);
// Refuses empty text, which is what an unset shell variable becomes.
std::string text_value(const std::string& text);

}  // namespace bulkhead::runner
