#include <thread>

#include "clone/history.h"
#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

class Sources : public CloneTest {
 protected:
  std::string start_refusal(const std::string& dirty = "", const std::string& branch = "") {
    return refusal([&] { start(dirty, branch); });
  }

  void continue_in_clone(const std::string& flags) {
    const base::Path copy = fresh_path();
    in_source("git config uploadpack.allowFilter true; git clone -q " + flags + " file://$PWD " +
              copy.string());
    source_ = copy;
  }

  // Commits a tree that git itself would not write. Each entry is a mode and a name.
  std::string hostile_commit(const base::Strings& entries) {
    const std::string blob = in_source("git cat-file tree HEAD:dir | tail -c 20");
    std::string tree;
    for (const std::string& entry : entries) tree += entry + '\0' + blob;
    base::write_file(temp_.path() / "tree", tree);
    return std::string(
        base::trim(in_source("git commit-tree -m x $(git hash-object -w -t tree --literally ~/tree)")));
  }
};

TEST_F(Sources, OnlyWhatTheCommitReachesComesAlong) {
  in_source("git remote add origin https://user:canary@example.test/r; git switch -qc private");
  commit("echo canary >plans");
  start();
  EXPECT_THAT(all_objects(), HasSubstr("canary"));
  in_source("git switch -q main; echo canary >a; git stash -q; git gc -q; git replace main private");
  start("ignore");
  EXPECT_THAT(all_objects() + in_work("git config -l; ls"), Not(testing::ContainsRegex("canary|plans")));
  EXPECT_EQ(in_source("find . -type f -links +1"), "");
}

TEST_F(Sources, TheSourceIsLeftAsItWasAndItsConfigIsNotObeyed) {
  commit("echo '* filter=x diff=x' >.gitattributes");
  in_source(
      "git update-index --split-index; touch a; echo new >.gitattributes; git checkout -q .gitattributes\n"
      "mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ~/obeyed\\n' >.git/hooks/reference-transaction\n"
      "sed -i \"s|~|$HOME|\" .git/hooks/*; chmod +x .git/hooks/*; h=$PWD/.git/hooks/reference-transaction\n"
      "for key in core.fsmonitor filter.x.clean filter.x.smudge core.alternateRefsCommand; do git config "
      "$key $h; done\n"
      "git config core.worktree ~; touch a");
  const std::string before = source_fingerprint();
  start();
  start("include");
  EXPECT_EQ(in_work("ls"), "a\ndir\n");
  edit("echo more >>a");
  EXPECT_EQ(source_fingerprint(), before);
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_FALSE(exists(temp_.path() / "obeyed"));
}

TEST_F(Sources, AnotherUsersRepositoryNeedsSafeDirectory) {
  if (::getuid() != 0) GTEST_SKIP() << "only root can give files away";
  in_source("git config safe.directory '*'; git config --global safe.directory $PWD; chown -R 70000 .");
  EXPECT_THAT(start_refusal(), HasSubstr("safe.directory"));
  ::setenv("HOME", temp_.path().c_str(), 1);
  EXPECT_NO_THROW(start());
  ::setenv("HOME", "/nonexistent", 1);
}

TEST_F(Sources, BadRequestsNameTheCause) {
  EXPECT_THAT(refusal([&] { inspect_source({temp_.path() / "nowhere"}); }),
              HasSubstr("not in a git repository"));
  EXPECT_THAT(start_refusal("", "missing"), HasSubstr("no branch or commit 'missing'"));
  EXPECT_THAT(start_refusal("", "--all"), HasSubstr("no branch or commit"));
  EXPECT_THAT(start_refusal("", "HEAD^{tree}"), HasSubstr("is not a commit"));
  EXPECT_THROW(start("maybe"), policy::UsageError);
}

TEST_F(Sources, ALinkedWorktreeWithADetachedHead) {
  in_source("git worktree add -q --detach ../linked");
  source_ = temp_.path() / "linked";
  commit("echo linked >a");
  start();
  EXPECT_EQ(in_work("cat a"), "linked\n");
  edit("echo more >>a");
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(sh(temp_.path() / "source", "git show result:a"), "linked\nmore\n");
}

TEST_F(Sources, AnotherBranchOrATag) {
  in_source("git tag -am first v1; git tag topic; git switch -qc topic");
  commit("echo topic >a");
  in_source("git switch -q main");
  commit("echo main >a");
  in_source("echo dirty >a");
  start("", "topic");
  EXPECT_EQ(in_work("cat a; git branch --show-current"), "topic\ntopic\n");
  start("", "v1");
  EXPECT_EQ(in_work("cat a"), "one\n");
  EXPECT_THAT(start_refusal("include", "topic"), HasSubstr("not checked out"));
}

