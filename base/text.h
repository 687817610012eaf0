#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::base {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
// ASCII letters only.
std::string to_lower(std::string_view text);
// Keeps empty parts. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
// Without their LF or CRLF; a final line end adds no empty line.
std::vector<std::string_view> lines(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
std::string_view without_bom(std::string_view text);
std::string to_hex(std::string_view bytes);

// One word for `sh`, quoted only where that is needed.
std::string shell_quote(std::string_view word);
std::string shell_command(const Strings& argv);

// Untrusted bytes made safe for a terminal. Escape sequences are dropped; other controls but tab and
// newline, direction overrides and invalid UTF-8 are shown as \xNN.
std::string printable(std::string_view bytes);

// Nothing unless the whole text is the number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(std::to_address(text.begin()), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace bulkhead::base
