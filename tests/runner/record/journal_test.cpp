#include "runner/record/journal.h"

#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "policy/halt.h"
#include "runner/record/outputs.h"
#include "runner/record/status.h"

namespace bulkhead::runner {
namespace {

void start(Journal& journal) {
  journal.log(records::RunStarted{.run_id = journal.run().id(), .base_commit = "base"});
  store_summary(journal.run(), journal.state());
}

// The lines are as 0.2.0 wrote them.
TEST(Event, StoredRecordsAreWrittenAgainAsTheyWere) {
  for (
      const char* line : {
          R"({"time":"t","type":"step","effect":3,"iteration":1,"role":"agent","zone":"agent","command":"c","ending":"timed_out","status":137,"duration_ms":5,"explanation":"e","stdout":{"sha256":"a","bytes":1,"whole":{"sha256":"b","bytes":9}},"commit":"c1","files_changed":0,"changed":[],"synced":true})",
          R"({"time":"t","type":"run_started","run_id":"r","source":{},"base_commit":"b","policy":{"a":1}})",
          R"({"time":"t","type":"loop_started","effect":1,"max_duration_ms":null})",
          R"({"time":"t","type":"feasibility","effect":2})",
          R"({"time":"t","type":"dequeued"})",
      }) {
    EXPECT_EQ(base::to_text(encode(parse_event(line))), line);
  }
}

template <typename... Kinds>
std::vector<records::Record> one_of_each(const std::variant<Kinds...>& /*unused*/) {
  return {Kinds()...};
}

TEST(Event, EachKindHasATypeOfItsOwn) {
  for (const records::Record& record : one_of_each(records::Record()))
    EXPECT_EQ(decode(encode({record})).record.index(), record.index());
  EXPECT_NE(parse_event(R"({"type":"from_a_later_release"})").as<records::Unknown>(), nullptr);
}

TEST(RunState, ARevertMovesTheResult) {
  RunState state;
  state.take({records::RunStarted{.base_commit = "base"}});
  state.take({records::Step{.commit = "rejected"}});
  EXPECT_EQ(state.commit, "rejected");
  state.take({records::Reverted{.commit = "base"}});
  state.take({records::Merged{.conflicts = {"a"}}});
  EXPECT_EQ(state.commit, "base");
}

TEST(RunState, AHaltReplacesWhatTheDriverSaidAtTheLastOne) {
  RunState state;
  state.take({records::Halted{.result = {{"progress", 1}}, .limit = policy::Limit::duration}});
  EXPECT_EQ(state_in(summary_of(state)).result["progress"], 1);
  EXPECT_EQ(state_in(summary_of(state)).limit, policy::Limit::duration);
  state.take({records::Halted()});
  EXPECT_FALSE(summary_of(state).contains("progress"));
}

TEST(Status, ALostOrDamagedSummaryIsRebuilt) {
  const base::TempDir dir;
  const RunDir run{dir.path()};
  Journal journal(run);
  start(journal);
  journal.log(records::Halted{.halt_reason = policy::HaltReason::success_condition_met, .commit = "result"});
  EXPECT_EQ(status_of(run).phase, Phase::crashed) << "a halt counts once it is signed";
  base::write_file(run.receipt(), "{}");
  for (const char* damage : {"", "[]", R"({"v":1})", R"({"v":1,"run_id":"ano)"}) {
    base::write_file(run.summary(), damage);
    EXPECT_TRUE(status_of(run).succeeded());
    EXPECT_EQ(load_json(run.summary())["commit"], "result");
  }
  remove(run.summary());
  EXPECT_TRUE(run.recorded());
  EXPECT_EQ(status_of(run).commit, "result");
}

TEST(Journal, ABookmarkNeverChangesWhatARunIsSaidToHaveDone) {
  const base::TempDir dir;
  const RunDir run{dir.path()};
  Journal journal(run);
  start(journal);
  const auto seen = [&] { return status_of(run).duration_ms; };
  const auto add_steps = [&](int count) {
    for (int step = 0; step < count; ++step) journal.log(records::Step{.duration_ms = 1});
  };
  add_steps(10);
  const auto early_size = file_size(run.journal());
  add_steps(990);
  const std::string bookmark = base::read_file(run.bookmark());
  EXPECT_EQ(seen(), 1000);

  base::write_file(run.bookmark(), bookmark.substr(0, bookmark.size() / 2));
  EXPECT_EQ(seen(), 1000);
  base::write_file(run.bookmark(), bookmark);
  resize_file(run.journal(), early_size);
  EXPECT_EQ(seen(), 10);
}

TEST(Capture, KeepsBothEndsHoweverTheStreamIsCut) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string stream(random() % 400, '\0');
    for (char& c : stream) c = static_cast<char>('a' + random() % 26);
    Capture capture(100);
    for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
      size = 1 + random() % 130;
      capture.feed(std::string_view(stream).substr(at, size));
    }
    const std::string expected = stream.size() <= 100 ? stream
                                                      : stream.substr(0, 50) + "\n[bulkhead left out " +
                                                            std::to_string(stream.size() - 100) +
                                                            " bytes]\n" + stream.substr(stream.size() - 50);
    EXPECT_EQ(capture.text(), expected);
    EXPECT_EQ(capture.sha256(), base::sha256_hex(stream));
  }
}

TEST(Outputs, AChangedFileIsNotReplayed) {
  const base::TempDir dir;
  const RunDir run{dir.path()};
  Outputs outputs(run);
  const auto reference = outputs.store("red");
  EXPECT_EQ(outputs.load(reference), "red");
  base::write_file(run.outputs() / reference->sha256, "ok!");
  EXPECT_THROW(outputs.load(reference), policy::Halt);
}

}  // namespace
}  // namespace bulkhead::runner
