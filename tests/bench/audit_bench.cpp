// How `audit` and its neighbours scale. Every run here is a copy of one real one, signed afresh.

#include <fmt/format.h>

#include "base/chained_log.h"
#include "runner/receipt/account.h"
#include "runner/receipt/seal.h"
#include "runner/receipt/signing_key.h"
#include "runner/record/field.h"
#include "runner/record/skim.h"
#include "tests/bench/bench.h"

namespace bulkhead::test {
namespace {

class Audit : public Bench {
 protected:
  Audit() { base::make_private_dirs(keys); }

  base::Path copy_of_run(int number) const {
    base::Path dir = runs / std::to_string(number);
    base::make_private_dirs(dir);
    for (const char* log : {"events.jsonl", "proxy.jsonl"}) copy_file(original / log, dir / log);
    return dir;
  }

  void sign(const base::Path& dir, int signer) {
    const base::Path theirs = temp.path() / fmt::format("signer{}", signer);
    base::write_file(keys / fmt::format("{}.pem", signer),
                     runner::SigningKey::load_or_create(theirs).public_key().pem());
    predicate.update(runner::account_of_traffic(dir / "proxy.jsonl"));
    runner::seal_receipt(dir, theirs, run.at("commit"), predicate);
  }

  void measure(std::string_view what, const base::Strings& arguments) const {
    const Cost cost = cost_of(joined(arguments, {"--keys", keys}));
    EXPECT_EQ(cost.outcome.status, 0) << cost.outcome.err;
    figure(what, cost.text());
  }

  base::Json run = succeeded(loop("curl -s http://other.test/; " + kFix));
  base::Path original = run.at("run_dir").get<std::string>();
  base::Json predicate = bulkhead({"verify", "--json"}).json().at("predicate");
  base::Path runs = temp.path() / "runs";
  base::Path keys = temp.path() / "keys";
};

TEST_F(Audit, AThousandRunsOfFiftySigners) {
  for (int number = 0; number < 1000; ++number) sign(copy_of_run(number), number % 50);
  measure("audit of 1,000 runs", {"audit", runs});
}

// Why the proxy's log is skimmed and not parsed.
TEST_F(Audit, ReadingALineOfTheProxyLog) {
  const std::string log = base::read_file(original / "proxy.jsonl");
  const std::string_view line = base::lines(log).front();
  const auto measure_reader = [&](std::string_view how, const auto& host_in) {
    constexpr int kRounds = 200'000;
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kRounds; ++round) ASSERT_EQ(host_in(line), "other.test");
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    figure(how, fmt::format("{:.2f} µs", took.count() / kRounds));
  };
  measure_reader("a line, skimmed", [](std::string_view text) { return runner::Skim(text).text("host"); });
  measure_reader("a line, parsed", [](std::string_view text) {
    const auto whole = base::parse_json(text);
    return runner::Field(*whole)["host"].text();
  });
}

TEST_F(Audit, ALongProxyLog) {
  for (const int lines : {10'000, 1'000'000}) {
    const base::Path dir = copy_of_run(lines);
    {
      base::ChainedLog log(dir / "proxy.jsonl");
      for (int line = 0; line < lines; ++line) {
        log.append_text(fmt::format(
            R"({{"id":{0},"time":"2027-01-01T00:00:00.000Z","zone":"agent","iteration":1,"kind":"request","host":"h{0}.test",)"
            R"("port":443,"method":"GET","path":"/","decision":"{1}","reason":"why","bytes_up":0,"bytes_down":5}})",
            line, line % 2 == 0 ? "allow" : "deny"));
      }
    }
    sign(dir, 0);
    figure(fmt::format("{} lines, each for another host", lines),
           fmt::format("a receipt of {} KB", file_size(dir / "receipt.json") / 1024));
    measure(fmt::format("{} lines, audit", lines), {"audit", dir});
    measure(fmt::format("{} lines, report --html", lines), {"report", dir, "--html", dir / "report.html"});
    EXPECT_THAT(base::read_file(dir / "report.html"), testing::HasSubstr(fmt::format("h{}.test", lines - 1)));
  }
}

}  // namespace
}  // namespace bulkhead::test
