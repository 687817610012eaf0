#include "runner/receipt/account.h"

#include <random>

#include <gmock/gmock.h>

#include "base/chained_log.h"
#include "runner/review/markdown.h"
#include "runner/review/page.h"

namespace bulkhead::runner {
namespace {

using base::Json;
using testing::HasSubstr;
using testing::Not;

class Account : public testing::Test {
 protected:
  base::TempDir temp;
  base::Path journal = temp.path() / "events.jsonl";
  base::Path proxy_log = temp.path() / "proxy.jsonl";
};

TEST_F(Account, AFloodOfRefusalsHidesNoHostThatWasReached) {
  base::ChainedLog log(proxy_log);
  for (int n = 0; n < 700; ++n) log.append({{"host", "n" + std::to_string(n)}, {"decision", "deny"}});
  log.append({{"host", "reached"}, {"decision", "allow"}, {"bytes_up", 7}});
  const Json facts = account_of_traffic(proxy_log);
  EXPECT_EQ(facts.at("hosts").size(), 501U);
  EXPECT_EQ(facts.at("hosts").at(0).at("bytes_up"), 7);
  EXPECT_EQ(facts.at("other_hosts").at(0).at("requests"), 200);
}

TEST_F(Account, TheHeadsOfDownloadsAreNoUpload) {
  base::ChainedLog log(proxy_log);
  const auto add = [&](const char* host, const char* method, int status, int bytes) {
    log.append({{"host", host},
                {"kind", "request"},
                {"method", method},
                {"path", "/name"},
                {"decision", "allow"},
                {"reason", "a preset's download"},
                {"status", status},
                {"bytes_up", bytes}});
  };
  add("a", "GET", 200, 300);
  add("b", "GET", 404, 300);
  add("c", "GET", 200, 50'000);
  add("d", "POST", 200, 300);
  const Json hosts = account_of_traffic(proxy_log).at("hosts");
  std::vector<int> routine;
  for (const Json& host : hosts) routine.push_back(host.value("routine_bytes_up", 0));
  EXPECT_EQ(routine, (std::vector{300, 295, 1024, 0}));
}

TEST_F(Account, ALongRunKeepsItsEndsItsResultsVerdictAndEveryMissingLayer) {
  base::ChainedLog log(journal);
  for (int n = 0; n < 300; ++n) {
    const Json layer{{"name", "landlock"}, {"enforced", n != 150}};
    log.append({{"type", "session_started"}, {"layers", Json::array({layer})}});
    log.append({{"type", "verdict"}, {"kind", "iteration"}, {"iteration", n}, {"commit", std::to_string(n)}});
    log.append({{"type", "from_a_later_release"}});
  }
  const Json facts = account_of_journal(journal, "150");
  EXPECT_EQ(facts.at("verdict_history").front().at("iteration"), 0);
  EXPECT_EQ(facts.at("verdict_history").back().at("iteration"), 299);
  EXPECT_EQ(facts.at("omitted").at("verdict_history"), 200);
  EXPECT_EQ(facts.at("oracles").at(0).at("at_result").at("iteration"), 150);
  EXPECT_EQ(facts.at("missing_layers").at(0).at("name"), "landlock");
}

Json arbitrary_value(std::mt19937& random, int depth);

Json arbitrary_record(std::mt19937& random, int depth) {
  Json record = Json::object();
  for (const char* key :
       {"iteration", "duration_ms", "stdout", "sha256", "layers", "proxies", "host", "usage", "usd",
        "sampling", "policy", "kind", "oracle", "tests", "message", "cost", "patch", "bytes_up"}) {
    if (random() % 3 == 0) record[key] = arbitrary_value(random, depth);
  }
  return record;
}

Json arbitrary_value(std::mt19937& random, int depth) {
  const Json plain{nullptr, true, -1, 1e308, 3, UINT64_MAX, "<x-tag>\x1b]0;\n", "../events.jsonl"};
  const auto choice = random() % (plain.size() + (depth > 0 ? 4 : 0));
  if (choice < plain.size()) return plain[choice];
  return choice % 2 == 0 ? arbitrary_record(random, depth - 1)
                         : Json::array({arbitrary_value(random, depth - 1)});
}

TEST_F(Account, LogsOfAnyShapeGiveAReportThatSaysTheyDoNotVerify) {
  std::mt19937 random(8);
  base::ChainedLog events(journal);
  base::ChainedLog requests(proxy_log);
  base::write_file(temp.path() / "receipt.json", "{}");
  base::write_file(temp.path() / "key.pem", SigningKey::load_or_create(temp.path()).public_key().pem());
  const review::Keyring keyring({temp.path() / "key.pem"}, {});
  for (int round = 0; round < 10; ++round) {
    for (const char* type :
         {"run_started", "session_started", "step", "verdict", "policy_amended", "gate", "halted"}) {
      Json record = arbitrary_record(random, 2);
      requests.append(record);
      record["type"] = type;
      events.append(record);
    }
    const review::Record record = review::open_record({temp.path(), ""}, keyring);
    const auto findings = review::findings_of(record);
    EXPECT_THAT(review::html_report(record, findings, review::Delivery::file),
                testing::AllOf(HasSubstr("does NOT verify"), Not(HasSubstr("<x-tag>"))));
    EXPECT_THAT(review::markdown_report(record, findings), Not(HasSubstr("\x1b")));
  }
}

}  // namespace
}  // namespace bulkhead::runner
