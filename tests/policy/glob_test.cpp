#include "policy/glob.h"

#include <string>

#include <gtest/gtest.h>

namespace bulkhead::policy {
namespace {

TEST(Glob, MatchesAsGitDoes) {
  struct Case {
    const char* pattern;
    const char* path;
    bool matches;
  };
  for (const Case& each : std::initializer_list<Case>{{"", "", true},
                                                      {"a", "ab", false},
                                                      {"*.c", "a.c", true},
                                                      {"*.c", "d/a.c", false},
                                                      {"a?b", "a-b", true},
                                                      {"a?b", "a/b", false},
                                                      {"*a*b", "xaxab", true},
                                                      {"a*/b", "a/c/b", false},
                                                      {"**/b", "b", true},
                                                      {"**/b", "x/y/b", true},
                                                      {"**/b", "xb", false},
                                                      {"a/**/b", "a/b", true},
                                                      {"a/**/b*/c", "a/b1/x/b2/c", true},
                                                      {"a/**", "a/x/y", true},
                                                      {"a/**", "a", false},
                                                      {"a**b", "a/b", false},
                                                      {"a**b", "axb", true},
                                                      {"[a-c]", "b", true},
                                                      {"[!a-c]", "b", false},
                                                      {"[^a]", "/", false},
                                                      {"[]]", "]", true},
                                                      {"[a-]", "-", true},
                                                      {"[[:digit:]x]", "7", true},
                                                      {"[[:nothing:]]", "n", false},
                                                      {"[a", "a", false},
                                                      {"\\*", "*", true},
                                                      {"\\*", "a", false},
                                                      {"a\\", "a\\", false}}) {
    EXPECT_EQ(glob_matches(each.pattern, each.path), each.matches) << each.pattern << " on " << each.path;
  }
}

TEST(Glob, FinishesOnPatternsThatDefeatBacktracking) {
  std::string stars;
  std::string folders;
  std::string path;
  for (int count = 0; count < 200; ++count) {
    stars += "*a";
    folders += "**/a/";
    path += "a/a/";
  }
  EXPECT_FALSE(glob_matches(stars + "b", std::string(1000, 'a')));
  EXPECT_FALSE(glob_matches(folders + "b", path + "c"));
  EXPECT_TRUE(glob_matches(folders + "b", path + "b"));
}

}  // namespace
}  // namespace bulkhead::policy
