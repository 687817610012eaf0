#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace bulkhead::runner::review {

// Markup. Text gets into it only by being escaped, with its hidden bytes made visible, and tags only from a
// literal.
class Html {
 public:
  Html() = default;

  // Each {} takes a number, more markup, or text, which may be untrusted.
  template <std::size_t Size, typename... Parts>
  explicit Html(const char (&pattern)[Size], const Parts&... parts)  // NOLINT(*-avoid-c-arrays): a literal
      : markup_(fmt::format(fmt::runtime(pattern), insertable(parts)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  const std::string& markup() const { return markup_; }

 private:
  static std::string insertable(std::string_view text);
  static const std::string& insertable(const Html& html) { return html.markup_; }
  static auto insertable(std::integral auto number) { return number; }
  static auto insertable(std::floating_point auto number) { return number; }

  std::string markup_;
};

Html remark(std::string_view text);
// Nothing for a count of 0.
Html left_out(std::uint64_t count, std::string_view noun, std::string_view whole);
Html badge(std::string_view tone, std::string_view text);
// Highlights the stand-ins for hidden bytes, so that text which only spells one can be told from them.
Html with_marks(std::string_view text);

}  // namespace bulkhead::runner::review
