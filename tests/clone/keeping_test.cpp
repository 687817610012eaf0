// Whatever else a step does, the work that can be recorded is.

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <thread>

#include "clone/abandoned_tree.h"
#include "clone/expendable.h"
#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::SizeIs;
using testing::StartsWith;

auto remark_on(const std::string& path, const std::string& why) {
  return AllOf(StartsWith("'" + path), HasSubstr(why));
}

using BadPaths = CloneTest;

TEST_F(BadPaths, AnOversizedFileCostsOnlyItselfAndIsNamedWhenItChanges) {
  start();
  EXPECT_THAT(edit("echo x >kept; truncate -s 2G huge a huge.local"), ElementsAre("A kept"));
  EXPECT_THAT(skipped_, ElementsAre(remark_on("a'", "earlier version"), remark_on("huge'", "1 GiB")));
  EXPECT_EQ(stored("a"), "one\n");
  EXPECT_THAT(check("echo no >kept"), ElementsAre("kept"));
  EXPECT_THAT(edit("echo y >kept"), ElementsAre("M kept"));
  EXPECT_THAT(skipped_, IsEmpty());
  EXPECT_THAT(edit("echo x >>huge"), IsEmpty());
  EXPECT_THAT(skipped_, ElementsAre(remark_on("huge'", "1 GiB")));
  EXPECT_THAT(edit("echo small >huge"), ElementsAre("A huge"));
}

TEST_F(BadPaths, WhatWasLeftOutUpsetsNeitherSetUpNorRestore) {
  start();
  edit("rm -r dir; truncate -s 2G huge a dir");
  in_work("touch a");
  EXPECT_THAT(work_->keep_unrecorded(), ElementsAre("a"));
  work_->restore(repository_->base_commit());
  EXPECT_EQ(in_work("ls; cat a dir/b"), "a\ndir\none\ntwo\n");
  EXPECT_THAT(edit("true"), IsEmpty());
}

TEST_F(BadPaths, APathThatIsTooDeepCostsOnlyItself) {
  start();
  const std::string deep = "mkdir -p $(printf 'd/%.0s' $(seq 600))";
  EXPECT_THAT(edit("echo x >kept; " + deep), ElementsAre("A kept"));
  EXPECT_THAT(skipped_, ElementsAre(remark_on("d/d/", "folders deep")));
  EXPECT_THAT(edit("p=$(printf 'e/%.0s' $(seq 500)); mkdir -p $p; touch $p/f"), SizeIs(1));
  EXPECT_THAT(skipped_, IsEmpty());
  EXPECT_THAT(check("rm -r d; " + deep + "; truncate -s 2G a"), ElementsAre("a"));
}

// A real snapshot past the total would still store 16 GiB, so this tries the choice alone.
TEST(SnapshotTotal, PastItTheLargestFilesAreLeftOut) {
  std::vector<SizedPath> files{{5, "middle"}, {9, "large"}, {1, "small"}, {7, "larger"}};
  EXPECT_THAT(take_largest_beyond(files, 22), IsEmpty());
  EXPECT_THAT(take_largest_beyond(files, 6), ElementsAre("large", "larger"));
  EXPECT_THAT(files, SizeIs(2));
}

TEST_F(BadPaths, TheListOfThemIsBounded) {
  start();
  EXPECT_THAT(edit("echo x >kept; truncate -s 2G $(seq 100 299)"), ElementsAre("A kept"));
  ASSERT_THAT(skipped_, SizeIs(50));
  EXPECT_THAT(skipped_.back(), remark_on("149'", "150 more"));
}

// The run's repository and its work tree share 16 MiB.
class FullDisk : public CloneTest {
 protected:
  void SetUp() override {
    create_directory(small_);
    base::checked("unshare", [] { return ::unshare(CLONE_NEWNS); });
    base::checked("mount", [] { return ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr); });
    base::checked("mount", [&] { return ::mount("tmpfs", small_.c_str(), "tmpfs", 0, "size=16m"); });
    repository_ = Repository::create(small_ / "git", inspect_source({source_}), cache_);
    work_ =
        std::make_unique<WorkTree>(*repository_, small_ / "work", repository_->base_commit(), std::nullopt);
  }
  void TearDown() override { ::umount2(small_.c_str(), MNT_DETACH); }

  static std::string fill(const std::string& file) { return "cat /dev/zero >" + file + " 2>/dev/null || :"; }

  base::Path small_ = temp_.path() / "small";
};

TEST_F(FullDisk, TheLargestIgnoredFileMakesRoom) {
  EXPECT_THAT(edit("mkdir out.local; seq 9999 >out.local/small; echo 1 >first"), ElementsAre("A first"));
  EXPECT_THAT(skipped_, IsEmpty());
  EXPECT_THAT(edit("echo more >>a; " + fill("out.local/log")), ElementsAre("M a"));
  EXPECT_THAT(skipped_, ElementsAre(remark_on("out.local/log'", "disk was full")));
  EXPECT_EQ(in_work("ls out.local"), "small\n");
  EXPECT_THAT(edit("true"), IsEmpty());
}

