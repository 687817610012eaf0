#include "base/text.h"

#include <algorithm>

#include "base/utf8.h"

namespace bulkhead::base {
namespace {

// The length of the character at the start, or 0 where a terminal must not be sent it.
std::size_t safe_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return (lead >= 0x20 && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
  const auto [code, size] = first_character(text);
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0xa0 || reorders ? 0 : size;
}

// The length of the complete CSI or OSC sequence at the start, or 0.
std::size_t escape_sequence(std::string_view text) {
  text = text.substr(0, 512);
  if (text.starts_with("\x1b[")) {
    const auto last = text.find_first_not_of("0123456789;:?<=> ", 2);
    return last != std::string_view::npos && text[last] >= '@' && text[last] <= '~' ? last + 1 : 0;
  }
  if (text.starts_with("\x1b]")) {
    const auto last = text.find_first_of("\a\x1b\n", 2);
    if (last == std::string_view::npos) return 0;
    if (text[last] == '\a') return last + 1;
    if (text.substr(last).starts_with("\x1b\\")) return last + 2;
  }
  return 0;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const auto end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> lines(std::string_view text) {
  auto found = split(text, '\n');
  if (found.back().empty()) found.pop_back();
  for (auto& line : found) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return found;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string joined;
  for (const auto& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    hex += kDigits[byte >> 4];
    hex += kDigits[byte & 15];
  }
  return hex;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@%+=:,./-";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string shell_command(const Strings& argv) {
  Strings words(argv.size());
  std::ranges::transform(argv, words.begin(), shell_quote);
  return join(words, " ");
}

std::string printable(std::string_view bytes) {
  std::string shown;
  shown.reserve(bytes.size());
  while (!bytes.empty()) {
    std::size_t used = safe_character(bytes);
    shown += bytes.substr(0, used);
    if (used == 0) used = bytes.starts_with("\r\n") ? 1 : escape_sequence(bytes);
    if (used == 0) {
      used = 1;
      shown += "\\x" + to_hex(bytes.substr(0, 1));
    }
    bytes.remove_prefix(used);
  }
  return shown;
}

}  // namespace bulkhead::base
