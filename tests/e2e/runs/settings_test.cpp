// Where a run's settings come from, and which of them can change later.

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class RunsSettings : public EndToEnd {
 protected:
  void configure(const std::string& text) const {
    base::make_private_dirs(home / ".config/bulkhead");
    base::write_file(home / ".config/bulkhead/config.yml", text);
  }
  base::Json kept() const { return base::Json::parse(base::read_file(state / "runs/r/settings.json")); }
};

TEST_F(RunsSettings, ResumeTakesLimitsAndGrantsAndKeepsThem) {
  const base::Path data = temp.path() / "data";
  base::write_file(data, "shown\n");
  const std::string agent = "echo $WORD >>notes; cat " + data.string() + " >>notes; true";
  halted(loop(agent, "grep shown notes", {"--run-id", "r", "--once", "--env", "WORD=old"}), 12,
         "max_iterations_reached");
  const base::Json run =
      succeeded(bulkhead({"resume", "--json", "--max-iterations", "2", "--env", "WORD=new", "--mount-ro",
                          data, "--disk", "1g", "--egress-allow", "a.test"}));
  EXPECT_EQ(result_file(run, "notes"), "old\nnew\nshown\n");
  EXPECT_EQ(kept()["zones"]["limits"]["disk_bytes"], 1 << 30);
  EXPECT_EQ(kept()["egress"]["allow"].dump(), R"(["a.test"])");
  EXPECT_THAT(base::read_file(state / "runs/r/events.jsonl"),
              AllOf(HasSubstr("a.test"), testing::Not(HasSubstr("WORD=new"))));
  EXPECT_EQ(bulkhead({"verify"}).status, 0);
}

TEST_F(RunsSettings, AChangeThatOthersCannotSeeIsKeptToo) {
  halted(loop("date +%N >notes", "false", {"--run-id", "r", "--once", "--env", "A=1", "--env", "A=2"}), 12,
         "max_iterations_reached");
  halted(bulkhead({"resume", "--json", "--max-iterations", "1", "--env", "A=1"}), 12,
         "max_iterations_reached");
  EXPECT_EQ(kept()["zones"]["env"].dump(), R"(["A=2","A=1"])");
}

TEST_F(RunsSettings, ResumeRefusesWhatDecidesTheVerdict) {
  halted(loop("true", kCheck, {"--once"}), 12, "max_iterations_reached");
  for (const std::string flag : {"--check", "--unblock", "--model-endpoint", "--setup-allow"}) {
    const Outcome outcome = bulkhead({"resume", "--max-iterations", "2", flag, "npm"});
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(flag));
  }
}

TEST_F(RunsSettings, TextThatIsNotUtf8IsRefusedByName) {
  const base::Strings plan{"isolate", "--exec", kFix, "--check", kCheck};
  EXPECT_EQ(bulkhead(joined(plan, {"--prompt", "caf\xc3\xa9"})).status, 0);
  const Outcome flag = bulkhead(joined(plan, {"--prompt", "caf\xe9"}));
  EXPECT_EQ(flag.status, 2);
  EXPECT_THAT(flag.err, AllOf(HasSubstr("--prompt"), HasSubstr("UTF-8")));

  configure("memory: 1g\nenv:\n  - A=caf\xe9\n");
  const Outcome key = bulkhead(plan);
  EXPECT_EQ(key.status, 2);
  EXPECT_THAT(key.err, AllOf(HasSubstr("config.yml:3"), HasSubstr("`env`"), HasSubstr("UTF-8")));
}

TEST_F(RunsSettings, TheConfigSaysWhatToDoWithUncommittedWorkUnlessAFlagDoes) {
  configure("dirty: include");
  write({{"draft", "1"}});
  succeeded(loop(kFix, "test -e draft"));
  succeeded(loop(kFix, "test ! -e draft", {"--dirty", "ignore"}));
}

}  // namespace
}  // namespace bulkhead::test
