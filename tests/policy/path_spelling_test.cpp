#include "policy/path_spelling.h"

#include <gtest/gtest.h>

#include "policy/halt.h"
#include "policy/net/rule.h"

namespace bulkhead::policy {
namespace {

TEST(PathSpelling, APatternThatWouldMatchNothingIsRefused) {
  for (const char* pattern :
       {"docs\\a.md", "docs\\", "docs\\*.md", "docs/,vendor/", "a;b", "docs/ vendor/", "a.md b.md",
        "docs *.md", "docs ", "*.{js,ts}", "../docs", "~/docs", "a//b", ".", "/", "!a", "a\nb", "docs\u00A0"})
    EXPECT_THROW(check_pattern_spelling(pattern), UsageError) << pattern;
}

TEST(PathSpelling, OddNamesCanStillBeWritten) {
  for (const char* pattern : {"docs/", "./docs", "/.env", "**/a?.md", "My Documents/a b.md", "a\\,b",
                              "a[,*]b", "app/\\[id\\].tsx", "{{name}}/", "v1.2\\ notes", "..a", "C#/", "*"})
    EXPECT_NO_THROW(check_pattern_spelling(pattern)) << pattern;
}

TEST(PathSpelling, SeveralHostsAreToldFromAListOfMethods) {
  EXPECT_EQ(Rule::parse("GET, HEAD example.com/a,b").methods.size(), 2U);
  for (const char* hosts : {"npm, pypi", "npm,pypi", "a.test b.test"}) {
    try {
      Rule::parse(hosts);
      ADD_FAILURE() << hosts;
    } catch (const UsageError& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("give one at a time")) << error.what();
    }
  }
}

}  // namespace
}  // namespace bulkhead::policy
