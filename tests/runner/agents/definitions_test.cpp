#include "runner/agents/instructions/definitions.h"

#include <gmock/gmock.h>

namespace bulkhead::runner::instructions {
namespace {

using testing::ElementsAre;

const Keys kTestKeys{.plain = {"name", "description"}, .granting = {"allowed-tools"}};

std::string rewritten(std::string_view text, bool may_grant = true) {
  return read_markdown(text, kTestKeys, may_grant).markdown();
}

TEST(Definitions, NoSpellingOfAKeyGetsPastTheList) {
  for (const char* matter :
       {"name: a\nmodel: m", "name: a\n\"mod\\u0065l\": m", "{name: a, model: m}", "<<: {model: m}\nname: a",
        "name: a\nmodel: m\nmodel: m", "name: a\r\nmodel : m\r"}) {
    EXPECT_EQ(rewritten("\xef\xbb\xbf---\n" + std::string(matter) + "\n---\nBody"),
              "---\nname: \"a\"\n---\nBody")
        << matter;
  }
}

TEST(Definitions, WhatOnlyAnotherParserWouldTakeForFrontMatterStaysText) {
  for (const std::string text : {"---js\n{model: 'm'}\n---\n", "\n---\nmodel: m\n---\n", "---\nmodel: m\n"})
    EXPECT_EQ(rewritten(text), "---\n{}\n---\n" + text);
  EXPECT_EQ(rewritten("---\nname: \"a\\u2028model: m\\n---\"\n---\n"),
            "---\nname: \"a\\u2028model: m\\n--\\u002d\"\n---\n");
}

TEST(Definitions, AColonInADescriptionIsForgiven) {
  const Definition read =
      read_markdown("---\ndescription: Use when: asked\nhooks:\n  a: b\n---\n", kTestKeys, true);
  EXPECT_EQ(read.settings, (base::Json{{"description", "Use when: asked"}}));
  EXPECT_THAT(read.dropped, ElementsAre("hooks"));
}

TEST(Definitions, NoneWidensARunsListOfTools) {
  const char* text = "---\nallowed-tools: Bash\n---\n";
  EXPECT_EQ(rewritten(text, true), "---\nallowed-tools: \"Bash\"\n---\n");
  EXPECT_EQ(rewritten(text, false), "---\n{}\n---\n");
}

TEST(Definitions, TomlKeepsOnlyListedStringsAtTheTop) {
  const auto read = read_toml(
      "name = 'a' # it's\nmodel = \"m\"\nlist = [\n\"]\",\n]\ndescription = \"\"\"\nmodel = \"x\"\"\"\"\n"
      "[mcp_servers.x]\nname = 'b'\n",
      kTestKeys);
  ASSERT_TRUE(read);
  EXPECT_EQ(read->body, "name = 'a'\ndescription = \"\"\"\nmodel = \"x\"\"\"\"\n");
  EXPECT_THAT(read->dropped, ElementsAre("model", "list", "[mcp_servers.x]"));
  EXPECT_FALSE(read_toml("name = \"a\nmodel = 'm'\"", kTestKeys));
}

TEST(Definitions, JsonMayHaveCommentsAndFinalCommas) {
  EXPECT_EQ(read_loose_json("{ // a\n\"b\": [\"// ,]\", /* c */ ],}"),
            base::Json::parse(R"({"b": ["// ,]"]})"));
  EXPECT_TRUE(read_loose_json("{\"a").is_null());
}

}  // namespace
}  // namespace bulkhead::runner::instructions
