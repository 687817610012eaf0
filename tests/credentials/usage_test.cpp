#include <random>

#include "credentials/dialects/reply_reader.h"
#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

// A stream whose last event completes the usage, and the same answer given whole.
struct Sample {
  const char* name;
  const Dialect* dialect;
  base::Strings events;
  std::string whole;
  Usage usage;
};

std::vector<Sample> samples() {
  const std::string cached =
      R"("input_tokens":100,"cache_read_input_tokens":40,"cache_creation_input_tokens":10,)"
      R"("cache_creation":{"ephemeral_1h_input_tokens":4})";
  const std::string response =
      R"({"model":"m","usage":{"input_tokens":150,"output_tokens":20,"total_tokens":170,)"
      R"("input_tokens_details":{"cached_tokens":40,"cache_write_tokens":10},)"
      R"("output_tokens_details":{"reasoning_tokens":5}}})";
  const std::string chat = R"("model":"m","usage":{"prompt_tokens":140,"completion_tokens":20,"cost":0.5,)"
                           R"("prompt_tokens_details":{"cached_tokens":40}}})";
  const std::string gemini =
      R"({"modelVersion":"m","candidates":[{"finishReason":"STOP"}],"usageMetadata":{)"
      R"("promptTokenCount":137,"cachedContentTokenCount":40,"toolUsePromptTokenCount":3,)"
      R"("candidatesTokenCount":15,"thoughtsTokenCount":5}})";
  const std::string gemini_start = R"({"candidates":[{}],"usageMetadata":{"promptTokenCount":137}})";
  return {
      {"messages",
       &kMessages,
       {R"({"type":"message_start","message":{"model":"m","usage":{)" + cached + R"(,"output_tokens":1}}})",
        R"({"type":"content_block_delta","delta":{"text":"\n\ndata: {\"usage\":{\"output_tokens\":0}}\n\n"}})",
        R"({"type":"message_delta","usage":{"input_tokens":null,"output_tokens":20}})"},
       R"({"model":"m","usage":{)" + cached + R"(,"output_tokens":20}})",
       {100, 40, 6, 4, 20}},
      {"responses",
       &kResponses,
       {R"({"type":"response.created","response":{"usage":{"input_tokens":0,"output_tokens":0}}})",
        R"({"type":"response.incomplete","response":)" + response + "}"},
       response,
       {100, 40, 10, 0, 20}},
      {"chat",
       &kOpenAiChat,
       {R"({"choices":[{"delta":{}}],"usage":{"prompt_tokens":140,"completion_tokens":1}})",
        R"({"choices":[{"delta":{},"finish_reason":"stop"}],"usage":null})",
        R"({"choices":[{"delta":{}}],)" + chat},
       R"({"choices":[{"message":{}}],)" + chat,
       {100, 40, 0, 0, 20, 0.5}},
      {"gemini",
       &kGemini,
       {gemini_start, gemini},
       "[" + gemini_start + ",\r\n" + gemini + "]",
       {100, 40, 0, 0, 20}},
  };
}

std::string as_stream(const base::Strings& events, const std::string& line_end) {
  std::string text = ": keep-alive" + line_end + line_end;
  for (const std::string& event : events)
    text += "event: e" + line_end + "data: " + event + line_end + line_end;
  return text;
}

Reading read_in_pieces(const Dialect& dialect, std::string_view body, std::mt19937& random) {
  ReplyReader reader(dialect);
  while (!body.empty()) {
    const std::string_view piece = body.substr(0, random() % 40);
    reader.feed(piece);
    body.remove_prefix(piece.size());
  }
  return reader.finish();
}

TEST(UsageReading, IsTheSameHoweverTheReplyIsFramedOrCut) {
  std::mt19937 random(1);
  for (const Sample& sample : samples()) {
    for (const std::string& body :
         {"\n  " + sample.whole, as_stream(sample.events, "\r"), as_stream(sample.events, "\r\n"),
          as_stream(sample.events, "\n") + "data: [DONE]\n\n"}) {
      for (int round = 0; round < 20; ++round) {
        const Reading reading = read_in_pieces(*sample.dialect, body, random);
        ASSERT_TRUE(reading.final) << body;
        ASSERT_EQ(reading.usage, sample.usage) << body;
        ASSERT_EQ(reading.model, "m") << body;
      }
    }
  }
}

TEST(UsageReading, AnInterruptedReplyIsNeverFinal) {
  std::mt19937 random(2);
  for (const Sample& sample : samples()) {
    for (const std::string& body : {as_stream(sample.events, "\n"), sample.whole}) {
      for (std::size_t size = 0; size < base::trim(body).size(); ++size) {
        ASSERT_FALSE(read_in_pieces(*sample.dialect, body.substr(0, size), random).final)
            << body.substr(0, size);
      }
    }
  }
}

TEST(UsageReading, NoValueInAnyPlaceThrowsOrWrapsACount) {
  std::mt19937 random(3);
  const Json odd = json(R"([null, true, -1, 1.5, 1e30, 18446744073709551615, 999999, "x", [], [[]], {}])");
  for (const Sample& sample : samples()) {
    const Json whole = json(sample.whole);
    const Json leaves = whole.flatten();
    for (const auto& leaf : leaves.items()) {
      for (Json::json_pointer place(leaf.key()); !place.empty(); place.pop_back()) {
        Json changed = whole;
        changed[place] = odd[random() % odd.size()];
        const Usage usage = read_in_pieces(*sample.dialect, changed.dump(), random).usage;
        ASSERT_LT(std::max({usage.uncached, usage.cache_read, usage.cache_write, usage.output}), 2'000'000)
            << changed;
      }
    }
  }
}

TEST(UsageReading, UnbelievableCountsAreMissingUsage) {
  std::mt19937 random(4);
  for (const std::string count : {"-5", "\"5\"", "1e99", "null"}) {
    const std::string body = R"({"usage":{"input_tokens":1,"output_tokens":)" + count + "}}";
    EXPECT_FALSE(read_in_pieces(kMessages, body, random).final) << count;
    EXPECT_FALSE(read_in_pieces(kResponses, body, random).final) << count;
  }
}

}  // namespace
}  // namespace bulkhead::credentials
