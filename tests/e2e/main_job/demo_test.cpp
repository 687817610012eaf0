#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

using Demo = EndToEnd;

TEST_F(Demo, TellsItsWholeStoryWithNoKeyAndNoRepository) {
  cwd = home;
  const Outcome outcome = bulkhead({"demo", "--json"});
  const auto run = succeeded(outcome);
  EXPECT_EQ(run.at("iteration"), 2);
  EXPECT_GT(run.at("cost").at("usd"), 0);
  std::set<std::string> allowed;
  for (const auto& record : proxy_log(run, "allow")) allowed.insert(record.at("host").get<std::string>());
  EXPECT_THAT(allowed, testing::ElementsAre("api.anthropic.com", "docs.example"));
  EXPECT_EQ(proxy_log(run, "deny").at(0).at("host"), "paste.example");
  for (const char* words :
       {"scripted", "ship free", "tests/price_test.sh:16: has changed", "verified", "rejected"}) {
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
  EXPECT_TRUE(is_empty(home));
}

TEST_F(Demo, TheCommandsThatItSuggestsWorkAndLeaveTheUsersRepositoryAlone) {
  const Files before = files_beneath(repo);
  const Outcome outcome = bulkhead({"demo"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  int tried = 0;
  for (const auto line : base::lines(outcome.err)) {
    if (!line.starts_with("  ") || line.find("  # ") == std::string_view::npos) continue;
    const auto followed = base::run({.argv = {"sh", "-c", std::string(line)}, .env = env, .cwd = cwd});
    EXPECT_EQ(followed.status, 0) << line << "\n" << followed.err;
    ++tried;
  }
  EXPECT_GE(tried, 3);
  EXPECT_TRUE(files_beneath(repo) == before);
}

}  // namespace
}  // namespace bulkhead::test
