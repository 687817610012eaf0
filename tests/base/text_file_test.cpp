#include "base/text_file.h"

#include <gmock/gmock.h>

namespace bulkhead::base {
namespace {

TEST(FileLines, EveryKindOfLineEndGivesTheSameLines) {
  for (const char* text : {"# a\n\nb\n", "# a\r\n\r\nb\r\n", "# a\r\rb\r", "\xef\xbb\xbf# a\r\r\nb"})
    EXPECT_THAT(file_lines(text), testing::ElementsAre("# a", "", "b")) << text;
  EXPECT_TRUE(file_lines("").empty());
}

}  // namespace
}  // namespace bulkhead::base
