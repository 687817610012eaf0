// What a newcomer reads first: the short help, and the tutorial.

#include <algorithm>

#include "tests/support/end_to_end.h"
#include "tests/support/servers/scripted_service.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Newcomer = EndToEnd;

TEST_F(Newcomer, TheHelpIsShortAndHelpAllHasTheRest) {
  for (const auto& [words, usual, rare] : {std::tuple{base::Strings(), " promote ", " fleet-pod "},
                                           {{"run"}, "--check", "--upstream-ca"},
                                           {{"resume"}, "--note", "--upstream-ca"}}) {
    const std::string brief = bulkhead(joined(words, {"--help"})).out;
    EXPECT_THAT(brief, AllOf(HasSubstr(usual), Not(HasSubstr(rare)), HasSubstr("--help-all")));
    EXPECT_LT(base::lines(brief).size(), 40);
    EXPECT_THAT(bulkhead(joined(words, {"--help-all"})).out, AllOf(HasSubstr(usual), HasSubstr(rare)));
  }
  EXPECT_THAT(bulkhead({"diff", "--help-all"}).out, HasSubstr("--stat"));
}

// It makes the edits that the tutorial's two prompts ask for.
constexpr std::string_view kTutorialAgent = R"agent(#!/bin/sh
if grep -q punctuation; then
  sed -i 's/title\./"".join(c for c in title if c.isalnum() or c == " ")./' slug.py
  printf '\n    def test_drops_commas(self):\n        self.assertEqual(slug("a, b"), "a-b")\n' >>test_slug.py
else
  sed -i 's/"-")/"-").lower()/' slug.py
fi
echo '{"type":"result","result":"Done."}'
)agent";

TEST_F(Newcomer, TheTutorialsCommandsLeadToAPullRequest) {
  const base::Path tools = temp.path() / "tools" / "bin";
  create_directories(tools);
  base::write_file(tools / "claude", kTutorialAgent, 0755);
  const ScriptedService forge([](const auto&) { return ScriptedService::Reply{201, "{}"}; });
  git({"init", "--quiet", "--bare", temp.path() / "remote.git"});
  env["PATH"] = tools.string() + ":" + env["PATH"];
  env.insert({{"ANTHROPIC_API_KEY", "made-up-key-for-the-tutorial"},
              {"GITHUB_TOKEN", "made-up-token"},
              {"GITHUB_API_URL", forge.url()},
              {"REPO", "me/slug"},
              {"REPO_URL", temp.path() / "remote.git"}});

  base::write_file(home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\n");
  std::string script = "bulkhead() { " + base::shell_quote(bulkhead_program()) + " \"$@\"; }\n";
  const std::string page = base::read_file(BULKHEAD_SOURCE_DIR "/docs/tutorial.md");
  for (std::size_t at = 0; (at = page.find("```sh\n", at)) != std::string::npos;) {
    at += std::string_view("```sh\n").size();
    script += page.substr(at, page.find("```", at) - at);
  }
  const base::Completed done = base::run({.argv = {"sh", "-ec", script}, .env = env, .cwd = temp.path()});
  ASSERT_EQ(done.status, 0) << done.out << done.err;
  EXPECT_THAT(done.out, AllOf(HasSubstr("well-hello"), HasSubstr("1 new test fails without the change")));
  ASSERT_EQ(forge.seen().size(), 1);
  EXPECT_THAT(git({"-C", temp.path() / "remote.git", "show", "better-slugs:slug.py"}),
              AllOf(HasSubstr("lower"), HasSubstr("isalnum")));
}

}  // namespace
}  // namespace bulkhead::test
