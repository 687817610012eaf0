#include "runner/record/actions.h"

#include <gmock/gmock.h>

#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Mask sample_mask() {
  Mask mask;
  mask.add({"A", "ababab", true});
  mask.add({"B", "ababab\"long", true});
  mask.add({"SHORT", "true", true});
  mask.add({"KEY", "made-up-key"});
  return mask;
}

TEST(Masking, IsTheSameWhereverAStreamIsCut) {
  const Mask mask = sample_mask();
  const std::string text = "abab ababab\"long abababab\\\"long true made-up-key [masked:A] ababab\"lo";
  const std::string whole = mask.apply(text);
  EXPECT_EQ(whole, "abab [masked:B] [masked:A]ab\\\"long true [masked:KEY] [masked:]A] [masked:A]\"lo");
  for (std::size_t size = 1; size <= text.size(); ++size) {
    Mask::Stream stream(mask);
    std::string masked;
    for (std::size_t at = 0; at < text.size(); at += size) masked += stream.feed(text.substr(at, size));
    EXPECT_EQ(masked + stream.finish(), whole) << size;
  }
  EXPECT_EQ(Mask::Stream(mask).feed("a line\n"), "a line\n");
}

TEST(Masking, PutsBackVariablesButNeitherKeysNorAZonesOwnMarkers) {
  const Mask mask = sample_mask();
  const std::string text = R"(ababab {"x":"ababab\"long"} [masked:A] [masked:KEY] [masked:])";
  EXPECT_THAT(mask.apply(text), Not(HasSubstr("abab")));
  EXPECT_EQ(mask.restore(mask.apply(text)), text);
  EXPECT_EQ(mask.restore(mask.apply("made-up-key")), "[masked:KEY]");
  EXPECT_EQ(mask.apply("[masked:KEY]"), "[masked:KEY]");
}

class ActionRecord : public testing::Test {
 protected:
  ActionRecord() {
    journal.mask() = sample_mask();
    journal.log(records::StepStarted{3, "agent"});
    log.begin_step(3);
  }

  Actions stored() {
    log.end_step();
    return read_actions(temp.path());
  }

  base::TempDir temp;
  Journal journal{RunDir{temp.path()}};
  base::Strings shown;
  ActionLog log{journal, [this](const std::string& line) { shown.push_back(line); }};
};

TEST_F(ActionRecord, AValueThatIsAlsoACommitIsMaskedOnlyInFreeText) {
  journal.log(records::Step{.commit = "ababab", .reply = "ababab"});
  EXPECT_EQ(journal.state().commit, "ababab");
  EXPECT_THAT(base::read_file(journal.run().journal()), HasSubstr(R"("reply":"[masked:A]")"));
}

TEST_F(ActionRecord, JoinsEachCommandWithItsEnd) {
  const auto server = log.command_started({"serve", "a b"}, "/work");
  log.command_ended(log.command_started({"/bin/bash", "-c", "-l", "npm test\nls"}, "/work/a"), 2);
  EXPECT_THAT(shown, ElementsAre("$ serve 'a b'", "$ npm test\\nls"));
  EXPECT_EQ(journal.state().last_action, shown.back());
  const Actions actions = stored();
  ASSERT_EQ(actions.all.size(), 2U);
  EXPECT_EQ(actions.all[server - 1].status, std::nullopt);
  EXPECT_EQ(actions.all[1].status, 2);
  EXPECT_EQ(actions.all[1].iteration, 3);
}

TEST_F(ActionRecord, DescribesToolCallsAndMasksThemInAnySpelling) {
  log.tool_called("Edit", "1", "m", R"({"file_path":"/work/a.js","new_string":"\u0061babab"})");
  log.tool_called("apply_patch", "2", "m", "*** Begin Patch\n*** Update File: b.js\n*** Add File: c.js\n");
  log.tool_called("mcp__db__run", "3", "m", R"({"query":"\u001b]hidden\u0007"})");
  EXPECT_THAT(shown, ElementsAre("Edit a.js", "apply_patch c.js, b.js", "mcp__db__run \\x1b]hidden\\x07"));
  log.tool_called("exec", "4", "m", R"js(tools.apply_patch("*** Delete File: d.js\n*** End Patch"))js");
  const Actions actions = stored();
  EXPECT_THAT(actions.all.at(3).paths, ElementsAre("d.js"));
  EXPECT_EQ(actions.all.at(0).arguments.at("new_string"), "[masked:A]");
  EXPECT_EQ(actions.all.at(1).kind, "edit");
  EXPECT_EQ(actions.all.at(2).kind, "mcp");
}

TEST_F(ActionRecord, AFloodIsBoundedAndHidesNeitherItsEndNorTheOtherKind) {
  constexpr std::size_t kFlood = 400;
  for (std::size_t count = 0; count < kFlood; ++count)
    log.command_ended(log.command_started({"echo", std::string(30'000, 'x')}, ""), 0);
  log.tool_called("Write", "", "",
                  base::to_text({{"content", std::string(100'000, 'x')}, {"file_path", "big"}}));
  EXPECT_EQ(shown.back(), "Write big");
  log.command_ended(log.command_started({"last"}, ""), 7);
  const Actions actions = stored();
  EXPECT_LT(journal.bytes(), 3U << 20);
  EXPECT_TRUE(actions.all.front().cut);
  EXPECT_EQ(actions.all.back().subject, "last");
  EXPECT_EQ(actions.all.back().status, 7);
  EXPECT_EQ(actions.all.size() + actions.omitted.at(0).commands, kFlood + 2);
}

}  // namespace
}  // namespace bulkhead::runner
