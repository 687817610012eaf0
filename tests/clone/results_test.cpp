#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

class Results : public CloneTest {
 protected:
  std::string edited_from_base(const std::string& script) {
    work_->restore(repository_->base_commit());
    edit(script);
    return work_->commit();
  }
};

TEST_F(Results, ThePatchForAJudgeHidesNothing) {
  start();
  edit(R"sh(printf '#\0\nrun("\033]\342\200\213")\r\n' >script)sh");
  EXPECT_THAT(repository_->patch_within(repository_->base_commit(), work_->commit(), 1000).value(),
              HasSubstr("+#\\x00\n+run(\"\\x1b]<U+200B>\")<CR>\n"));
}

TEST_F(Results, TheDiffApplies) {
  start();
  edit("printf '\\0\\1' >binary; chmod +x a; printf 'no end' >>a; rm -r dir; ln -s a dir; echo x >'é \"q\"'");
  base::write_file(temp_.path() / "patch", diff());
  EXPECT_EQ(in_source("git apply --index ~/patch; git write-tree"),
            repository_->tree_of(work_->commit()) + "\n");
  EXPECT_THAT(diff(DiffForm::stat), HasSubstr("5 files changed"));
  EXPECT_THAT(refusal([&] { repository_->patch_within("--output=x", work_->commit(), 100); }),
              HasSubstr("not the full name"));
}

TEST_F(Results, ReadGivesOnlyRegularFilesWithinTheLimit) {
  commit("ln -s a link");
  start();
  EXPECT_EQ(repository_->read(work_->commit(), "dir/b", 4), "two\n");
  EXPECT_EQ(repository_->read(work_->commit(), "dir/b", 3), std::nullopt);
  for (const char* path : {"dir", "link", "a/b", "missing", "", "../a"})
    EXPECT_EQ(stored(path), "(absent)") << path;
}

TEST_F(Results, PromoteAddsOneBranchAndNeverMovesOne) {
  start();
  edit("echo more >>a");
  const auto promote = [&](const std::string& branch) {
    return refusal([&] { repository_->promote(work_->commit(), source_, branch); });
  };
  const std::string before = source_fingerprint();
  EXPECT_THAT(promote("main"), HasSubstr("already exists"));
  for (const char* name : {"-f", "a..b", "HEAD", "", "x y"})
    EXPECT_THAT(promote(name), HasSubstr("not a valid")) << name;
  EXPECT_EQ(source_fingerprint(), before);
  repository_->promote(work_->commit(), source_, "bulkhead/x");
  repository_->promote(repository_->base_commit(), source_, "same");
  EXPECT_EQ(in_source("git fsck --strict; git status --porcelain; git branch; git show bulkhead/x:a"),
            "  bulkhead/x\n* main\n  same\none\nmore\n");
}

TEST_F(Results, PromoteWorksAfterTheSourceLostItsCommit) {
  start();
  edit("echo more >>a");
  in_source("git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now");
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("git fsck; git rev-list --count result"), "2\n");
}

TEST_F(Results, PromoteWorksWhenNeitherSideHasTheHistory) {
  commit("echo second >c");
  commit("echo third >c");
  start();
  edit("echo more >>a");
  const std::string result = work_->commit();
  repository_->keep_only({result});
  const std::string forget = "; git reflog expire --expire=now --all; git gc -q --prune=now";
  in_source("git commit -q --amend -m other" + forget);
  EXPECT_TRUE(repository_->shares_history_with(source_));
  EXPECT_EQ(repository_->promote(result, source_, "amended"), result);

  in_source("git fsck; git branch -D amended; git reset -q $(git commit-tree -m anew HEAD^{tree})" + forget);
  EXPECT_FALSE(repository_->shares_history_with(source_));
  const std::string tip = repository_->promote(result, source_, "result");
  EXPECT_EQ(repository_->tree_of(tip), repository_->tree_of(result));
  EXPECT_EQ(in_source("git fsck --strict; git cherry-pick result >/dev/null; cat a"), "one\nmore\n");
}

TEST_F(Results, PromoteRefusesAHostileSubmoduleList) {
  start();
  edit(R"(printf '[submodule "../x"]\npath = x\nurl = -u./x\n' >.gitmodules)");
  EXPECT_THAT(refusal([&] { repository_->promote(work_->commit(), source_, "result"); }),
              HasSubstr("gitmodules"));
  EXPECT_EQ(in_source("git branch"), "* main\n");
}

TEST_F(Results, ABundleCarriesIncludedWorkAndTheResult) {
  in_source("git clone -q . ../elsewhere; echo dirty >>a");
  start("include");
  edit("echo more >>a");
  const base::Path file = temp_.path() / "bundle";
  repository_->export_bundle(work_->commit(), file);

  const Source source =
      inspect_source({temp_.path() / "elsewhere", read_bundle(file).source_commit, "ignore"});
  const auto other = Repository::create(fresh_path(), source, cache_);
  EXPECT_EQ(other->import_bundle(file).commit, work_->commit());
  EXPECT_EQ(other->base_commit(), repository_->base_commit());
  EXPECT_EQ(other->read(work_->commit(), "a", 100), "one\ndirty\nmore\n");
  EXPECT_EQ(sh(source.top, "git fetch -q ../bundle result; git rev-parse FETCH_HEAD"),
            work_->commit() + "\n");

  EXPECT_THAT(refusal([&] { Repository::create(fresh_path(), {}, cache_)->import_bundle(file); }),
              HasSubstr("was made from"));
  sh(temp_.path(), "truncate -s -30 bundle");
  EXPECT_THAT(refusal([&] { other->import_bundle(file); }), HasSubstr("damaged"));
  EXPECT_THAT(refusal([&] { read_bundle(source_ / "a"); }), HasSubstr("not a bundle"));
}

TEST_F(Results, ABundleOfARunThatChangedNothing) {
  start();
  const base::Path file = fresh_path();
  repository_->export_bundle(work_->commit(), file);
  EXPECT_EQ(Repository::create(fresh_path(), inspect_source({source_}), cache_)->import_bundle(file).commit,
            work_->commit());
}

TEST_F(Results, MergeJoinsEditsAndNamesConflictsUnderNoAttribute) {
  commit("seq 20 >a; echo '* merge=union' >.gitattributes");
  start();
  const std::string top = edited_from_base("sed -i 1s/1/top/ a; echo x >x");
  const std::string bottom = edited_from_base("echo bottom >>a; rm dir/b");
  const std::string rival = edited_from_base("sed -i 1s/1/rival/ a; echo y >x");
  const Merge joined = repository_->merge(top, bottom, "Merge");
  EXPECT_THAT(joined.conflicts, IsEmpty());
  work_->restore(joined.commit);
  EXPECT_EQ(in_work("sed -n '1p;$p' a; ls"), "top\nbottom\na\nx\n");
  const Merge clash = repository_->merge(top, rival, "Merge");
  EXPECT_EQ(clash.commit, "");
  EXPECT_THAT(clash.conflicts, ElementsAre("a", "x"));
}

TEST_F(Results, KeepOnlyDropsHistoryAndOtherAttempts) {
  commit("echo canary >a");
  commit("echo clean >a");
  start();
  edited_from_base("echo canary >dir/b");
  const std::string result = edited_from_base("echo more >>a");
  for (int round = 0; round < 2; ++round) repository_->keep_only({result});
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
  EXPECT_THAT(diff(), HasSubstr("+more"));
  repository_->promote(result, source_, "result");
  EXPECT_EQ(in_source("git fsck; git rev-list --count result"), "4\n");
}

}  // namespace
}  // namespace bulkhead::clone
