#include "base/visible.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/utf8.h"

namespace bulkhead::base {
namespace {

// Unicode's C1 controls, default ignorables, separators other than the space, and characters drawn as blanks.
constexpr auto kShapeless = std::to_array<std::pair<char32_t, char32_t>>(
    {{0x80, 0xa0},      {0xad, 0xad},     {0x34f, 0x34f},   {0x61c, 0x61c},     {0x115f, 0x1160},
     {0x1680, 0x1680},  {0x17b4, 0x17b5}, {0x180b, 0x180f}, {0x2000, 0x200f},   {0x2028, 0x202f},
     {0x205f, 0x206f},  {0x2800, 0x2800}, {0x3000, 0x3000}, {0x3164, 0x3164},   {0xfe00, 0xfe0f},
     {0xfeff, 0xfeff},  {0xffa0, 0xffa0}, {0xfff0, 0xfffc}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a},
     {0xe0000, 0xe0fff}});

bool has_shape(char32_t code, char32_t previous) {
  if (code < 0x80) return (code >= 0x20 && code != 0x7f) || code == '\n' || code == '\t';
  // One selector after a symbol draws it as an emoji, which ordinary prose is full of.
  const bool after_symbol =
      (previous >= 0x2190 && previous <= 0x2bff) || (previous >= 0x1f000 && previous <= 0x1faff);
  if (code == 0xfe0f && after_symbol) return true;
  return std::ranges::none_of(kShapeless,
                              [&](const auto& range) { return code >= range.first && code <= range.second; });
}

std::string stand_in_for(std::string_view bytes, Character character) {
  if (bytes[0] == '\r') return "<CR>";
  if (character.size > 1) return fmt::format("<U+{:04X}>", static_cast<unsigned>(character.code));
  return fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
}

}  // namespace

void split_visibly(std::string_view bytes,
                   const std::function<void(std::string_view piece, bool stand_in)>& take) {
  while (!bytes.empty()) {
    std::size_t seen = 0;
    for (char32_t previous = 0; seen < bytes.size();) {
      const Character next = first_character(bytes.substr(seen));
      if (next.size == 0 || !has_shape(next.code, previous)) break;
      seen += next.size;
      previous = next.code;
    }
    if (seen > 0) take(bytes.substr(0, seen), false);
    bytes.remove_prefix(seen);

    std::string stand_ins;
    while (!bytes.empty()) {
      const Character next = first_character(bytes);
      if (next.size > 0 && has_shape(next.code, 0)) break;
      stand_ins += stand_in_for(bytes, next);
      bytes.remove_prefix(std::max<std::size_t>(next.size, 1));
    }
    if (!stand_ins.empty()) take(stand_ins, true);
  }
}

std::string visible(std::string_view bytes) {
  std::string shown;
  split_visibly(bytes, [&](std::string_view piece, bool /*stand_in*/) { shown += piece; });
  return shown;
}

std::string_view whole_characters(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return text;
  std::size_t end = limit;
  while (end > 0 && limit - end < 3 && (text[end] & 0xc0) == 0x80) --end;
  return text.substr(0, end);
}

}  // namespace bulkhead::base
