#include "tests/clone/fixture.h"

namespace bulkhead::clone {
namespace {

using Refs = CloneTest;

TEST_F(Refs, TagsThatTheCommitReachesComeAlongAndNoOthers) {
  in_source("git tag light; git tag -am inner inner; git tag -am outer v1 inner 2>&1; git tag -d inner");
  in_source("git tag -am canary blob $(echo canary | git hash-object -w --stdin); git switch -qc private");
  commit("echo canary >plans");
  in_source("git tag -am canary v9; git tag light9; git switch -q main");
  commit("echo later >a");
  in_source("git gc -q; git tag -am late v2");
  start();
  EXPECT_EQ(in_work("git fsck --no-dangling; git tag; git describe"), "light\nv1\nv2\nv2\n");
  EXPECT_THAT(all_objects(), Not(HasSubstr("canary")));
  // The cache holds no tag, so one that is withdrawn is gone.
  in_source("git tag -d v2");
  start();
  EXPECT_THAT(all_objects(), Not(HasSubstr("tag v2")));
  repository_->keep_only({});
  work_ = std::make_unique<WorkTree>(*repository_, fresh_path(), repository_->base_commit(), std::nullopt);
  EXPECT_EQ(in_work("git fsck --no-dangling; git tag"), "");
}

TEST_F(Refs, ABaseBranchThatMovedOnStandsAtTheForkPoint) {
  in_source("git branch -m stable; git branch private; git clone -q . ../copy");
  commit("echo canary >plans");
  source_ = temp_.path() / "copy";
  in_source("git fetch -q; git branch main; git branch mine; git switch -qc team/feature");
  commit("echo x >new");
  start();
  EXPECT_EQ(in_work("git branch --show-current; git diff --name-only origin/stable... --; git remote\n"
                    "git diff --name-only origin/HEAD... --; git diff --name-only main... --"),
            "team/feature\nnew\nnew\nnew\n");
  EXPECT_THAT(all_objects() + in_work("git fsck; git branch -a"),
              Not(testing::ContainsRegex("canary|private|mine")));
}

TEST_F(Refs, HeadIsDetachedUnlessABranchLeadsToIt) {
  in_source("git switch -qc topic");
  commit("echo x >new");
  start("", std::string(base::trim(in_source("git rev-parse HEAD"))));
  EXPECT_EQ(in_work("git branch --show-current"), "topic\n");
  in_source("git switch -q --detach");
  start();
  EXPECT_EQ(in_work("git branch --show-current; git diff --name-only main... --"), "new\n");
}

}  // namespace
}  // namespace bulkhead::clone
