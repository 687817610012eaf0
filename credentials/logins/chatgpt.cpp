// The service that Codex calls when it is signed in with ChatGPT: a narrower Responses API.

#include "credentials/dialects/strict_json.h"
#include "credentials/logins/platform.h"

namespace bulkhead::credentials {
namespace {

using policy::ModelSettings;

std::string chatgpt_url(const ModelSettings& /*settings*/) {
  return "https://chatgpt.com/backend-api/codex";
}

std::string chatgpt_objection(const ModelSettings& /*settings*/, std::string_view path,
                              std::string_view /*model*/, const base::Json& body) {
  if (path == "/responses" && member(body, "stream") == true) return "";
  return "a ChatGPT sign-in serves only streamed calls to /v1/responses, as Codex makes them";
}

void translate_for_chatgpt(PlatformCall& call) {
  // Each of these would fail the call as an unsupported parameter.
  for (const char* name : {"max_output_tokens", "max_tool_calls", "temperature", "top_p", "top_logprobs",
                           "truncation", "metadata", "user", "safety_identifier", "prompt_cache_retention",
                           "prompt_cache_options", "service_tier", "background"}) {
    call.body.erase(name);
  }
}

void authorise_for_chatgpt(ModelRequest& request, const LoginSecret& secret,
                           const ModelSettings& /*settings*/, const std::string& /*host*/) {
  request.headers.emplace_back("authorization", "Bearer " + secret.bearer);
  if (!secret.account.empty()) request.headers.emplace_back("chatgpt-account-id", secret.account);
  if (secret.fedramp) request.headers.emplace_back("x-openai-fedramp", "true");
}

}  // namespace

const Platform& chatgpt_platform() {
  static const Platform platform{.name = "chatgpt",
                                 .title = "ChatGPT",
                                 .providers = {"openai"},
                                 .url = chatgpt_url,
                                 .objection = chatgpt_objection,
                                 .translate = translate_for_chatgpt,
                                 .authorise = authorise_for_chatgpt,
                                 .takes_output_limit = false};
  return platform;
}

}  // namespace bulkhead::credentials
