#include "runner/review/patch.h"

#include <gtest/gtest.h>

namespace bulkhead::runner::review {
namespace {

void add_file(PatchReader& reader, const std::string& path, const std::string& line, int times) {
  reader.take("diff --git a/" + path + " b/" + path + "\n");
  reader.take("@@ -0,0 +1 @@\n");
  for (int at = 0; at < times; ++at) reader.take("+" + line + "\n");
}

TEST(PatchReading, AMarkedFileIsNotCrowdedOut) {
  PatchReader reader({{"last", "stopped the run"}}, 4096, 0);
  for (int file = 0; file < 1100; ++file) add_file(reader, std::to_string(file), "filler", 50);
  add_file(reader, "last", "what it did", 3);
  const Patch patch = std::move(reader).finish();
  EXPECT_EQ(patch.files.front().path, "last");
  EXPECT_TRUE(patch.files.front().shown_whole());
  EXPECT_EQ(patch.files_left_out, 100);
  EXPECT_EQ(patch.added, 55'003);
  std::size_t kept = 0;
  for (const PatchedFile& file : patch.files) kept += file.lines.size();
  EXPECT_LT(kept, 200);
}

TEST(PatchReading, ALineThatIsCutSaysSo) {
  PatchReader reader({}, 1000, 100);
  add_file(reader, "long", std::string(5000, 'x'), 1);
  add_file(reader, "short", "x", 1);
  const Patch patch = std::move(reader).finish();
  const PatchLine& line = patch.files.at(0).lines.back();
  EXPECT_EQ(line.text.size() + line.bytes_left_out, 5001);
  EXPECT_FALSE(patch.files.at(0).shown_whole());
  EXPECT_TRUE(patch.files.at(1).shown_whole());
}

TEST(PatchReading, NamesAreUnquotedAndContentIsNoHeading) {
  PatchReader reader({}, 4096, 0);
  for (const char* line : {R"(diff --git "a/caf\303\251 b" "b/caf\303\251 b")", "@@ -1 +7 @@", "+rename to x",
                           "diff --git a/old b/much newer", "rename from old", "rename to much newer",
                           "diff --git a/blob b/blob", "GIT binary patch", "literal 2"})
    reader.take(line);
  const Patch patch = std::move(reader).finish();
  EXPECT_EQ(patch.files.at(0).path, "café b");
  EXPECT_EQ(patch.files.at(0).lines.back().number, 7);
  EXPECT_EQ(patch.files.at(1).old_path, "old");
  EXPECT_EQ(patch.files.at(1).path, "much newer");
  EXPECT_FALSE(patch.files.at(2).shown_whole());
}

}  // namespace
}  // namespace bulkhead::runner::review
