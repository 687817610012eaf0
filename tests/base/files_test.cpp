#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <gtest/gtest.h>

namespace bulkhead::base {
namespace {

class Files : public testing::Test {
 protected:
  Files() {
    make_private_dirs(tree / "folder");
    write_file(tree / "folder/file", "inside");
    write_file(outside, "outside");
  }

  TempDir temp;
  Path tree = temp.path() / "tree";
  Path outside = temp.path() / "outside";
};

TEST_F(Files, ReadingStopsAtTheLimit) {
  EXPECT_EQ(read_file(outside, 7), "outside");
  EXPECT_THROW(read_file(outside, 6), std::length_error);
}

TEST_F(Files, OnlyAbsenceIsNothing) {
  EXPECT_EQ(read_file_if_present(tree / "absent"), std::nullopt);
  EXPECT_EQ(read_file_if_present(outside / "beneath a file"), std::nullopt);
  EXPECT_THROW(read_file_if_present(tree), std::system_error);
  EXPECT_THROW(read_file(tree / "absent"), std::system_error);
}

TEST_F(Files, AnAtomicWriteLeavesAnOpenReaderItsOldContent) {
  const Fd reader = open_file(outside, O_RDONLY);
  write_file_atomically(outside, "new", 0640);
  EXPECT_EQ(read_all(reader.get(), 100, "old"), "outside");
  EXPECT_EQ(read_file(outside), "new");
  EXPECT_EQ(status(outside).permissions(), std::filesystem::perms(0640));
}

TEST_F(Files, AFailedAtomicWriteLeavesNoDraft) {
  EXPECT_THROW(write_file_atomically(tree / "folder", "text"), std::system_error);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(tree), {}), 1);
}

TEST_F(Files, NewParentsArePrivateToo) {
  EXPECT_EQ(status(tree).permissions(), std::filesystem::perms::owner_all);
}

TEST_F(Files, ReadingBeneathTakesRegularFilesWithinTheTreeAlone) {
  create_symlink(outside, tree / "link");
  create_symlink(Path("folder"), tree / "alias");
  ASSERT_EQ(::mkfifo((tree / "fifo").c_str(), 0600), 0);
  const Fd dir = open_file(tree, O_RDONLY | O_DIRECTORY);
  EXPECT_EQ(read_beneath(dir.get(), "folder/file", 6), "inside");
  EXPECT_EQ(read_beneath(dir.get(), "folder/file", 5), std::nullopt);
  for (const char* path : {"link", "alias/file", "../outside", outside.c_str(), "fifo", "folder", "absent"}) {
    EXPECT_EQ(read_beneath(dir.get(), path, 100), std::nullopt) << path;
  }
}

TEST_F(Files, RemovingATreeFollowsNoLinkAndMindsNoMode) {
  create_directory_symlink(temp.path(), tree / "folder/up");
  permissions(tree / "folder", std::filesystem::perms::none);
  remove_tree(tree);
  EXPECT_FALSE(exists(tree));
  EXPECT_EQ(read_file(outside), "outside");
  EXPECT_NO_THROW(remove_tree(tree));
}

TEST_F(Files, RemovesATreeDeeperThanAnyPath) {
  Fd here = open_file(tree, O_RDONLY | O_DIRECTORY);
  for (int depth = 0; depth < 1500; ++depth) {
    ASSERT_EQ(::mkdirat(here.get(), "deeper", 0700), 0);
    here = open_beneath(here.get(), "deeper", O_RDONLY | O_DIRECTORY);
  }
  here.reset();
  remove_tree(tree);
  EXPECT_FALSE(exists(tree));
}

TEST_F(Files, ATemporaryFolderGoesWithItsOwner) {
  Path was;
  {
    const TempDir inner(tree);
    was = inner.path();
    write_file(was / "file", "");
  }
  EXPECT_FALSE(exists(was));
}

}  // namespace
}  // namespace bulkhead::base
