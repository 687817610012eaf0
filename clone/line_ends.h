#pragma once

#include <string_view>

#include "clone/content.h"

namespace bulkhead::clone {

bool has_crlf(const Content& content);
// Git's own test: a NUL, a lone CR, or more than one control character in 128.
bool looks_binary(const Content& content);
// With `line_end`, which must be a literal, in place of each LF and each CRLF.
Content with_line_ends(Content content, std::string_view line_end);

}  // namespace bulkhead::clone
