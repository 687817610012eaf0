#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

class Submodules : public CloneTest {
 protected:
  Submodules() {
    sh(temp_.path(),
       "git init -q inner; cd inner; echo deep >data; git add .; git commit -qm inner; cd ..\n"
       "git init -q lib; cd lib; echo lib >data; git submodule add -q ../inner inner; git add .; git commit "
       "-qm lib");
    commit(
        "git submodule add -q --name library ../lib vendor/lib; git submodule update -q --init --recursive");
  }
};

TEST_F(Submodules, AreFilledAtEveryDepthAndStayOutOfTheResult) {
  in_source("git -C vendor/lib config core.fsmonitor \"touch $HOME/obeyed\"");
  const std::string before = source_fingerprint();
  start();
  EXPECT_EQ(in_work("cat vendor/lib/data vendor/lib/inner/data; git status --porcelain"), "lib\ndeep\n");
  EXPECT_THAT(check("rm -r vendor/lib/inner"), ElementsAre("vendor/lib/inner", "vendor/lib/inner/data"));
  EXPECT_THAT(edit("echo more >>a; touch vendor/lib/inner/data"), ElementsAre("M a"));
  EXPECT_EQ(source_fingerprint(), before);
  EXPECT_FALSE(exists(temp_.path() / "obeyed"));
  repository_->keep_only({work_->commit()});
  EXPECT_EQ(base::read_file(WorkTree(*repository_, fresh_path(), work_->commit(), {}).dir() /
                            "vendor/lib/inner/data"),
            "deep\n");
}

TEST_F(Submodules, AnEditInsideIsLeftOutButRemovalIsRecorded) {
  start();
  EXPECT_THAT(edit("echo more >>a; echo more >>vendor/lib/inner/data; echo canary >vendor/lib/new"),
              ElementsAre("M a"));
  EXPECT_THAT(skipped_, ElementsAre(HasSubstr("'vendor/lib/inner/data' is inside the submodule 'vendor/lib'"),
                                    HasSubstr("'vendor/lib/new'")));
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
  EXPECT_THAT(edit("echo more >>a"), ElementsAre("M a"));
  EXPECT_THAT(skipped_, IsEmpty());
  work_->restore(work_->commit());
  EXPECT_EQ(in_work("cat vendor/lib/inner/data; ls vendor/lib"), "deep\ndata\ninner\n");
  EXPECT_THAT(edit("rm -r vendor"), ElementsAre("D vendor/lib"));
  work_->restore(repository_->base_commit());
  EXPECT_EQ(in_work("cat vendor/lib/inner/data"), "deep\n");
}

TEST_F(Submodules, ComeFromTheGitDirectoryWhenNotCheckedOut) {
  in_source("git worktree add -q ../linked");
  source_ = temp_.path() / "linked";
  start();
  EXPECT_EQ(in_work("cat vendor/lib/inner/data"), "deep\n");
}

TEST_F(Submodules, OneThatWasNeverFetchedStaysEmptyWithANotice) {
  start();
  EXPECT_THAT(repository_->notices(), IsEmpty());
  in_source("git clone -q . ../plain");
  source_ = temp_.path() / "plain";
  start();
  EXPECT_EQ(in_work("ls -A vendor/lib; git status --porcelain"), "");
  EXPECT_THAT(repository_->notices(), ElementsAre(HasSubstr("'vendor/lib' was never fetched")));
}

TEST_F(Submodules, OneWhoseCopyLacksTheCommitIsRefusedUnlessSwitchedOff) {
  in_source("git update-index --cacheinfo 160000,$(printf %040d 1),vendor/lib; git commit -qm moved");
  EXPECT_THAT(refusal([&] { start("ignore"); }), HasSubstr("submodule 'vendor/lib' has no local copy"));
  in_source("git config submodule.library.active false");
  start("ignore");
  EXPECT_EQ(in_work("ls -A vendor/lib"), "");
}

TEST_F(Submodules, UncommittedWorkInsideIsNeverLeftOutSilently) {
  in_source("echo more >>vendor/lib/inner/data");
  EXPECT_THAT(refusal([&] { start(); }), HasSubstr("'vendor/lib/inner/data'"));
  EXPECT_THAT(refusal([&] { start("include"); }), HasSubstr("change to a submodule"));
  in_source("git -C vendor/lib/inner checkout -q .; git submodule add -q ../inner second");
  EXPECT_THAT(refusal([&] { start("include"); }), HasSubstr("'second'"));
}

class Lfs : public CloneTest {
 protected:
  Lfs() {
    commit(
        "git lfs install --local >/dev/null; git lfs track '*.bin' >/dev/null; seq 1000 >big.bin; : "
        ">empty.bin");
  }
};

