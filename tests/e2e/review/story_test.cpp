#include <fcntl.h>
#include <httplib.h>

#include <csignal>

#include "tests/e2e/review/fixture.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Story : public Reviewing {
 protected:
  // The page from that id on, up to the end of its section.
  std::string section(const std::string& id, const base::Strings& arguments = {}) const {
    const base::Path file = temp.path() / "story.html";
    bulkhead(joined({"report", "--html", file}, arguments));
    const std::string page = base::read_file(file);
    const std::size_t start = page.find("id=\"" + id + "\"");
    return page.substr(start, page.find("</section>", start) - start);
  }

  // Returns once the run's second turn has begun, which lasts until the run is ended.
  Started start_slow_run() const {
    const std::string seconds = unique_seconds();
    Started run = start(
        {"run", "--run-id", "slow", "--check", kCheck, "--exec",
         "test -e first || { echo early-work >first; exit; }; test -e second || { touch second; sleep " +
             seconds + "; }; " + kFix});
    EXPECT_TRUE(eventually([&] { return count_processes({"sleep", seconds}) == 1; }));
    return run;
  }
};

TEST_F(Story, NoViewOfADiffHidesCode) {
  commit({{"part", "a = \"\x1b]\"; between(); c = \"\a\"\r\nzero\u200bwidth\n"}, {"old", "moved\n"}});
  succeeded(loop("cat part part >café; printf '#\\0\\nafter_nul()\\n' >nul; mv old new; " + kFix));
  EXPECT_THAT(section("diff"),
              AllOf(HasSubstr("<mark>\\x1b</mark>]&#34;; between()"), HasSubstr("<mark>&#60;CR&#62;</mark>"),
                    HasSubstr("<mark>&#60;U+200B&#62;</mark>"), HasSubstr("<code>café</code>"),
                    HasSubstr("after_nul()"), HasSubstr("old → new"), HasSubstr("hidden characters")));

  const base::Fd terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(::unlockpt(terminal.get()), 0);
  const base::Fd screen = base::open_file(::ptsname(terminal.get()), O_WRONLY | O_NOCTTY);
  base::run({.argv = {bulkhead_program(), "diff"}, .env = env, .cwd = cwd, .out = screen.get()});
  std::string shown;
  for (char byte = 0; base::readable(terminal.get(), 200) && ::read(terminal.get(), &byte, 1) == 1;)
    shown += byte;
  EXPECT_THAT(shown,
              AllOf(HasSubstr("\\x1b]\"; between()"), HasSubstr("<CR>"), HasSubstr("zero<U+200B>width"),
                    HasSubstr("b/café"), HasSubstr("after_nul()"), HasSubstr("rename to new")));

  base::write_file(temp.path() / "piped", bulkhead({"diff"}).out);
  git({"apply", temp.path() / "piped"});
  EXPECT_EQ(base::read_file(repo / "café"), base::read_file(repo / "part") + base::read_file(repo / "part"));
}

TEST_F(Story, EachFormOpensWithTheGoalTheEvidenceAndTheAccount) {
  succeeded(loop(kFix + "; echo 'It was a ```sign```.'", kCheck, {"--prompt", "Mend it.\nThen stop."}));
  EXPECT_THAT(section("opening"), HasSubstr("Mend it.\nThen stop."));
  EXPECT_THAT(section("figures"), HasSubstr("<b>1</b> iteration</li>"));
  EXPECT_THAT(bulkhead({"report", "--markdown"}).out,
              AllOf(HasSubstr("\nMend it.\nThen stop.\n"), HasSubstr("Before: `red, 1 of 2 tests failing`"),
                    HasSubstr("\n````text\nIt was a ```sign```.\n````\n")));
  EXPECT_THAT(bulkhead({"report"}).out,
              AllOf(HasSubstr("  Mend it.\n  Then stop.\n"), HasSubstr("  It was a"),
                    HasSubstr("Iteration 1: 1 file changed; green on a clean checkout")));
}

