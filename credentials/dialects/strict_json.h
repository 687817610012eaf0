#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace bulkhead::credentials {

inline constexpr std::size_t kJsonValueLimit = 1'000'000;

// Nothing for malformed text, a repeated key (which parsers resolve differently), or text beyond the limits
// on depth and on values. An integer over 64 bits is kept as its digits, in a binary value.
std::optional<base::Json> parse_strictly(std::string_view text, std::size_t most_values = kJsonValueLimit);
// Such a value as text, in the one spelling that base::to_text gives, and with such integers as they came.
std::string write_afresh(const base::Json& value);
// The same, added to `out`.
void write_afresh(const base::Json& value, std::string& out);

// These accept any value, and give null, "" or nothing when the member is absent or of another type.
const base::Json& member(const base::Json& object, std::string_view name);
std::string_view text_of(const base::Json& object, std::string_view name);
// A believable number of tokens.
std::optional<std::uint64_t> count_of(const base::Json& object, std::string_view name);

}  // namespace bulkhead::credentials
