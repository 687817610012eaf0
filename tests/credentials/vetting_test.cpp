#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

class Vetting : public BrokerTest {
 protected:
  // Each patch is merged into `base_body`.
  void expect(int status, const std::string& target, std::string_view base_body,
              std::initializer_list<std::string> patches) {
    for (const std::string& patch : patches) {
      Json body = json(base_body);
      body.merge_patch(json(patch));
      EXPECT_EQ(refusal(post(target, body)).status, status) << patch;
    }
  }

  static std::string content(const std::string& block, const std::string& list = "messages") {
    return R"({")" + list + R"(":[{"role":"user","content":[)" + block + "]}]}";
  }
  static std::string part(const std::string& part) { return R"({"contents":[{"parts":[)" + part + "]}]}"; }
};

TEST_F(Vetting, Messages) {
  const std::string linked = R"({"type":"image","source":{"type":"url","url":"https://other.test/a"}})";
  const std::string plain = message().body;
  expect(400, "/v1/messages", plain, {R"({"thread":{"type":"create"}})"});
  expect(
      0, "/v1/messages", plain,
      {content(R"({"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA=="}})"),
       content(R"({"type":"tool_use","id":"1","name":"x","input":)" + linked + "}"),
       R"({"tools":[{"name":"web_fetch","input_schema":{"type":"object"}},{"type":"bash_20250124"}]})",
       R"({"diagnostics":{"previous_message_id":null},"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}})"});
  expect(
      403, "/v1/messages", plain,
      {content(linked),
       content(R"({"type":"tool_result","content":[)" + linked + "]}"),
       content(R"({"type":"document","source":{"type":"content","content":[)" + linked + "]}}"),
       content(R"({"type":"document","source":{"type":"file","file_id":"f"}})"),
       content(R"({"type":"text","TYPE":"image"})"),
       content(R"({"type":"container_upload"})"),
       content(
           R"({"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_fetch_20250910"}}})"),
       R"({"system":[)" + linked + "]}",
       R"({"messages":[{"role":"user","content":)" + linked + "}]}",
       R"({"tools":[{"type":"web_search_20250305"}]})",
       R"({"tools":[{"type":"bash_code_execution_1"}]})",
       R"({"tools":[{"type":["custom"]}]})",
       R"({"tools":{"type":"web_search_20250305"}})",
       R"({"mcp_servers":[]})",
       R"({"container":"c"})",
       R"({"compaction":{"type":"summarize"}})",
       R"({"inference_geo":"moon"})",
       R"({"speed":"fast"})",
       R"({"context_management":{"edits":[{"type":"compact_20260112"}]}})",
       R"({"max_tokens":-1})",
       R"({"max_tokens":"20"})",
       R"({"max_tokens":0})",
       R"({"model":"a b"})",
       R"({"model":null})"});
}

