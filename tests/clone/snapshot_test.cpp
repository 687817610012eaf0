#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>

#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

using Snapshots = CloneTest;

// The test program holds capabilities, as root or in its own namespace, that let it read past any mode.
class WithoutCapabilities {
 public:
  WithoutCapabilities() {
    ::syscall(SYS_capget, &header_, held_.data());
    auto lowered = held_;
    for (auto& word : lowered) word.effective = 0;
    EXPECT_EQ(::syscall(SYS_capset, &header_, lowered.data()), 0);
  }
  ~WithoutCapabilities() { ::syscall(SYS_capset, &header_, held_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> held_{};
};

TEST_F(Snapshots, RecordWhatAnEditingStepChanged) {
  start();
  EXPECT_THAT(edit("echo more >>a; rm dir/b; echo new >c; echo x >key.local"),
              ElementsAre("M a", "A c", "D dir/b"));
  EXPECT_EQ(stored("a"), "one\nmore\n");
  EXPECT_THAT(repository_->files(work_->commit()), ElementsAre(".gitignore", "a", "c"));
  EXPECT_EQ(in_work("git log -1 --format='%an <%ae> %s' " + work_->commit()),
            "bulkhead <bulkhead@localhost> Edit\n");
  const std::string before = work_->commit();
  EXPECT_THAT(edit("touch a; mkdir empty"), IsEmpty());
  EXPECT_EQ(work_->commit(), before);
}

TEST_F(Snapshots, SeeARewriteOfTheSameSizeAndTime) {
  start();
  const base::Path file = work_->dir() / "a";
  const auto written = std::filesystem::last_write_time(file);
  for (int round = 100; round < 300; ++round) {
    base::write_file(file, std::to_string(round) + "\n");
    std::filesystem::last_write_time(file, written);
    ASSERT_EQ(work_->record("Edit").changes.size(), 1U) << round;
  }
  EXPECT_EQ(stored("a"), "299\n");
}

TEST_F(Snapshots, FollowFilesAndFoldersThatSwapPlaces) {
  start();
  EXPECT_THAT(edit("rm -r a dir; mkdir a; echo x >a/x; echo y >dir"),
              ElementsAre("D a", "A a/x", "A dir", "D dir/b"));
  EXPECT_THAT(edit("mv a moved; ln -s moved a"), ElementsAre("A a", "D a/x", "A moved/x"));
  EXPECT_THAT(edit("mkdir other; echo z >other/x"), ElementsAre("A other/x"));
  EXPECT_THAT(edit("mv moved t; mv other moved; mv t other"), ElementsAre("M moved/x", "M other/x"));
}

TEST_F(Snapshots, KeepOddNamesAndNeverFollowLinks) {
  start();
  base::write_file(temp_.path() / "secret", "canary");
  in_work(
      "echo x >'-a b'; echo x >\"$(printf 'n\\nl\\377')\"; chmod +x a; ln -s ~/secret link; ln -s ~ up; "
      "mkfifo pipe");
  const Snapshot snapshot = work_->record("Edit");
  EXPECT_THAT(repository_->files(snapshot.commit),
              ElementsAre("-a b", ".gitignore", "a", "dir/b", "link", "n\nl\377", "up"));
  EXPECT_THAT(snapshot.skipped, ElementsAre(HasSubstr("'pipe'")));
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
  EXPECT_THAT(in_work("git ls-tree " + snapshot.commit + " a"), testing::StartsWith("100755"));
}

TEST_F(Snapshots, TakeANestedRepositoryAsItsFilesAndObeyNoGitSettings) {
  start();
  EXPECT_THAT(edit("git init -q lib; echo kept >lib/x; mkdir .GIT git~1; touch .GIT/x git~1/x\n"
                   "for r in . lib; do git -C $r config core.fsmonitor 'touch ~/obeyed'; done\n"
                   "echo c >>.git/info/exclude; echo c >c"),
              ElementsAre("A c", "A lib/x"));
  EXPECT_THAT(edit("rm -rf .git; mkfifo .git; echo d >d"), ElementsAre("A d"));
  EXPECT_FALSE(exists(temp_.path() / "obeyed"));
}

TEST_F(Snapshots, ReadWhatAZoneMadeUnreadable) {
  const WithoutCapabilities ordinary;
  start();
  EXPECT_THAT(edit("mkdir -p x/y; echo z >x/y/z; echo more >>dir/b; chmod 0 x/y/z x/y x dir/b dir ."),
              ElementsAre("M dir/b", "A x/y/z"));
  EXPECT_THAT(check("echo no >x/y/z; chmod 0 x/y/z x/y"), ElementsAre("x/y/z"));
  EXPECT_EQ(in_work("cat x/y/z"), "z\n");
  in_work("chmod 0 x");
  work_->restore(repository_->base_commit());
  EXPECT_EQ(in_work("ls; cat dir/b"), "a\ndir\ntwo\n");
}

TEST_F(Snapshots, TrackedFilesStayTrackedInIgnoredFolders) {
  commit("mkdir out.local; echo x >out.local/kept; git add -f out.local");
  start();
  EXPECT_THAT(edit("echo y >out.local/kept; echo y >out.local/new"), ElementsAre("M out.local/kept"));
  EXPECT_THAT(edit(": >.gitignore"), ElementsAre("M .gitignore", "A out.local/new"));
}

TEST_F(Snapshots, AChecksChangesAreUndoneAndItsFilesStayOut) {
  start();
  EXPECT_THAT(check("echo no >a; rm -r dir; ln -s ~ dir; mkdir cache; echo 1 >cache/x; echo 1 >cache/y; "
                    "touch .gitignore"),
              ElementsAre("a", "dir/b"));
  EXPECT_FALSE(exists(temp_.path() / "b"));
  EXPECT_EQ(in_work("cat a dir/b cache/x"), "one\ntwo\n1\n");
  EXPECT_THAT(edit("touch cache/x"), IsEmpty());
  EXPECT_THAT(edit("echo 2 >cache/y"), ElementsAre("A cache/y"));
}

TEST_F(Snapshots, UndoingDoesNotWriteThroughAHardLink) {
  start();
  EXPECT_THAT(check("ln -f dir/b a"), ElementsAre("a"));
  EXPECT_EQ(in_work("cat a dir/b"), "one\ntwo\n");
}

TEST_F(Snapshots, WhatSetUpWroteStaysAndStaysOut) {
  start();
  in_work(
      "echo locked >a; rm dir/b; mkdir deps deps.local; echo x >deps/x; echo x >deps.local/x; echo x "
      ">x.local");
  EXPECT_THAT(work_->keep_unrecorded(), ElementsAre("a", "dir/b"));
  EXPECT_THAT(check("echo no >a"), ElementsAre("a"));
  EXPECT_EQ(in_work("cat a; ls dir"), "locked\n");
  EXPECT_THAT(edit("touch a; echo mine >deps.local/mine"), IsEmpty());
  EXPECT_THAT(check("echo x >deps.local/later"), IsEmpty());
  EXPECT_THAT(edit("rm .gitignore"), ElementsAre("D .gitignore", "A deps.local/mine"));
  EXPECT_THAT(edit("echo edited >>a"), ElementsAre("M a"));
}

TEST_F(Snapshots, RestoreGoesBackAndForth) {
  start();
  edit("rm -r dir; echo file >dir; mkdir -p new/deep; echo x >new/deep/x; chmod +x a");
  const std::string edited = work_->commit();
  check("echo x >left");
  work_->restore(repository_->base_commit());
  EXPECT_EQ(in_work("git status --porcelain"), "?? left\n");
  EXPECT_FALSE(exists(work_->dir() / "new"));
  EXPECT_THAT(edit("true"), IsEmpty());
  work_->restore(edited);
  EXPECT_THAT(edit("test -x a; echo y >>new/deep/x"), ElementsAre("M new/deep/x"));
}

TEST_F(Snapshots, ARunResumesFromItsRepositoryAlone) {
  start();
  edit("echo more >>a");
  const auto reopened = Repository::open(repository_dir_);
  EXPECT_EQ(reopened->base_commit(), repository_->base_commit());
  const WorkTree resumed(*reopened, fresh_path(), work_->commit(), std::nullopt);
  EXPECT_EQ(base::read_file(resumed.dir() / "a"), "one\nmore\n");
  EXPECT_THAT(refusal([&] { Repository::open(temp_.path()); }), HasSubstr("never finished"));
}

TEST_F(Snapshots, GitWorksForTheAgent) {
  start();
  EXPECT_EQ(
      in_work("git diff-files --name-only; git status --porcelain; git remote; git branch --show-current"),
      "main\n");
  EXPECT_EQ(in_work("export HOME=/nonexistent; echo x >>a; git stash -q; git stash pop -q; git commit -qam "
                    "fix; git log --format=%s"),
            "fix\nchange\n");
  EXPECT_THAT(edit("true"), ElementsAre("M a"));
}

TEST_F(Snapshots, EverythingBelongsToTheOwnerAndObjectsAreReadable) {
  if (::getuid() != 0) GTEST_SKIP() << "only root can give files away";
  commit("ln -s a link");
  const mode_t mask = ::umask(077);
  start();
  WorkTree owned(*repository_, fresh_path(), repository_->base_commit(), base::Owner{70000, 70001});
  sh(owned.dir(), "rm -r dir");
  owned.undo_tracked_changes();
  edit("echo x >x");
  ::umask(mask);
  EXPECT_EQ(sh(owned.dir(), "find . ! -uid 70000 -o ! -gid 70001"), "");
  EXPECT_EQ(sh(owned.mounts().at(0).host, "find . ! -perm -o=r"), "");
}

TEST_F(Snapshots, WithNoSourceTheTreeIsEmpty) {
  repository_ = Repository::create(fresh_path(), std::nullopt, cache_);
  work_ = std::make_unique<WorkTree>(*repository_, fresh_path(), repository_->base_commit(), std::nullopt);
  EXPECT_THAT(edit("git status; ls -A >listing"), ElementsAre("A listing"));
  EXPECT_EQ(stored("listing"), ".git\nlisting\n");
  EXPECT_THAT(edit("rm listing"), ElementsAre("D listing"));
}

TEST_F(Snapshots, SeesAWriteThroughAMappingOnTmpfs) {
  start();
  const base::TempDir memory("/dev/shm");
  WorkTree tree(*repository_, memory.path() / "work", repository_->base_commit(), std::nullopt);
  const auto raise_first_letter = [&] {
    const base::Fd file = base::open_file(tree.dir() / "a", O_RDWR);
    void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    ASSERT_NE(page, MAP_FAILED);
    auto* letter = static_cast<volatile char*>(page);
    *letter = static_cast<char>(*letter + 1);
    ::munmap(page, 1);
  };
  EXPECT_THAT(tree.record("Nothing").changes, IsEmpty());
  raise_first_letter();
  EXPECT_EQ(repository_->read(tree.record("Edit").commit, "a", 100), "pne\n");
  raise_first_letter();
  EXPECT_THAT(tree.undo_tracked_changes(), ElementsAre("a"));
  EXPECT_THAT(tree.keep_unrecorded(), IsEmpty());
  raise_first_letter();
  EXPECT_THAT(tree.keep_unrecorded(), ElementsAre("a"));
}

// One rule file of nearly 1 MiB, linked into so many folders, each inside the last.
std::string long_rule_files(const std::string& name, int count) {
  return "head -c 1040000 /dev/zero | tr '\\0' '#' >rules; top=$PWD; for n in $(seq " +
         std::to_string(count) + "); do mkdir -p d; cd d; ln -f \"$top/rules\" " + name + "; done\n";
}

TEST_F(Snapshots, RefusesIgnoreRulesThatWouldFillMemoryOrTakeForEver) {
  start();
  EXPECT_THAT(edit(long_rule_files(".gitignore", 16)), Not(IsEmpty()));
  EXPECT_THAT(refusal([&] { edit(long_rule_files(".gitignore", 17)); }), HasSubstr("too long"));
  start();
  EXPECT_THAT(refusal([&] { check(long_rule_files(".gitignore", 16) + "touch $(seq 1100)"); }),
              HasSubstr("too long"));
}

TEST_F(Snapshots, RefusesAttributesThatWouldFillMemory) {
  commit("(" + long_rule_files(".gitattributes", 2) + ")");
  start();
  commit("(" + long_rule_files(".gitattributes", 17) + ")");
  EXPECT_THAT(refusal([&] { start(); }), HasSubstr("16 MiB together"));
}

TEST_F(Snapshots, DoesNotReadAllTheSparseFilesThatAToolLeaves) {
  commit("touch $(seq 17)");
  start();
  EXPECT_THAT(check("truncate -s 1M 1; truncate -s 1G $(seq 100 120)"), ElementsAre("1"));
  EXPECT_THAT(refusal([&] { check("truncate -s 1G $(seq 17)"); }), HasSubstr("16 GiB"));
  EXPECT_THAT(refusal([&] { work_->keep_unrecorded(); }), HasSubstr("16 GiB"));
}

}  // namespace
}  // namespace bulkhead::clone
