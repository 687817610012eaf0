#include "credentials/shared_spend.h"

#include <sys/wait.h>

#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

// A call reserves 20 cents, of 30.
class SharedBudget : public BrokerTest {
 protected:
  SharedBudget() {
    base::write_file(tally, "");
    config.budget.usd = 0.3;
    config = member("own");
  }

  BrokerConfig member(const std::string& name) const {
    BrokerConfig other = config;
    other.ledger = temp.path() / name / "ledger.jsonl";
    create_directory(temp.path() / name);
    create_symlink(tally, temp.path() / name / kSharedSpendName);
    return other;
  }

  base::Path tally = temp.path() / "tally";
};

TEST_F(SharedBudget, ACallWaitsForAnotherRunsAndThenGetsWhatIsLeft) {
  Broker other(member("other"));
  ModelRequest theirs = message();
  const auto meter = std::get<std::unique_ptr<Meter>>(other.admit(theirs));
  ModelRequest ours = message();
  EXPECT_TRUE(std::get<Wait>(broker().admit(ours)).for_other_runs);

  answer(*meter, reply_with_output(7));
  answer(*admit(message()), reply_with_output(20));
  EXPECT_EQ(json(sent.body)["max_tokens"], 20);
  EXPECT_THAT(refusal(message()).reason, HasSubstr("$0.27 of"));
  EXPECT_EQ(broker().spent().usd, 0.2);
}

TEST_F(SharedBudget, ARunThatDiedIsChargedOnceAndNotWaitedFor) {
  const BrokerConfig dying = member("other");
  if (::fork() == 0) {
    Broker other(dying);
    ModelRequest request = message();
    const auto verdict = other.admit(request);
    ::_exit(0);
  }
  ::wait(nullptr);
  EXPECT_THAT(refusal(message()).reason, HasSubstr("$0.20 of"));
  const Broker resumed(dying);
  EXPECT_THAT(refusal(message()).reason, HasSubstr("$0.20 of"));
}

TEST_F(SharedBudget, ATallyThatIsDamagedOrGoneLiftsNoCap) {
  base::write_file(tally, "nonsense");
  EXPECT_THROW(broker(), std::runtime_error);
  remove(tally);
  EXPECT_THROW(broker(), std::runtime_error);
}

}  // namespace
}  // namespace bulkhead::credentials
