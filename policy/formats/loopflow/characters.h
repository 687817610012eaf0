#pragma once

#include <string>
#include <string_view>

// Characters that come with text copied from a page or a chat, and that pass for others or for none.
namespace bulkhead::policy::loopflow {

// With each of Unicode's other spaces made a plain one, except within a string.
std::string with_plain_spaces(std::string_view text);
// Names the first such character, as in "a no-break space (U+00A0)"; empty if there is none.
std::string lookalike_in(std::string_view text);

}  // namespace bulkhead::policy::loopflow
