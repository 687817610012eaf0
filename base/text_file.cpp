#include "base/text_file.h"

#include <algorithm>

#include "base/text.h"

namespace bulkhead::base {

std::vector<std::string_view> file_lines(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = without_bom(text); !text.empty();) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    found.push_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return found;
}

}  // namespace bulkhead::base
