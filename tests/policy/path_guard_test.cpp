#include "policy/path_guard.h"

#include <gmock/gmock.h>

namespace bulkhead::policy {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(BlockedPaths, DefaultsCoverTestsAtAnyDepthAndNothingElse) {
  const BlockedPaths paths{.blocked = BlockedPaths::guarded_by_request()};
  for (const char* file : {"tests/a.py", "pkg/x/test/deep/a.js", "a/conftest.py", "a/b_test.go",
                           "src/a.test.ts", "infra/main.tf", ".env", "web/.env"}) {
    EXPECT_TRUE(paths.blocks(file)) << file;
  }
  for (const char* file :
       {"calc.py", "test", "contest/a.py", "latest.py", "src/infra/db.ts", ".env.example"}) {
    EXPECT_FALSE(paths.blocks(file)) << file;
  }
}

TEST(BlockedPaths, ExceptionsLiftOnlyWhatTheyName) {
  const BlockedPaths paths{.blocked = {"tests/"}, .unblocked = {"tests/data/"}, .allow_new = {"test_*.py"}};
  EXPECT_FALSE(paths.forbids("tests/data/a.json", false));
  EXPECT_FALSE(paths.forbids("tests/test_new.py", true));
  EXPECT_TRUE(paths.forbids("tests/test_old.py", false));
  EXPECT_TRUE(paths.forbids("tests/conftest.py", true));
}

TEST(BlockedPaths, OnlyTheOutermostFoldersWithNoExceptionAreSealed) {
  const base::Strings files{"a.py", "tests/unit/a.py", "tests/data/b", "pkg/tests/tests/c"};
  BlockedPaths paths{.blocked = {"tests/"}};
  EXPECT_THAT(paths.sealed_folders(files), ElementsAre("pkg/tests", "tests"));
  paths.unblocked = {"./tests/data/*"};
  EXPECT_THAT(paths.sealed_folders(files), ElementsAre("pkg/tests", "tests/unit"));
  paths.allow_new = {"*.py"};
  EXPECT_THAT(paths.sealed_folders(files), IsEmpty());
}

TEST(Manifests, AreToldFromSourcesAndBuildFiles) {
  EXPECT_TRUE(is_manifest("web/package.json"));
  EXPECT_TRUE(is_manifest("requirements/dev.txt"));
  EXPECT_FALSE(is_manifest("Makefile"));
  EXPECT_TRUE(steers_the_check("Makefile"));
  EXPECT_FALSE(steers_the_check("src/main.rs"));
}

}  // namespace
}  // namespace bulkhead::policy
