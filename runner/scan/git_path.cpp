#include "runner/scan/git_path.h"

namespace bulkhead::runner {

std::string unquoted_path(std::string_view text) {
  if (text.ends_with('\t')) text.remove_suffix(1);
  if (!text.starts_with('"')) return std::string(text);
  constexpr std::string_view kEscapes = "abtnvfr";
  std::string path;
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] != '\\') {
      path += text[at];
    } else if (++at; text[at] >= '0' && text[at] <= '3') {
      path += static_cast<char>(std::stoi(std::string(text.substr(at, 3)), nullptr, 8));
      at += 2;
    } else {
      const auto control = kEscapes.find(text[at]);
      path += control == std::string_view::npos ? text[at] : static_cast<char>('\a' + control);
    }
  }
  return path;
}

}  // namespace bulkhead::runner