TEST_F(FullDisk, AFileThatFilledItCostsOnlyItself) {
  EXPECT_THAT(edit("echo more >>a; mkdir env; echo '*' >env/.gitignore; touch env/empty; " + fill("junk")),
              ElementsAre("M a"));
  EXPECT_THAT(skipped_, Contains(remark_on("junk'", "space that is left")));
  EXPECT_THAT(edit("true"), IsEmpty());
}

TEST_F(FullDisk, WithNothingToDeleteTheWorkWaitsForRoom) {
  EXPECT_THAT(refusal([&] { edit("echo more >>a; echo new >c; " + fill("../other")); }),
              HasSubstr("free some space"));
  EXPECT_THAT(edit("rm ../other"), ElementsAre("M a", "A c"));
}

class AbandonedTree : public CloneTest {
 protected:
  // The pause outlasts a tick of the file system's clock.
  void begin_step() {
    const base::Path marker = fresh_path();
    in_work("sleep 0.03; touch " + marker.string());
    struct stat info{};
    ASSERT_EQ(::stat(marker.c_str(), &info), 0);
    since_ = nanoseconds(info.st_ctim);
  }

  base::Strings recover(const std::string& parent = "") {
    const auto reopened = Repository::open(repository_dir_);
    recovered_ = record_abandoned_tree(*reopened, work_->dir(),
                                       {work_->commit(), parent, since_, work_->leftovers()}, "Edit");
    return listed(recovered_.changes);
  }

  std::int64_t since_ = 0;
  Snapshot recovered_;
};

TEST_F(AbandonedTree, HoldsTheStepsEditsAndNotWhatToolsWrote) {
  commit(
      "echo 1 >lock; mkdir other; echo 1 >other/pruned; echo 1 >other/stays; echo '*.txt text' "
      ">.gitattributes");
  start();
  edit("echo earlier >earlier");
  in_work("echo 2 >lock; rm other/pruned; mkdir deps; echo x >deps/x");
  work_->keep_unrecorded();
  check("echo x >report");
  begin_step();
  EXPECT_THAT(recover(), IsEmpty());
  EXPECT_EQ(recovered_.commit, work_->commit());
  in_work(
      "echo more >>a; touch -d 2001-01-01 a; rm dir/b; printf 'x\\r\\n' >deps/new.txt; echo x >key.local; "
      "ln -s ~ link; mkfifo pipe; truncate -s 2G huge");
  EXPECT_THAT(recover(repository_->base_commit()), ElementsAre("M a", "A deps/new.txt", "D dir/b", "A link"));
  EXPECT_THAT(recovered_.skipped, ElementsAre(StartsWith("'huge'"), StartsWith("'pipe'")));
  EXPECT_EQ(in_work("git show " + recovered_.commit + ":deps/new.txt " + recovered_.commit + ":earlier"),
            "x\nearlier\n");
  EXPECT_EQ(in_work("git rev-parse " + recovered_.commit + "^"), repository_->base_commit() + "\n");
}

TEST_F(AbandonedTree, FollowsFoldersThatWereMoved) {
  commit("mkdir -p src/deep left right; echo 1 >src/deep/x; echo 2 >src/y; echo l >left/f; echo r >right/f");
  start();
  check("mkdir made; echo x >made/x");
  begin_step();
  in_work("mv made kept; mv src lib; echo new >lib/z; mv left t; mv right left; mv t right; touch left/g");
  EXPECT_THAT(recover(), ElementsAre("A kept/x", "M left/f", "A left/g", "A lib/deep/x", "A lib/y", "A lib/z",
                                     "M right/f", "D src/deep/x", "D src/y"));
}

TEST_F(AbandonedTree, SeesAFolderThatBecameAFileAndTheReverse) {
  start();
  begin_step();
  in_work("rm -r a dir; mkdir a; echo x >a/x; echo y >dir");
  EXPECT_THAT(recover(), ElementsAre("D a", "A a/x", "A dir", "D dir/b"));
}

TEST_F(AbandonedTree, WaitsForAZoneThatIsStillWriting) {
  start();
  begin_step();
  const std::jthread dying([&] {
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
    while (std::chrono::steady_clock::now() < end) base::write_file(work_->dir() / "late", "busy");
    base::write_file(work_->dir() / "late", "done");
  });
  while (!exists(work_->dir() / "late")) std::this_thread::yield();
  EXPECT_THAT(recover(), ElementsAre("A late"));
  EXPECT_EQ(repository_->read(recovered_.commit, "late", 10), "done");
}

}  // namespace
}  // namespace bulkhead::clone
