#include "runner/engine/journal.h"

#include <random>

#include <gmock/gmock.h>

#include "base/json.h"
#include "policy/halt.h"
#include "runner/engine/outputs.h"

namespace bulkhead::runner {
namespace {

TEST(Journal, ReplaysEffectsInOrderAndSkipsOtherEvents) {
  const base::TempDir dir;
  {
    Journal first(dir.path() / "log");
    first.record_effect("a", {{"n", 1}});
    first.record("remark", {});
    first.record_effect("b", {{"n", 2}});
  }
  Journal second(dir.path() / "log");
  EXPECT_EQ(second.replay("a").value()["n"], 1);
  EXPECT_EQ(second.replay("b").value()["n"], 2);
  EXPECT_TRUE(second.replayed());
  EXPECT_FALSE(second.replay("c"));
  EXPECT_FALSE(second.replayed());
  EXPECT_EQ(second.record_effect("c", {})["effect"], 3);
}

TEST(Journal, ADriverThatTakesAnotherPathIsStopped) {
  const base::TempDir dir;
  Journal(dir.path() / "log").record_effect("a", {});
  EXPECT_THROW(Journal(dir.path() / "log").replay("b"), policy::Halt);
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
  const base::Json reference = outputs.store("red");
  EXPECT_EQ(outputs.load(reference), "red");
  base::write_file(run.outputs() / reference["sha256"].get<std::string>(), "ok!");
  EXPECT_THROW(outputs.load(reference), policy::Halt);
}

}  // namespace
}  // namespace bulkhead::runner
