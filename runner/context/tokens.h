#pragma once

#include <cstdint>
#include <string_view>

namespace bulkhead::runner {

// A count that errs high, since no provider's tokenizer is at hand. Texts that are joined at a line's end
// never count more together than apart.
std::uint64_t estimate_tokens(std::string_view text, double chars_per_token);

}  // namespace bulkhead::runner
