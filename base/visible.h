#pragma once

#include <functional>
#include <string>
#include <string_view>

// Text for someone who must judge it, such as a diff, a command or a file's name. Where printable() tidies a
// program's output, these drop nothing.
namespace bulkhead::base {

// Gives `take` the text in order: stretches that can be seen as they are, and a stand-in for each run of what
// can't. A carriage return is <CR>; another control but tab and newline, or a byte that is no UTF-8, is \xNN;
// and a character that has no shape of its own, or that reorders its neighbours, is <U+NNNN>.
void split_visibly(std::string_view bytes,
                   const std::function<void(std::string_view piece, bool stand_in)>& take);
// Those pieces, joined. It is safe for a terminal.
std::string visible(std::string_view bytes);

// At most `limit` bytes from the start, ending between two characters.
std::string_view whole_characters(std::string_view text, std::size_t limit);

}  // namespace bulkhead::base
