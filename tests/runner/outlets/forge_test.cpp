#include "runner/outlets/forge.h"

#include <gtest/gtest.h>

namespace bulkhead::runner {
namespace {

TEST(PullRequestHead, NamesTheOwnerOfAFork) {
  for (const char* fork :
       {"https://forge.test/me/calc.git", "git@forge.test:me/calc", "ssh://git@forge.test:22/me/calc/"})
    EXPECT_EQ(pull_request_head(fork, "team/calc", "loop/a"), "me:loop/a") << fork;
  for (const char* same :
       {"https://forge.test/Team/calc.git", "git@forge.test:team/calc", "/srv/me/calc.git"})
    EXPECT_EQ(pull_request_head(same, "team/calc", "loop/a"), "loop/a") << same;
}

}  // namespace
}  // namespace bulkhead::runner
