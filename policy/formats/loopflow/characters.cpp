#include "policy/formats/loopflow/characters.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace bulkhead::policy::loopflow {
namespace {

struct Lookalike {
  unsigned first;
  unsigned last;
  std::string_view name;
  bool is_space = false;
};

constexpr auto kLookalikes = std::to_array<Lookalike>({
    {0x00A0, 0x00A0, "a no-break space", true},
    {0x2007, 0x2007, "a no-break space", true},
    {0x202F, 0x202F, "a no-break space", true},
    {0x1680, 0x1680, "an unusual space", true},
    {0x2000, 0x200A, "an unusual space", true},
    {0x205F, 0x205F, "an unusual space", true},
    {0x3000, 0x3000, "an unusual space", true},
    {0x00AD, 0x00AD, "an invisible character"},
    {0x200B, 0x200F, "an invisible character"},
    {0x2028, 0x202E, "an invisible character"},
    {0x2060, 0x2069, "an invisible character"},
    {0xFEFF, 0xFEFF, "an invisible character"},
    {0x2010, 0x2015, "a typographic dash"},
    {0x2018, 0x201F, "a curly quote"},
    {0xFF1A, 0xFF1A, "a full-width colon"},
});

struct Character {
  unsigned code = 0;
  std::size_t bytes = 1;
  const Lookalike* lookalike = nullptr;
};

// Every lookalike has two or three bytes, so anything else is passed over a byte at a time.
Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0xC2 || lead > 0xEF) return {};
  const std::size_t bytes = lead < 0xE0 ? 2 : 3;
  if (text.size() < bytes) return {};
  unsigned code = lead & (bytes == 2 ? 0x1FU : 0x0FU);
  for (const unsigned char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0U) != 0x80) return {};
    code = (code << 6U) | (next & 0x3FU);
  }
  const auto* found = std::ranges::find_if(
      kLookalikes, [&](const Lookalike& kind) { return kind.first <= code && code <= kind.last; });
  return {code, bytes, found == kLookalikes.end() ? nullptr : found};
}

}  // namespace

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  for (bool quoted = false; !text.empty();) {
    quoted = text.front() != '\n' && quoted != (text.front() == '"');
    const Character next = first_character(text);
    const bool is_space = !quoted && next.lookalike != nullptr && next.lookalike->is_space;
    plain += is_space ? " " : text.substr(0, next.bytes);
    text.remove_prefix(next.bytes);
  }
  return plain;
}

std::string lookalike_in(std::string_view text) {
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.lookalike != nullptr) return fmt::format("{} (U+{:04X})", next.lookalike->name, next.code);
    text.remove_prefix(next.bytes);
  }
  return "";
}

}  // namespace bulkhead::policy::loopflow
