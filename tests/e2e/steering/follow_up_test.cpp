#include "base/crypto.h"
#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using base::Json;
using testing::HasSubstr;

class FollowUp : public EndToEnd {
 protected:
  Outcome follow(const Json& earlier, const base::Strings& flags) const {
    return bulkhead(joined({"run", "--json", "--from", earlier.at("run_id")}, flags));
  }
  std::string promoted_paths(const Json& run) const {
    const Outcome promoted = bulkhead({"promote", run.at("run_id"), "--json"});
    EXPECT_EQ(promoted.json().at("commit"), run.at("commit")) << promoted;
    return git(
        {"log", "--format=", "--name-only", "main.." + promoted.json().at("branch").get<std::string>()});
  }
  static std::string review_of(const Outcome& outcome) {
    return halted(outcome, 11, "human_required").at("review").dump();
  }

  // The sample's tests then pass with the bug in place.
  const std::string weaken = "echo 'echo 1..2; echo ok 1 - adds; echo ok 2 - other' >tests/calc_test.sh";
};

TEST_F(FollowUp, IsDescribedWithTheEarlierGoalToo) {
  const Json first = succeeded(loop(kFix, kCheck, {"--prompt", "Mend the sum"}));
  succeeded(follow(first, {"--exec", "touch more", "--prompt", "Add more"}));
  EXPECT_THAT(bulkhead({"report", "--markdown"}).out,
              testing::AllOf(HasSubstr("Add more"), HasSubstr("Mend the sum")));
}

TEST_F(FollowUp, HasTheSettingsAndTheReplyAndHandsOverTheWholeLine) {
  const Json first = succeeded(
      loop(kFix + "; touch stray; echo It was a sign", kCheck, {"--env", "KEPT=yes", "--expect-red"}));
  const Json second = succeeded(follow(first, {"--exec", "cat >prompt; echo $KEPT >>prompt"}));
  EXPECT_THAT(result_file(second, "prompt"),
              testing::AllOf(HasSubstr("> It was a sign"), testing::EndsWith("yes\n")));
  EXPECT_EQ(second.at("follows").at("receipt_sha256"),
            base::sha256_hex(base::read_file(first.at("receipt").get<std::string>())));

  const Json third = succeeded(follow(second, {"--exec", "rm stray prompt; touch more"}));
  const std::string id = third.at("run_id");
  EXPECT_EQ(third.at("base_commit"), first.at("base_commit"));
  EXPECT_THAT(bulkhead({"diff", id}).out, HasSubstr("calc.sh"));
  EXPECT_EQ(promoted_paths(third), "calc.sh\nmore\n");
  EXPECT_THAT(bulkhead({"report", id}).out, HasSubstr(second.at("run_id").get<std::string>()));
  const std::string folder = temp.path() / "exported";
  EXPECT_EQ(bulkhead({"export", id, "--to", folder}).status, 0);
  for (const char* command : {"verify", "replay"}) {
    const Outcome checked = bulkhead({command, folder});
    EXPECT_EQ(checked.status, 0) << checked;
  }
}

TEST_F(FollowUp, DoesNotLaunderWorkThatWaitedForReview) {
  const Json first = halted(loop(weaken, kCheck, {"--once"}), 11, "human_required");
  const Outcome second = follow(first, {"--exec", "touch more"});
  EXPECT_THAT(review_of(second), HasSubstr("tests_changed"));
  EXPECT_THAT(review_of(follow(second.json(), {"--exec", "touch other", "--check", "true"})),
              testing::AllOf(HasSubstr("tests_changed"), HasSubstr("check_replaced")));
  succeeded(follow(second.json(), {"--exec", "git checkout " + first.at("base_commit").get<std::string>() +
                                                 " -- tests; " + kFix}));
}

TEST_F(FollowUp, ACheckIncludesTheEarlierOneOnlyAsAWholeCommand) {
  const Json first = halted(loop("touch begun", kCheck, {"--once"}), 12, "max_iterations_reached");
  for (const std::string& other :
       {kCheck + " only-one", kCheck + " && true || true", kCheck + " && true &", "cd . && " + kCheck})
    EXPECT_THAT(review_of(follow(first, {"--exec", kFix, "--check", other})), HasSubstr("check_replaced"));
  succeeded(follow(first, {"--exec", kFix, "--check", kCheck + " && test -e begun 2>&1"}));
}

TEST_F(FollowUp, DoesNotAskAgainForWhatWasApprovedButGuardsWhatTheEarlierRunAdded) {
  const Json first =
      halted(loop(kFix + "; echo A=1 >.env; echo x >added", kCheck, {"--once"}), 11, "human_required");
  ASSERT_EQ(bulkhead({"approve"}).status, 0);
  succeeded(bulkhead({"resume", "--json"}));
  succeeded(follow(first, {"--exec", "touch more", "--blocked-path", "added"}));
  halted(follow(first, {"--exec", "rm added", "--blocked-path", "added"}), 13, "blocked_path_modified");
}

TEST_F(FollowUp, DoesNotPassOnABlockedChange) {
  const Json first =
      halted(loop(kFix + "; touch kept", kCheck, {"--blocked-path", "kept"}), 13, "blocked_path_modified");
  EXPECT_EQ(follow(first, {"--exec", "true"}).status, 13);
  succeeded(follow(first, {"--exec", "true", "--unblock", "kept"}));
}

TEST_F(FollowUp, WorksAfterGcWhileTheCommitsAreAnywhere) {
  const Json first = succeeded(loop(kFix));
  ASSERT_EQ(bulkhead({"gc", first.at("run_id")}).status, 0);
  const Json second = succeeded(follow(first, {"--exec", "touch two"}));
  ASSERT_EQ(bulkhead({"gc", first.at("run_id"), "--unpromoted"}).status, 0);
  EXPECT_THAT(follow(first, {}).err, HasSubstr("lost its commits"));

  EXPECT_EQ(promoted_paths(second), "calc.sh\ntwo\n");
  ASSERT_EQ(bulkhead({"gc", second.at("run_id")}).status, 0);
  ASSERT_FALSE(exists(base::Path(second.at("run_dir").get<std::string>()) / "git"));
  const Json third = succeeded(follow(second, {"--exec", "touch three"}));
  EXPECT_EQ(promoted_paths(third), "calc.sh\nthree\ntwo\n");
  EXPECT_EQ(bulkhead({"replay", third.at("run_id")}).status, 0);
}

TEST_F(FollowUp, RefusesAnEditedRecordAndAnotherSource) {
  const Json first = succeeded(loop(kFix));
  EXPECT_EQ(follow(first, {"--branch", "main"}).status, 2);
  base::write_file(base::Path(first.at("run_dir").get<std::string>()) / "proxy.jsonl", "{}\n");
  EXPECT_EQ(follow(first, {}).status, 13);
}

}  // namespace
}  // namespace bulkhead::test
