// Each archive here is the state folder of a release, with a throw-away signing key. It holds the run
// "stored", which stopped at its first of two iterations after one model call and one refused host. Every
// later release must open all of them, so add archives and never change one.

#include "tests/support/end_to_end.h"

namespace bulkhead::test {
namespace {

using testing::HasSubstr;

class Released : public EndToEnd, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    create_directories(state);
    const std::string archive = BULKHEAD_SOURCE_DIR "/tests/e2e/released/" + GetParam() + ".tar.gz";
    ASSERT_EQ(
        base::run({.argv = {"tar", "--no-same-owner", "-xf", archive}, .env = env, .cwd = state}).status, 0);
    env["ANTHROPIC_API_KEY"] = "made-up-key-never-used";
  }
};

TEST_P(Released, ItsRunCanBeReadVerifiedAndResumed) {
  const base::Json stored = bulkhead({"status", "--json", "stored"}).json();
  EXPECT_EQ(stored["halt_reason"], "max_iterations_reached");
  EXPECT_EQ(stored["cost"]["output_tokens"], 20);
  EXPECT_EQ(bulkhead({"verify", "stored"}).status, 0);
  EXPECT_THAT(bulkhead({"diff", "stored"}).out, HasSubstr("+1\n"));
  EXPECT_THAT(bulkhead({"logs", "stored"}).out, HasSubstr("turn 1"));
  EXPECT_THAT(bulkhead({"report", "stored"}).out, HasSubstr("other.test"));

  const base::Json resumed = succeeded(bulkhead({"resume", "--json", "stored", "--max-iterations", "2"}));
  EXPECT_EQ(resumed["cost"], stored["cost"]);
  EXPECT_THAT(bulkhead({"diff", "stored"}).out, HasSubstr("+1\n+2\n"));
  EXPECT_EQ(bulkhead({"verify", "stored"}).status, 0);
}

INSTANTIATE_TEST_SUITE_P(Releases, Released, testing::Values("0.1.0", "0.2.0", "0.3.0"));

}  // namespace
}  // namespace bulkhead::test
