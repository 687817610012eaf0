#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

class Verify : public EndToEnd {
 protected:
  void copy_evidence(const base::Path& to) const {
    base::make_private_dirs(to);
    for (const char* name : {"receipt.json", "events.jsonl", "proxy.jsonl"}) {
      base::write_file(to / name, base::read_file(run_dir / name));
    }
  }

  base::Json run = succeeded(loop("curl -s http://other.test/; " + kFix));
  base::Path run_dir = run.at("run_dir").get<std::string>();
};

TEST_F(Verify, FindsTheRunHoweverItIsNamed) {
  const std::string id = run.at("run_id");
  for (const auto& name :
       std::vector<base::Strings>{{}, {id}, {"--run-id", id}, {run_dir}, {run_dir / "receipt.json"}}) {
    const Outcome outcome = bulkhead(joined({"verify", "--json"}, name));
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.json().at("commit"), run.at("commit"));
  }
  EXPECT_EQ(bulkhead({"verify", "no-such-run"}).status, 2);
}

TEST_F(Verify, AReviewerNeedsThreeFilesAndThePublicKey) {
  const base::Path copy = temp.path() / "copy";
  const base::Path key = temp.path() / "signer.pem";
  copy_evidence(copy);
  base::write_file(key, bulkhead({"key"}).out);
  env["BULKHEAD_STATE_DIR"] = temp.path() / "reviewer";
  EXPECT_EQ(bulkhead({"verify", copy, "--key", key}).status, 0);
  halted(bulkhead({"verify", "--json", copy}), 13, "objective_unverified");
}

TEST_F(Verify, NamesEachFileThatWasChanged) {
  for (const char* name : {"receipt.json", "events.jsonl", "proxy.jsonl"}) {
    const std::string original = base::read_file(run_dir / name);
    std::string changed = original;
    changed[changed.size() / 2] ^= 1;
    base::write_file(run_dir / name, changed);
    const Outcome outcome = bulkhead({"verify"});
    EXPECT_EQ(outcome.status, 13) << outcome;
    EXPECT_THAT(outcome.err, testing::HasSubstr(name));
    base::write_file(run_dir / name, original);
  }
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(Verify, AnotherRunsReceiptDoesNotVouchForThisOne) {
  const auto red = halted(loop("touch notes", kCheck, {"--once"}), 12, "max_iterations_reached");
  EXPECT_EQ(bulkhead({"verify", red.at("run_id")}).status, 0);
  copy_evidence(red.at("run_dir").get<std::string>());
  EXPECT_EQ(bulkhead({"verify", red.at("run_id")}).status, 13);
}

}  // namespace
}  // namespace bulkhead::test
