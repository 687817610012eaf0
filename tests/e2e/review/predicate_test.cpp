#include "base/crypto.h"
#include "tests/e2e/review/fixture.h"
#include "tests/support/servers/test_model.h"

namespace bulkhead::test {
namespace {

class Predicate : public Reviewing {
 protected:
  // Having checked the statement against the published schema.
  base::Json signed_for(const base::Json& run) const {
    const auto envelope = base::Json::parse(base::read_file(dir_of(run) / "receipt.json"));
    const std::string statement = base::from_base64(envelope.at("payload").get<std::string>()).value();
    const auto checked = base::run(
        {.argv = {"/usr/bin/python3", "-m", "jsonschema", BULKHEAD_SOURCE_DIR "/docs/receipt.schema.json"}},
        {.input = statement});
    EXPECT_EQ(checked.status, 0) << checked.err;
    return base::Json::parse(statement).at("predicate");
  }
};

TEST_F(Predicate, AnswersAReviewersQuestions) {
  const TestModel model(env);
  base::write_file(temp.path() / "vault", kRealKey);
  const auto run =
      succeeded(loop(kAskModel + "; curl -s http://other.test/; touch Makefile; " + kFix, kCheck,
                     joined(model.flags(), {"--mint-cmd", "cat " + (temp.path() / "vault").string(),
                                            "--revoke-cmd", "true"})));
  const base::Json facts = signed_for(run);

  EXPECT_EQ(facts.at("operator").at("uid"), ::getuid());
  EXPECT_EQ(facts.at("policy").at("check").at("command"), kCheck);
  const base::Json& verdict = facts.at("oracles").at(0).at("at_result");
  EXPECT_EQ(verdict.at("kind"), "clean_checkout");
  EXPECT_EQ(verdict.at("commit"), run.at("commit"));
  EXPECT_EQ(facts.at("models").at(0).at("asked"), "test-model");
  EXPECT_EQ(facts.at("models").at(0).at("sampling").at("max_tokens"), 20);
  EXPECT_EQ(facts.at("models").at(0).at("usd"), run.at("cost").at("usd"));
  EXPECT_EQ(facts.at("hosts").at(0).at("host"), "api.anthropic.com");
  EXPECT_EQ(facts.at("hosts").at(1).at("host"), "other.test");
  EXPECT_EQ(facts.at("hosts").at(1).at("decision"), "deny");
  EXPECT_EQ(facts.at("credential").at("events").size(), 2U);
  EXPECT_EQ(facts.at("credential").at("revoked"), true);
  EXPECT_EQ(facts.at("changes").at("build_and_test_files"), base::Json::array({"Makefile"}));
}

TEST_F(Predicate, AFailureAndItsResumptionFitTheSchema) {
  const auto run = halted(loop("test $BULKHEAD_ITERATION = 1 || " + kFix, kCheck, {"--once"}), 12,
                          "max_iterations_reached");
  EXPECT_EQ(signed_for(run).at("oracles").at(0).at("at_result").at("green"), false);
  const base::Json facts = signed_for(succeeded(bulkhead({"resume", "--json", "--max-iterations", "2"})));
  EXPECT_EQ(facts.at("sessions").size(), 2U);
  EXPECT_EQ(facts.at("amendments").size(), 1U);
}

}  // namespace
}  // namespace bulkhead::test