TEST_F(Sources, ASubfolderMustBeInTheCommit) {
  const Source found = inspect_source({source_ / "dir"});
  EXPECT_EQ(found.top, canonical(source_));
  EXPECT_EQ(found.subdir, "dir");
  source_ /= "out.local";
  create_directory(source_);
  EXPECT_THAT(start_refusal(), HasSubstr("'out.local' is not in the commit"));
  EXPECT_FALSE(exists(repository_dir_));
}

TEST_F(Sources, AnUnbornBranch) {
  in_source("rm -rf .git; git init -q");
  EXPECT_THAT(start_refusal(), HasSubstr("--dirty"));
  start("include");
  EXPECT_THAT(edit("echo more >>a"), ElementsAre("M a"));
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("git fsck --no-dangling; git show result:dir/b"), "two\n");
}

TEST_F(Sources, ABareRepository) {
  continue_in_clone("--bare");
  start();
  edit("echo more >>a");
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("git show result:a"), "one\nmore\n");
}

TEST_F(Sources, AShallowCloneAndTheSameOneDeepened) {
  commit("echo second >a");
  continue_in_clone("--depth 1");
  start();
  EXPECT_EQ(in_work("git rev-list --count HEAD; cat a"), "1\nsecond\n");
  edit("echo more >>a");
  repository_->promote(work_->commit(), source_, "result");
  in_source("git fsck; git fetch -q --unshallow");
  start();
  EXPECT_EQ(in_work("git rev-list --count HEAD"), "2\n");
}

TEST_F(Sources, APartialCloneGivesItsCommitAndNeverFetches) {
  commit("echo second >a");
  continue_in_clone("--filter=tree:0");
  const std::string before = source_fingerprint();
  start();
  EXPECT_EQ(in_work("git log -p >/dev/null; cat a"), "second\n");
  EXPECT_THAT(repository_->notices(), ElementsAre(HasSubstr("without the history")));
  EXPECT_THAT(start_refusal("", "HEAD~1"), HasSubstr("partial clone"));
  EXPECT_EQ(source_fingerprint(), before);
}

TEST_F(Sources, ASparseCheckoutGivesTheWholeTree) {
  in_source("git sparse-checkout set --sparse-index elsewhere; test ! -e dir");
  start();
  in_source("echo more >>a");
  start("include");
  EXPECT_EQ(in_work("cat a dir/b"), "one\nmore\ntwo\n");
}

TEST_F(Sources, ASha256Repository) {
  commit("rm -rf .git; git init -q --object-format=sha256");
  start();
  EXPECT_THAT(edit("git diff-files --quiet; echo more >>dir/b; git commit -qam x"), ElementsAre("M dir/b"));
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("git fsck; git rev-parse result"), work_->commit() + "\n");
  EXPECT_EQ(work_->commit().size(), 64U);
}

TEST_F(Sources, UncommittedWorkNeedsAChoiceAndIgnoredFilesStayBehind) {
  commit("echo x >old.local; git add -f old.local");
  in_source(
      "mkdir -p .git/info; echo private >.git/info/exclude; git config core.excludesFile $HOME/ignore\n"
      "echo personal >~/ignore; for f in key.local private personal; do echo canary >$f; done; echo x "
      ">loop.yml");
  EXPECT_NO_THROW(inspect_source({source_, "", "", source_ / "loop.yml"}));
  in_source(
      "echo more >>a; git mv dir/b moved; ln -s ~/ignore link; git rm -q --cached old.local; echo canary "
      ">old.local");
  EXPECT_THAT(start_refusal(), testing::AllOf(HasSubstr("'a'"), HasSubstr("--dirty include")));
  start("include");
  EXPECT_EQ(in_work("ls; cat a; git status --porcelain"), "a\nlink\nloop.yml\nmoved\none\nmore\n");
  EXPECT_THAT(all_objects(), Not(testing::ContainsRegex("canary|personal")));
  start("ignore");
  EXPECT_EQ(in_work("ls"), "a\ndir\nold.local\n");
}

TEST_F(Sources, SettingsThatDescribeTheWorkTreeDoNotMakeItDirty) {
  in_source(
      "git config core.fileMode false; git config core.autocrlf true; chmod +x a; printf 'one\\r\\n' >a");
  start();
  in_source("printf 'more\\r\\n' >>a");
  start("include");
  EXPECT_EQ(in_work("test ! -x a; cat a"), "one\nmore\n");
}

TEST_F(Sources, UncommittedWorkThatACommitCannotHoldIsRefused) {
  commit("echo 'secret filter=crypt' >.gitattributes");
  in_source("echo x >secret");
  EXPECT_THAT(start_refusal("include"), HasSubstr("filter 'crypt'"));
  in_source("rm secret; git init -q inner; touch inner/x");
  EXPECT_THAT(start_refusal("include"), HasSubstr("repository of its own"));
}