TEST_F(Lfs, FilesAreFilledAndEditsAreStoredAsPointers) {
  in_source("touch big.bin");
  start();
  EXPECT_EQ(in_work("wc -l <big.bin; git status --porcelain"), "1000\n");
  EXPECT_THAT(edit("touch big.bin empty.bin"), IsEmpty());
  EXPECT_THAT(edit("seq 2000 >big.bin"), ElementsAre("M big.bin"));
  EXPECT_EQ(stored("big.bin"), in_source("seq 2000 | git lfs pointer --file=/dev/stdin 2>/dev/null"));
  EXPECT_THAT(check("rm big.bin"), ElementsAre("big.bin"));
  EXPECT_EQ(in_work("wc -l <big.bin"), "2000\n");

  const base::Path bundle = fresh_path();
  repository_->export_bundle(work_->commit(), bundle);
  const auto elsewhere = Repository::create(fresh_path(), inspect_source({source_}), cache_);
  const WorkTree again(*elsewhere, fresh_path(), elsewhere->import_bundle(bundle).commit, {});
  EXPECT_EQ(sh(again.dir(), "wc -l <big.bin"), "2000\n");

  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("git switch -q result; wc -l <big.bin"), "2000\n");
}

TEST_F(Lfs, UncommittedContentIsIncluded) {
  in_source("seq 5 >big.bin");
  start("include");
  EXPECT_EQ(in_work("wc -l <big.bin"), "5\n");
  EXPECT_THAT(stored("big.bin"), testing::StartsWith("version "));
}

TEST_F(Lfs, PromotedContentStaysOpenToTheGroupThatSharesTheRepository) {
  in_source("rm -rf .git/lfs/tmp; chmod -R g+w .git/lfs; find .git/lfs -type d -exec chmod g+s {} +");
  start();
  edit("seq 2000 >big.bin");
  repository_->promote(work_->commit(), source_, "result");
  EXPECT_EQ(in_source("find .git/lfs/objects -type d ! -perm -2070"), "");
}

TEST_F(Lfs, MissingContentIsRefusedByName) {
  in_source("rm -r .git/lfs/objects");
  EXPECT_THAT(refusal([&] { start(); }), testing::AllOf(HasSubstr("'big.bin'"), HasSubstr("git lfs pull")));
}

TEST_F(Lfs, ContentThatWasNeverFetchedStaysAPointerWithANotice) {
  in_source("GIT_LFS_SKIP_SMUDGE=1 git clone -q . ../plain");
  source_ = temp_.path() / "plain";
  start();
  EXPECT_EQ(in_work("cat big.bin"), stored("big.bin"));
  EXPECT_THAT(edit("touch big.bin"), IsEmpty());
  EXPECT_THAT(repository_->notices(), ElementsAre(HasSubstr("'big.bin' was never fetched")));
}

using Conversions = CloneTest;

TEST_F(Conversions, CheckoutAndSnapshotAgreeWithGit) {
  commit(R"(printf 'old\r\n' >legacy.auto; git add legacy.auto
    printf '%s\r\n' '[attr]dos text eol=crlf' '*.bat dos' '*.auto text=auto' '*.guess text=auto eol=crlf' '*.id ident' \
      '"sp ace\056q" eol=crlf' 'raw.bat binary' '*.wide working-tree-encoding=UTF-16LE-BOM eol=crlf' >.gitattributes
    echo '*.bat eol=lf' >dir/.gitattributes
    for f in x.bat raw.bat dir/x.bat x.auto x.guess 'sp ace.q'; do printf 'a\nb\n' >"$f"; done
    printf 'a\0\n' >nul.guess; printf '$Id$ $Id: x $ $Idle$ $Id:\n$' >x.id; printf '\377\376a\0\n\0' >x.wide)");
  in_source("rm -r ./*; git checkout -q .");
  start();
  in_work("diff -r -x .git . " + source_.string());
  EXPECT_EQ(in_work("cat x.bat dir/x.bat"), "a\r\nb\r\na\nb\n");
  EXPECT_THAT(edit("touch ./*"), IsEmpty());
  const std::string script =
      R"(for f in *.bat dir/x.bat *.auto *.guess *.q *.id; do printf 'c\r\nd\n' >>"$f"; done; printf 'b\0' >>x.wide)";
  edit(script);
  commit(script);
  EXPECT_EQ(repository_->tree_of(work_->commit()) + "\n", in_source("git rev-parse HEAD^{tree}"));
}

TEST_F(Conversions, AStepsAttributesChangeNothing) {
  start();
  edit(R"(echo '* text eol=crlf ident -diff filter=lfs' >.gitattributes; printf 'x\r\n$Id: y $\n' >a)");
  edit("echo more >>dir/b");
  EXPECT_EQ(stored("a") + stored("dir/b"), "x\r\n$Id: y $\ntwo\nmore\n");
  EXPECT_THAT(diff(), HasSubstr("\n+more\n"));
  const WorkTree clean(*repository_, fresh_path(), work_->commit(), {});
  in_work("diff -r -x .git . " + clean.dir().string());
}

}  // namespace
}  // namespace bulkhead::clone
