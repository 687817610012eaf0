#include "credentials/dialects/reply_reader.h"
#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

base::Strings as_lines(const std::vector<ToolCall>& calls) {
  base::Strings lines;
  for (const ToolCall& call : calls) lines.push_back(call.name + " " + call.id + " " + call.arguments);
  return lines;
}

// Fed a byte at a time.
base::Strings calls_in(const Dialect& dialect, std::string_view body) {
  ReplyReader reader(dialect);
  for (const char& byte : body) reader.feed({&byte, 1});
  reader.finish();
  return as_lines(reader.take_tool_calls());
}

const base::Strings kStreamedToolUse{
    R"({"type":"message_start","message":{"model":"m-1","content":[]}})",
    R"({"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{}}})",
    R"({"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"p\":"}})",
    R"({"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"1}"}})"};

TEST(ToolCallReading, Messages) {
  EXPECT_THAT(
      calls_in(kMessages, stream(kStreamedToolUse) + stream({R"({"type":"content_block_stop","index":1})"})),
      ElementsAre(R"(Read a {"p":1})"));
  EXPECT_THAT(
      calls_in(
          kMessages,
          R"({"content":[{"type":"text","text":"x"},{"type":"tool_use","id":"a","name":"Read","input":{"p":1}}]})"),
      ElementsAre(R"(Read a {"p":1})"));
  EXPECT_THAT(calls_in(kMessages, R"({"content":[{"type":"text","text":"x"}]})"), IsEmpty());
}

TEST(ToolCallReading, ResponsesCountsEachItemOnce) {
  const std::string item =
      R"({"type":"function_call","call_id":"a","namespace":"mcp__x","name":"f","arguments":"{}"})";
  EXPECT_THAT(
      calls_in(kResponses,
               stream({R"({"type":"response.output_item.added","output_index":0,"item":)" + item + "}",
                       R"({"type":"response.output_item.done","output_index":0,"item":)" + item + "}",
                       R"({"type":"response.completed","response":{"output":[)" + item + "]}}"})),
      ElementsAre("mcp__x.f a {}"));
  EXPECT_THAT(
      calls_in(
          kResponses,
          R"({"output":[{"type":"custom_tool_call","call_id":"a","name":"apply_patch","input":"text"},)"
          R"({"type":"local_shell_call","call_id":"b","action":{"command":["ls"]}},{"type":"message"}]})"),
      ElementsAre("apply_patch a text", R"(local_shell b {"command":["ls"]})"));
}

TEST(ToolCallReading, ChatJoinsInterleavedAndUnnumberedCalls) {
  const auto delta = [](const std::string& call) {
    return R"({"choices":[{"delta":{"tool_calls":[)" + call + "]}}]}";
  };
  EXPECT_THAT(
      calls_in(kOpenAiChat, stream({delta(R"({"index":0,"id":"a","function":{"name":"f","arguments":"["}})"),
                                    delta(R"({"index":1,"id":"b","function":{"name":"g","arguments":"2"}})"),
                                    delta(R"({"index":0,"function":{"arguments":"1]"}})"),
                                    R"({"choices":[{"delta":{},"finish_reason":"tool_calls"}]})", "[DONE]"})),
      ElementsAre("f a [1]", "g b 2"));
  EXPECT_THAT(
      calls_in(kCompatibleChat, stream({delta(R"({"id":"a","function":{"name":"f","arguments":"1"}})"),
                                        delta(R"({"id":"b","function":{"name":"f","arguments":"2"}})")})),
      ElementsAre("f a 1", "f b 2"));
  EXPECT_THAT(
      calls_in(
          kOpenAiChat,
          R"({"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"1"}}]}}]})"),
      ElementsAre("f a 1"));
}

TEST(ToolCallReading, GeminiInEveryFraming) {
  const std::string reply =
      R"({"candidates":[{"content":{"parts":[{"text":"x"},{"functionCall":{"name":"f","args":{"p":1}}}]}}]})";
  for (const std::string& body : {reply, "[" + reply + "]", stream({reply})})
    EXPECT_THAT(calls_in(kGemini, body), ElementsAre(R"(f  {"p":1})"));
}

class ToolCallsOfABroker : public BrokerTest {
 protected:
  std::unique_ptr<Meter> begin_reply() {
    auto meter = admit(message());
    Headers headers;
    meter->response(200, headers);
    meter->body(stream(kStreamedToolUse), false);
    return meter;
  }

  const std::string stop = stream({R"({"type":"content_block_stop","index":1})"});
};

TEST_F(ToolCallsOfABroker, ArePassedOnBeforeTheirEndIsAndWhenAStreamIsCut) {
  std::vector<ToolCall> seen;
  broker().pass_tool_calls_to([&](const ToolCall& call) { seen.push_back(call); });
  const auto meter = begin_reply();
  EXPECT_THAT(seen, IsEmpty());
  meter->body(stop, false);
  ASSERT_EQ(seen.size(), 1U);
  EXPECT_EQ(seen[0].model, "m-1");
  EXPECT_THAT(meter->settle().dump(), Not(HasSubstr("Read")));
  begin_reply();
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(ToolCallsOfABroker, OneThatCannotBeRecordedIsNotPassedOn) {
  broker().pass_tool_calls_to([](const ToolCall&) { throw std::runtime_error("the disk is full"); });
  EXPECT_THROW(begin_reply()->body(stop, false), std::runtime_error);
}

}  // namespace
}  // namespace bulkhead::credentials