TEST_F(Story, ARevertedIterationKeepsItsDiffAndItsCheck) {
  succeeded(loop("if [ $BULKHEAD_ITERATION = 1 ]; then echo '# bad-idea' >calc.sh; exit 3; fi; " + kFix,
                 kCheck, {"--revert-regressions", "--failures-cmd", kCheck + " | grep '^not ok'"}));
  EXPECT_THAT(section("iteration-1"),
              AllOf(HasSubstr("bad-idea"), HasSubstr(">reverted<"), HasSubstr("the agent exited 3"),
                    HasSubstr(R"(<i class="red"></i><b>check</b>)"), HasSubstr("red, 2 failures")));
  EXPECT_THAT(section("diff"), Not(HasSubstr("bad-idea")));
}

TEST_F(Story, ACrashAndItsResumptionAreTold) {
  Started run = start_slow_run();
  run.signal(SIGKILL);
  run.wait();
  EXPECT_THAT(section("story"),
              AllOf(HasSubstr(">crashed<"), HasSubstr("never finished"), Not(HasSubstr(">resumed<"))));
  succeeded(bulkhead({"resume", "--json"}));
  EXPECT_THAT(bulkhead({"report"}).out, HasSubstr("crashed; resumed"));
}

TEST_F(Story, TheFileThatStoppedTheRunComesFirstAndLongListsSayThatTheyAreCut) {
  commit({{"zz", "kept\n"}});
  loop("for n in $(seq 120); do seq 3000 >a$n; done; echo forbidden-edit >zz", kCheck,
       {"--blocked-path", "zz"});
  const std::string diff = section("diff");
  EXPECT_THAT(diff, HasSubstr("forbidden-edit"));
  EXPECT_LT(diff.find("stopped the run"), diff.find("<code>a1</code>"));
  EXPECT_THAT(bulkhead({"report", "--markdown"}).out, HasSubstr("- and 91 more\n"));
  hand_over();
  EXPECT_THAT(section("story", {exported, "--key", operator_key}), HasSubstr("the first 100 of 121"));
}

TEST_F(Story, AMissingLogIsNotAnEmptyOne) {
  const base::Json run = succeeded(loop(kFix));
  EXPECT_THAT(section("egress"), HasSubstr("No zone tried"));
  remove(dir_of(run) / "proxy.jsonl");
  const auto in_doubt =
      AllOf(HasSubstr("not known in full: proxy.jsonl is missing"), Not(HasSubstr("No zone tried")));
  EXPECT_THAT(section("egress"), in_doubt);
  EXPECT_THAT(bulkhead({"report"}).out, in_doubt);
  EXPECT_THAT(bulkhead({"report", "--markdown"}).out, in_doubt);
}

TEST_F(Story, AServedPageIsLiveAndOnlyForWhoeverHasItsAddress) {
  Started run = start_slow_run();
  const base::Path printed = temp.path() / "address";
  const base::Fd out = base::open_file(printed, O_WRONLY | O_CREAT);
  base::Child server(
      {.argv = {bulkhead_program(), "report", "--serve"}, .env = env, .cwd = cwd, .out = out.get()});
  ASSERT_TRUE(eventually([&] { return base::read_file(printed).ends_with('\n'); }));
  const std::string url(base::trim(base::read_file(printed)));
  ASSERT_THAT(url, testing::MatchesRegex("http://127\\.0\\.0\\.1:[0-9]+/[0-9a-f]{32}"));
  const std::string path = url.substr(url.rfind('/'));
  httplib::Client client(url.substr(0, url.rfind('/')));
  client.set_read_timeout(60);

  EXPECT_THAT(client.Get(path)->body, AllOf(HasSubstr("In progress"), HasSubstr("early-work"),
                                            HasSubstr("<code>second</code>"), HasSubstr(">running<")));
  EXPECT_EQ(client.Get("/")->status, 403);
  EXPECT_EQ(client.Get(path + "0")->status, 403);
  EXPECT_EQ(client.Get(path, {{"Host", "other.test"}})->status, 403);
  EXPECT_EQ(client.Get(path, {{"Host", "localhost:8000"}})->status, 200);
  EXPECT_EQ(client.Post(path)->status, 405);

  run.signal(SIGINT);
  run.wait();
  EXPECT_THAT(client.Get(path)->body, AllOf(HasSubstr("Receipt verifies"), HasSubstr(">interrupted<")));
  server.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !client.Get("/"); }));
  EXPECT_EQ(bulkhead({"report", "--serve", "--markdown"}).status, 2);
}

}  // namespace
}  // namespace bulkhead::test
