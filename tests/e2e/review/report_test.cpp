#include "tests/e2e/review/fixture.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string kMarkup = "<img src=x onerror=alert(1)>";

class Report : public Reviewing {
 protected:
  Report() {
    commit({{"say", kMarkup + " {{script}} \x1b]0;title\x07\n"}});
    run = succeeded(loop("cat say; cp say '<b>`said'; curl -s 'http://other.test/<i>'; " + kFix));
  }

  std::string page(const base::Strings& arguments = {}, int status = 0) const {
    const Outcome outcome = bulkhead(joined({"report", "--html", file}, arguments));
    EXPECT_EQ(outcome.status, status) << outcome;
    return base::read_file(file);
  }

  base::Json run;
  base::Path file = temp.path() / "report.html";
};

TEST_F(Report, ZoneTextStaysTextInEveryForm) {
  EXPECT_THAT(page(), AllOf(HasSubstr("Receipt verifies"),
                            HasSubstr("&#60;img src=x onerror=alert(1)&#62; {{script}}"),
                            HasSubstr("default-src 'none'"), Not(HasSubstr("<img")),
                            Not(HasSubstr("<b>`said")), Not(HasSubstr("/<i>")), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(bulkhead({"report", "--markdown"}).out, HasSubstr("\n- `` <b>`said ``\n"));
  EXPECT_THAT(bulkhead({"report"}).out,
              AllOf(HasSubstr("Egress was refused: other.test:80"), Not(HasSubstr("\x1b"))));
}

TEST_F(Report, AChangedRecordIsNeverShownAsAPass) {
  base::write_file(dir_of(run) / "proxy.jsonl", "");
  EXPECT_THAT(page({}, 13), AllOf(HasSubstr("does NOT verify"), Not(HasSubstr("The check passes"))));
}

TEST_F(Report, ChangedOutputIsNotShown) {
  for (const auto& output : std::filesystem::directory_iterator(dir_of(run) / "outputs"))
    base::write_file(output.path(), "forged");
  EXPECT_THAT(page(), AllOf(HasSubstr("changed since the run"), Not(HasSubstr("forged"))));
}

TEST_F(Report, AnExportCarriesItsDiffUnderSignature) {
  hand_over();
  const base::Strings elsewhere{exported, "--key", operator_key};
  EXPECT_THAT(page(elsewhere), HasSubstr("$1 + $2"));
  git({"apply", "--check", exported / "result.patch"});
  base::write_file(exported / "result.patch", "diff --git a/forged b/forged\n");
  EXPECT_THAT(page(elsewhere, 13), AllOf(HasSubstr("another result.patch"), Not(HasSubstr("forged"))));
}

TEST_F(Report, ExportOverwritesNothing) {
  EXPECT_EQ(bulkhead({"export", "--to", repo}).status, 2);
  base::make_private_dirs(exported);
  EXPECT_EQ(bulkhead({"export", "--no-output", "--to", exported / ""}).status, 0);
  EXPECT_TRUE(exists(exported / "result.bundle"));
  EXPECT_FALSE(exists(exported / "outputs"));
}

TEST_F(Report, AnAttestationCountsOnlyUnderATrustedKey) {
  hand_over();
  EXPECT_EQ(bulkhead({"attest", exported}).status, 13);
  ASSERT_EQ(bulkhead({"attest", exported, "--key", operator_key, "--reviewer", "second-user"}).status, 0);
  const base::Strings check{"attest", "--verify", exported, "--keys", signers};
  EXPECT_EQ(bulkhead(check).status, 13);
  base::write_file(signers / "reviewer.pem", bulkhead({"key"}).out);
  EXPECT_EQ(bulkhead(check).status, 0);
  EXPECT_THAT(page({exported, "--keys", signers}), HasSubstr("second-user"));
}

TEST_F(Report, AnAttestationDoesNotCoverALaterReceipt) {
  halted(loop("touch n$BULKHEAD_ITERATION", kCheck, {"--once"}), 12, "max_iterations_reached");
  ASSERT_EQ(bulkhead({"attest"}).status, 0);
  EXPECT_EQ(bulkhead({"attest", "--verify"}).status, 0);
  halted(bulkhead({"resume", "--json", "--max-iterations", "2"}), 12, "max_iterations_reached");
  EXPECT_EQ(bulkhead({"attest", "--verify"}).status, 13);
}

TEST_F(Report, ABrowserRunsThePagesScriptUnderItsPolicy) {
  if (!base::find_program("chromium")) GTEST_SKIP() << "chromium is not installed";
  page();
  base::Strings browser{"chromium",
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--enable-logging=stderr",
                        "--user-data-dir=" + (temp.path() / "browser").string(),
                        "--dump-dom",
                        "file://" + file.string() + "#step-2"};
  if (::geteuid() == 0) browser.emplace_back("--no-sandbox");
  const auto shown = base::run({.argv = browser, .env = env}, {.timeout = std::chrono::minutes(3)});
  EXPECT_THAT(shown.out, AllOf(HasSubstr("1 of 1 requests"), HasSubstr(R"(id="step-2" open)"))) << shown.err;
  EXPECT_THAT(shown.err, Not(HasSubstr("Content Security Policy")));
}

}  // namespace
}  // namespace bulkhead::test
