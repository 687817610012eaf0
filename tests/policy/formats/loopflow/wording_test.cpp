// Lines as people write and paste them.

#include <gmock/gmock.h>

#include "policy/formats/loopflow/knowledge.h"
#include "tests/policy/formats/loopflow/readings.h"

namespace bulkhead::policy::loopflow {
namespace {

using testing::HasSubstr;

base::Json loop_with(const std::string& line) {
  return reading_of("loop:\n  goal: g\n  " + line + "\n").normalized.at("definitions").at(0);
}

TEST(LoopFlowWording, AHashWithinAWordIsText) {
  EXPECT_EQ(loop_with("goal: port the C# client to F# # soon")["goal"], "port the C# client to F#");
  EXPECT_EQ(loop_with("goal: mend a.example/docs#usage today")["goal"], "mend a.example/docs#usage today");
  EXPECT_EQ(loop_with("check: test $# = 0")["doneWhen"][0]["command"], "test $# = 0");
  EXPECT_EQ(loop_with("when it fails: reflect on bug#4")["transitions"][0]["do"][0]["focus"], "bug#4");
  EXPECT_THAT(warnings(kLoop + "  also: tidy the C# code\n"), HasSubstr("5: the # in `C#` is read as text"));
}

TEST(LoopFlowWording, AnyOtherHashIsAComment) {
  EXPECT_EQ(loop_with("goal: fix issue #12")["goal"], "fix issue");
  EXPECT_EQ(loop_with("each cycle: act# only")["cycle"], base::Json{"act"});
  EXPECT_EQ(loop_with("check: \"true\" passes# always")["doneWhen"][0]["command"], "true");
  EXPECT_THAT(warnings(kLoop + "  each cycle: act# only\n"), HasSubstr("5: `# only` is a comment"));
  EXPECT_EQ(warnings(kLoop + "  each cycle: act  # only\n  also: say \"#1\"\n"), "");
}

TEST(LoopFlowWording, OtherSpacesAreSpaces) {
  const std::string plain = "loop \"x\":\n  goal: a b \n  done when \"true\" passes\n \n  check: make test\n";
  for (const char* space : {"\u00A0", "\u202F", "\u2003", "\u3000"}) {
    const auto words = base::split(plain, ' ');
    EXPECT_EQ(reading_of(base::join({words.begin(), words.end()}, space)).normalized,
              reading_of(plain).normalized);
  }
  EXPECT_THAT(warnings(kLoop + "  done when \"make\u00A0test\" passes\n"),
              HasSubstr("has a no-break space (U+00A0)"));
}

TEST(LoopFlowWording, ARefusalNamesWhatCannotBeSeen) {
  EXPECT_THAT(errors(kLoop + "  \u200Bgoal: h\n"), HasSubstr("an invisible character (U+200B)"));
  EXPECT_THAT(errors(kLoop + "  done when \u201Ctrue\u201D passes\n"), HasSubstr("a curly quote"));
  EXPECT_THAT(errors("// a note\n" + kLoop), HasSubstr("a comment starts with #"));
}

TEST(LoopFlowWording, ACommentInJsonIsNamed) {
  for (const std::string start :
       {R"({"loopVersion": "0.1",)", R"({"loopspec": "0.1",)", R"({"version": 1,)"}) {
    for (const std::string& text : {start + "\n// note\n\"a\": 1}", start + "\n\"a\": 1 /* note */}",
                                    "\n// note\n" + start + "\"a\": 1}"}) {
      EXPECT_THAT(findings(reading_of(text, {}, "a.json"), Severity::error),
                  HasSubstr("2: JSON can't have a comment"))
          << text;
    }
  }
  EXPECT_EQ(errors(R"({"loopVersion": "0.1", "config": {"runsAs": "a // b /* c"}, "definitions": []})"), "");
}

TEST(LoopFlowKnowledge, ProtectsEachPathThatAnItemNames) {
  for (const char* item :
       {"docs/a.md and b.md", "b.md or docs/a.md.", "docs/a.md; b.md", "docs/a.md b.md", "docs & b.md",
        "the API in docs/a.md (see `b.md`)", "[the API](docs/a.md#use), as @b.md:10 has it",
        "docs\\a.md + ./b.md", "the docs folder and [b].md", "'docs/*' plus \"b.md\""}) {
    const Knowledge knowledge(item, "app");
    EXPECT_TRUE(knowledge.covers("app/docs/a.md")) << item;
    EXPECT_TRUE(knowledge.covers("app/b.md")) << item;
    EXPECT_FALSE(knowledge.covers("app/c.md")) << item;
  }
  EXPECT_TRUE(Knowledge("terms and rules.md", "").covers("terms and rules.md"));
  EXPECT_TRUE(Knowledge("/Makefile and /LICENSE", "app").covers("LICENSE"));
  EXPECT_TRUE(Knowledge(".", "").covers("a"));
  EXPECT_FALSE(Knowledge("notes on the src layout / design ...", "").covers("src/a.c"));
}

}  // namespace
}  // namespace bulkhead::policy::loopflow
