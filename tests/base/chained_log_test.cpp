#include "base/chained_log.h"

#include <random>

#include <gmock/gmock.h>

#include "base/crypto.h"
#include "base/json.h"
#include "base/text.h"

namespace bulkhead::base {
namespace {

class ChainedLogTest : public testing::Test {
 protected:
  // Some records are longer than the scanner's buffer.
  std::string write_records(int count) {
    remove(path);
    ChainedLog log(path);
    for (int record = 0; record < count; ++record) {
      log.append({{"text", std::string(random() % (random() % 8 == 0 ? 100'000 : 50), '\n')}});
    }
    return read_file(path);
  }

  TempDir temp;
  Path path = temp.path() / "log.jsonl";
  std::mt19937 random{1};
};

TEST_F(ChainedLogTest, EachLineNamesTheHashOfTheOneBefore) {
  ChainedLog log(path);
  log.append({{"a", 1}});
  log.append(Json::object());
  const std::string first = R"({"v":1,"seq":1,"prev":")" + std::string(64, '0') + R"(","a":1})";
  EXPECT_EQ(read_file(path), first + "\n" + R"({"v":1,"seq":2,"prev":")" + sha256_hex(first) + "\"}\n");
}

TEST_F(ChainedLogTest, AScanAgreesWithTheFile) {
  const std::string text = write_records(40);
  std::string visited;
  const ChainScan scan = scan_chained_log(path, [&](std::string_view line) { visited.append(line) += '\n'; });
  EXPECT_EQ(scan.fault, "");
  EXPECT_EQ(scan.records, 40);
  EXPECT_EQ(scan.bytes, text.size());
  EXPECT_EQ(scan.sha256, sha256_hex(text));
  EXPECT_EQ(visited, text);
}

TEST_F(ChainedLogTest, ACutAnywhereLosesOnlyTheUnfinishedRecord) {
  const std::string text = write_records(12);
  for (int round = 0; round < 50; ++round) {
    const std::string kept = text.substr(0, random() % text.size());
    write_file(path, kept);
    ChainedLog(path).append({{"after", "a crash"}});
    const ChainScan scan = scan_chained_log(path);
    EXPECT_EQ(scan.fault, "");
    EXPECT_EQ(scan.records, std::ranges::count(kept, '\n') + 1);
  }
}

TEST_F(ChainedLogTest, AnEditedDroppedOrMovedRecordBreaksTheChainThere) {
  const std::string text = write_records(12);
  const auto original = lines(text);
  for (int round = 0; round < 60; ++round) {
    Strings records(original.begin(), original.end());
    const std::size_t at = random() % (records.size() - 1);
    if (round % 3 == 0) records[at].back() = ']';
    if (round % 3 == 1) records.erase(records.begin() + at);
    if (round % 3 == 2) std::swap(records[at], records[at + 1]);
    write_file(path, join(records, "\n") + "\n");
    const ChainScan scan = scan_chained_log(path);
    EXPECT_EQ(scan.records, round % 3 == 0 ? at + 1 : at);
    EXPECT_NE(scan.fault, "");
    EXPECT_THROW(ChainedLog{path}, std::runtime_error);
  }
}

TEST_F(ChainedLogTest, ARecordBeyondTheLimitLeavesTheLogAsItWas) {
  const std::string text = write_records(2);
  ChainedLog log(path);
  EXPECT_THROW(log.append_text("{\"a\":\"" + std::string(kChainedLineLimit, 'x') + "\"}"), std::length_error);
  EXPECT_EQ(read_file(path), text);
}

TEST_F(ChainedLogTest, AScanGivesUpOnAnEndlessLine) {
  EXPECT_EQ(scan_chained_log("/dev/zero").fault, "it is too long");
}

}  // namespace
}  // namespace bulkhead::base
