#include "runner/cli/screen_filter.h"

#include <gtest/gtest.h>

namespace bulkhead::runner {
namespace {

// A byte at a time, since a read may end anywhere.
std::string shown(std::string_view printed, bool zone_reads_keys = true) {
  ScreenFilter filter(zone_reads_keys);
  std::string text;
  for (const char& byte : printed) text += filter.pass({&byte, 1});
  return text;
}

TEST(ScreenFilter, PassesWhatDrawsAndWhatAsksForNumbers) {
  for (const std::string drawn : {"café ❯ 𝄞\r\n\t\a", "\033[38;2;1;2;3m\033[4:3m\033[2;3H\033[2J\033[K",
                                  "\0337\033[1;5r\0338\033M\033(B", "\033[?1049h\033[?25l\033[?2004h\033[5 q",
                                  "\033[6n\033[c\033[?2026$p\033]11;?\033\\", "\033[>1u\033[<1u\033[>4;2m"})
    EXPECT_EQ(shown(drawn), drawn);
}

TEST(ScreenFilter, DropsWhatReachesBeyondTheScreen) {
  for (const std::string sequence : {"\033]52;c;aGk=\a",
                                     "\033]52;c;?\033\\",
                                     "\033]0;title\a",
                                     "\033[21t",
                                     "\033]8;;file:///x\033\\",
                                     "\033]1337;File=:aGk=\a",
                                     "\033P$qm\033\\",
                                     "\033_Ga=T\033\\",
                                     "\033kname\033\\",
                                     "\033Ptmux;\033\033]52;c;aGk=\a\033\\",
                                     "\033[3J",
                                     "\033[03J",
                                     "\033c",
                                     "\033[5i",
                                     "\033[8;1;1t",
                                     "\033[?5522h",
                                     "\033]11;#000000\a",
                                     "\033[<9u",
                                     "\005",
                                     "\x9d",
                                     "\xc2\x9d",
                                     "\033%G"})
    EXPECT_EQ(shown("<" + sequence + ">"), "<>") << testing::PrintToString(sequence);
  EXPECT_EQ(shown("\033[?3;25l"), "\033[?25l");
  EXPECT_EQ(shown("\033[" + std::string(500, '1') + "mtext"), "text");
}

TEST(ScreenFilter, AsksNothingOfATerminalWhoseKeysTheZoneDoesNotRead) {
  EXPECT_EQ(shown("\033[6n\033]11;?\a\033[?1003h\033[>1u\033[31mred", false), "\033[31mred");
}

TEST(ScreenFilter, UndoesOnlyWhatWasLeftSet) {
  ScreenFilter filter(true);
  filter.pass("\033[?25l\033[31mred\033[0m\033[?25h");
  EXPECT_EQ(filter.restoration(), "");
  filter.pass("\033[>1u\033[?1049h\033[>1u\033[>1u\033[?1003h\033[?25l\033[1m");
  EXPECT_EQ(filter.restoration(), "\033[<2u\033[?1049l\033[<1u\033[?1003l\033[?25h\033[m");
}

}  // namespace
}  // namespace bulkhead::runner
