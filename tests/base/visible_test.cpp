#include "base/visible.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace bulkhead::base {
namespace {

TEST(Visible, OrdinaryTextIsLeftAlone) {
  const std::string text = "café\t日本語 ✓ \u26a0\ufe0f\n";
  EXPECT_EQ(visible(text), text);
}

TEST(Visible, NothingIsDropped) {
  EXPECT_EQ(visible("\x1b]run()\a\x1b[8m"), "\\x1b]run()\\x07\\x1b[8m");
  EXPECT_EQ(visible("a\r\n"), "a<CR>\n");
  EXPECT_EQ(visible(std::string("\0\xff\xe2\x80", 4)), "\\x00\\xff\\xe2\\x80");
  EXPECT_EQ(visible("a\u200b\u00a0\u3164\u2028\U000e0041"), "a<U+200B><U+00A0><U+3164><U+2028><U+E0041>");
  EXPECT_EQ(visible("a\ufe0f \u26a0\ufe0f\ufe0f"), "a<U+FE0F> \u26a0\ufe0f<U+FE0F>");
}

TEST(Visible, ATerminalMayBeSentAnyOfIt) {
  for (int first = 0; first < 256; ++first) {
    for (const char* rest : {"", "\x9b", "\x80\xae", "]x\a"}) {
      const std::string shown = visible(static_cast<char>(first) + std::string(rest));
      EXPECT_EQ(printable(shown), shown);
    }
  }
}

TEST(Visible, ACutSplitsNoCharacter) {
  EXPECT_EQ(whole_characters("a日本", 6), "a日");
  EXPECT_EQ(whole_characters("a日本", 7), "a日本");
}

}  // namespace
}  // namespace bulkhead::base
