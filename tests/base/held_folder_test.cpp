#include "base/held_folder.h"

#include <sys/wait.h>

#include <csignal>

#include <gmock/gmock.h>

namespace bulkhead::base {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

TEST(HeldFolder, OnlyThatOfAKilledProcessIsSwept) {
  const TempDir parent;
  const pid_t child = ::fork();
  if (child == 0) {
    const HeldFolder doomed(parent.path());
    write_file(doomed.path() / "file", "x");
    ::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  const HeldFolder live(parent.path());
  const TempDir unlocked(parent.path());
  create_directory_symlink(unlocked.path(), parent.path() / "bulkhead-held-linked");

  const auto found = remove_abandoned_folders(parent.path(), /*dry_run=*/true);
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_TRUE(exists(found[0] / "file"));
  EXPECT_EQ(remove_abandoned_folders(parent.path(), /*dry_run=*/false), found);
  EXPECT_FALSE(exists(found[0]));
  EXPECT_TRUE(exists(live.path()) && exists(unlocked.path()));
}

TEST(HeldFolder, GoesWithItsOwner) {
  const TempDir parent;
  write_file(HeldFolder(parent.path()).path() / "file", "x");
  EXPECT_TRUE(is_empty(parent.path()));
  EXPECT_THAT(remove_abandoned_folders(parent.path() / "missing", /*dry_run=*/false), IsEmpty());
}

}  // namespace
}  // namespace bulkhead::base