TEST_F(Sources, HostileTreesAreRefused) {
  for (const char* name : {"..", ".", ".git", ".GIT", "git~1", "a/b"}) {
    EXPECT_THAT(start_refusal("", hostile_commit({std::string("100644 ") + name})), HasSubstr("unsafe name"))
        << name;
  }
  EXPECT_THAT(start_refusal("", hostile_commit({"120000 x", "100644 x"})), HasSubstr("twice"));
  start("", hostile_commit({"100664 x"}));
  EXPECT_EQ(in_work("cat x"), "two\n");
}

TEST_F(Sources, AnObjectThatIsNotWhatItsNameSaysIsRefused) {
  in_source("at() { git rev-parse HEAD:$1 | sed 's|..|.git/objects/&/|'; }; cp -f $(at dir/b) $(at a)");
  EXPECT_THAT(start_refusal("ignore"), testing::ContainsRegex("git fsck|missing"));
}

TEST_F(Sources, TheCacheServesDescendantsButNotAmendedCommits) {
  commit("echo canary >secret");
  start();
  commit("echo later >a");
  start();
  EXPECT_EQ(sh(repository_dir_, "ls objects/pack/*.pack | wc -l"), "3\n");
  in_work("git fsck");
  in_source("git reset -q --hard HEAD~2");
  commit("echo clean >secret");
  start();
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
}

TEST_F(Sources, AmendingAndRebasingShareTheEarlierHistory) {
  commit("head -c 1000000 /dev/urandom >old");
  commit("rm old");
  in_source("for n in $(seq 10); do git commit -qm $n --allow-empty; done");
  for (const char* rewrite : {"true", "git reset -q HEAD~1", "git reset -q HEAD~3"}) {
    commit(std::string(rewrite) + "; date +%N >a");
    start();
    EXPECT_EQ(in_work("git fsck"), "");
    EXPECT_EQ(sh(cache_, "find . -size +500k -printf '%i\\n' | sort -u | wc -l"), "1\n") << rewrite;
  }
}

TEST_F(Sources, AnEntryOfTheCacheHoldsNothingOfABranchThatWasMergedLater) {
  in_source("git switch -qc side");
  commit("echo canary >secret");
  start();
  in_source("git switch -q main");
  commit("echo later >a");
  in_source("git merge -q --no-edit side");
  start();
  in_source("git reset -q --hard HEAD~1");
  start();
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
}

TEST_F(Sources, ADamagedCacheIsRebuiltAndAnIntactOneIsNot) {
  const auto pack_is_shared_with_last_run = [&] {
    const std::string inodes = "stat -c %i objects/pack/*.pack";
    const std::string before = sh(repository_dir_, inodes);
    start();
    return sh(repository_dir_, inodes) == before;
  };
  start();
  EXPECT_TRUE(pack_is_shared_with_last_run());
  for (const char* damage : {"rm *.pack", "rm *.idx", "rm *", "chmod u+w *; truncate -s 0 *.pack",
                             "chmod u+w *; echo x | dd of=$(ls *.pack) bs=1 seek=40 conv=notrunc"}) {
    sh(cache_, std::string("sleep 0.02; cd */*/*; ") + damage);
    EXPECT_FALSE(pack_is_shared_with_last_run()) << damage;
    in_work("git fsck");
  }
  sh(cache_, "rm */*/*/*.idx");
  commit("echo later >a");
  start();
  EXPECT_EQ(in_work("git fsck; git show HEAD^:a"), "one\n");
}

TEST_F(Sources, CollectingTheCacheLeavesRunsWhole) {
  start();
  EXPECT_EQ(collect_cache(cache_), 0U);
  EXPECT_NE(sh(cache_, "find . -type f"), "");
  collect_cache(cache_, std::chrono::seconds(0));
  EXPECT_EQ(sh(cache_, "find . -mindepth 2"), "");
  EXPECT_EQ(in_work("git fsck; git show HEAD:a"), "one\n");
}

TEST_F(Sources, ParallelRunsAndCollectionShareTheCache) {
  const Source source = inspect_source({source_});
  std::vector<std::jthread> runs;
  runs.reserve(6);
  for (int count = 0; count < 6; ++count) {
    runs.emplace_back([&, dir = fresh_path()] {
      EXPECT_EQ(Repository::create(dir, source, cache_)->read(source.commit, "a", 10), "one\n");
      collect_cache(cache_, std::chrono::seconds(0));
    });
  }
}

}  // namespace
}  // namespace bulkhead::clone
