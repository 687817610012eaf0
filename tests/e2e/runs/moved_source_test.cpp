// A result outlives the place where its run started.

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

using MovedSource = EndToEnd;

TEST_F(MovedSource, TheLatestRunIsFoundInTheMovedRepositoryAndInNoOther) {
  const std::string id = succeeded(loop(kFix))["run_id"];
  const base::Path moved = temp.path() / "moved";
  std::filesystem::rename(repo, moved);
  repo = cwd = temp.path() / "unrelated";
  create_directory(repo);
  git({"init", "--quiet"});
  EXPECT_THAT(bulkhead({"promote"}).err, HasSubstr("no runs here"));
  EXPECT_THAT(bulkhead({"promote", id}).err, HasSubstr("--workdir"));
  EXPECT_EQ(git({"branch"}), "");

  const Outcome promoted = bulkhead({"promote", "--workdir", moved, "--to", "result"});
  ASSERT_EQ(promoted.status, 0) << promoted;
  repo = moved;
  EXPECT_EQ(git({"diff", "--name-only", "HEAD", "result"}), "calc.sh\n");
}

TEST_F(MovedSource, ARemovedWorktreesResultGoesToItsRepository) {
  cwd = temp.path() / "linked";
  git({"worktree", "add", "--quiet", cwd});
  const std::string id = succeeded(loop(kFix))["run_id"];
  git({"worktree", "remove", std::exchange(cwd, repo)});
  const Outcome promoted = bulkhead({"promote", id, "--to", "result"});
  ASSERT_EQ(promoted.status, 0) << promoted;
  EXPECT_EQ(git({"diff", "--name-only", "HEAD", "result"}), "calc.sh\n");
}

}  // namespace
}  // namespace bulkhead::test