TEST_F(Vetting, Responses) {
  config.model.provider = "openai";
  const std::string plain = R"({"model":"test-model","input":"hi"})";
  expect(
      0, "/v1/responses", plain,
      {R"({"store":false,"background":false})", R"({"instructions":"x","reasoning":{"mode":"standard"}})",
       content(R"({"type":"input_image","image_url":"data:image/png;base64,AA=="})", "input"),
       R"({"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"custom"}]}]}]})",
       R"({"tools":[{"type":"shell","environment":{"type":"local"}}]})"});
  expect(
      403, "/v1/responses", plain,
      {R"({"store":true})", R"({"background":true})", R"({"previous_response_id":"r"})",
       R"({"tools":[{"type":"web_search"}]})", R"({"tools":[{"type":"shell"}]})",
       R"({"tool_choice":{"type":"web_search_preview"}})", R"({"service_tier":"priority"})",
       R"({"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]}]})",
       R"({"input":[{"id":"stored"}]})", R"({"reasoning":{"mode":"pro"}})",
       content(R"({"type":"input_image","image_url":"https://other.test/a"})", "instructions"),
       R"({"input":[{"type":"function_call_output","output":[{"type":"input_file","file_url":"https://other.test"}]}]})",
       content(R"({"type":"input_image","image_url":"https://other.test/a"})", "input")});
  admit(post("/v1/responses", json(plain)));
  EXPECT_EQ(json(sent.body)["store"], false);
}

TEST_F(Vetting, ChatCompletions) {
  config.model.provider = "openrouter";
  const std::string target = "/api/v1/chat/completions";
  const std::string plain = message().body;
  expect(0, target, plain,
         {R"({"tools":[{"type":"function"}],"n":1})", R"({"model":"nousresearch/hermes-4"})",
          R"({"metadata":{"a":"b"},"modalities":["text"],"session_id":"s","transforms":[]})",
          content(R"({"type":"image_url","image_url":{"url":"data:image/png;base64,AA=="}})")});
  expect(403, target, plain,
         {R"({"web_search_options":{}})", R"({"plugins":[{"id":"web"}]})", R"({"store":true})", R"({"n":9})",
          R"({"tools":[{"type":"openrouter:web_search"}]})", R"({"model":"openai/gpt-5.4:online"})",
          R"({"model":"openrouter/fusion"})", R"({"modalities":["text","audio"]})", R"({"models":["other"]})",
          R"({"api_base":"https://other.test"})", R"({"stream":"true"})",
          content(R"({"type":"image_url","image_url":{"url":"https://other.test/a"}})"),
          content(R"({"type":"file","file":{"file_data":"https://other.test/a.pdf"}})")});
  admit(post(target, json(message(R"({"stream":true,"stream_options":{"include_usage":false}})").body)));
  EXPECT_EQ(json(sent.body)["stream_options"]["include_usage"], true);
}

TEST_F(Vetting, Gemini) {
  config.model.provider = "gemini";
  const std::string target = "/v1beta/models/test-model:generateContent";
  const std::string plain = part(R"({"text":"hi"})");
  expect(0, target, plain,
         {part(R"({"inline_data":{"mime_type":"image/png","data":"AA=="}})"),
          R"({"store":false,"labels":{},"generationConfig":{"responseModalities":["TEXT"]}})",
          R"({"tools":[{"function_declarations":[]}],"system_instruction":{"parts":{"text":"x"}}})"});
  expect(403, target, plain,
         {part(R"({"fileData":{"fileUri":"https://other.test"}})"), part(R"({"file_data":{}})"),
          part(R"({"functionResponse":{"parts":[{"fileData":{}}]}})"), R"({"tools":{"url_context":{}}})",
          R"({"tools":[{"googleSearch":{}}]})", R"({"cachedContent":"c"})", R"({"store":true})",
          R"({"generationConfig":{"responseModalities":["IMAGE"]}})",
          R"({"generationConfig":{"candidateCount":8}})",
          R"({"generationConfig":{"maxOutputTokens":1},"generation_config":{"maxOutputTokens":9999}})"});
  expect(403, "/v1beta/models/../files/x:generateContent", plain, {"{}"});
  admit(post(target, json(R"({"generation_config":{"max_output_tokens":5000}})")));
  EXPECT_EQ(sent.body, R"({"generationConfig":{"maxOutputTokens":1000}})");
}

TEST_F(Vetting, TextThatParsersReadDifferentlyIsRefused) {
  ModelRequest request = message();
  const std::string open = request.body.substr(0, request.body.size() - 1);
  for (const std::string& body :
       {open + R"(,"tools":[{"type":"web_search_20250305"}],"tools":[]})", open + R"(,"max_\u0074okens":9})",
        open + R"(,"metadata":{"a":1,"a":2}})", open + "}{}", open + ",/**/}", open + ",\"system\":\"\xff\"}",
        open + ",\"metadata\":" + std::string(100'000, '['), std::string("[]"), std::string()}) {
    request.body = body;
    EXPECT_EQ(refusal(request).status, 403) << body.substr(0, 200);
  }
}

TEST_F(Vetting, ALargeRequestKeepsItsContentAndOrder) {
  std::string members;
  for (int n = 100'000; n > 0; --n) members += "\"property_" + std::to_string(n) + "\":\"é\\n\",";
  ModelRequest request = message();
  request.body.insert(1, R"("tools":[{"name":"x","input_schema":{)" + members + R"("last":0.5}}],)");
  admit(request);
  EXPECT_TRUE(sent.body == request.body);
}

TEST_F(Vetting, AReasonQuotesNoProse) {
  EXPECT_THAT(refusal(message(R"({"mcp_servers":[]})")).reason, HasSubstr("'mcp_servers'"));
  EXPECT_THAT(refusal(message(R"({"tools":[{"type":"private \u001b words"}]})")).reason,
              Not(HasSubstr("private")));
  EXPECT_EQ(admit(message(R"({"private \u001b words":1})"))->settle()["dropped_fields"], json(R"(["?"])"));
}

}  // namespace
}  // namespace bulkhead::credentials
