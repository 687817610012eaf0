// Amazon Bedrock's InvokeModel API, for Anthropic's Messages.

#include <algorithm>

#include <fmt/format.h>

#include "base/crypto.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/logins/bedrock_reply.h"
#include "credentials/logins/cloud_claude.h"
#include "credentials/logins/sigv4.h"

namespace bulkhead::credentials {
namespace {

using policy::ModelSettings;

constexpr double kGovCloudMarkup = 1.2;

std::string bedrock_url(const ModelSettings& settings) {
  return fmt::format("https://bedrock-runtime.{}.amazonaws.com", settings.cloud_region);
}

// Models are served on demand only through an inference profile. This is the one that keeps a call on the
// region's own continent, where there is one.
std::string_view geography(std::string_view region) {
  if (region.starts_with("us-gov-")) return "us-gov";
  if (region.starts_with("us-")) return "us";
  if (region.starts_with("eu-")) return "eu";
  return region.starts_with("ap-") ? "apac" : "global";
}

std::string bedrock_id(const ModelSettings& settings, std::string_view model) {
  if (std::string chosen = chosen_cloud_id(settings, model); !chosen.empty()) return chosen;
  const ClaudeName name = claude_name(model);
  std::string version = name.date.empty() ? "" : "-" + name.date + "-v1:0";
  if (model == "claude-opus-4-6") version = "-v1";
  return fmt::format("{}.anthropic.{}{}", geography(settings.cloud_region), name.stem, version);
}

std::string bedrock_objection(const ModelSettings& settings, std::string_view /*path*/,
                              std::string_view model, const base::Json& /*body*/) {
  return objection_to_model(settings, model);
}

// CountTokens takes a whole InvokeModel body, and a model rather than a profile.
void count_on_bedrock(PlatformCall& call, std::string id) {
  constexpr std::uint64_t kLeastLimit = 1024;
  call.body["max_tokens"] =
      kLeastLimit + count_of(member(call.body, "thinking"), "budget_tokens").value_or(0);
  call.body = {{"input", {{"invokeModel", {{"body", base::to_base64(write_afresh(call.body))}}}}}};
  if (const std::size_t maker = id.find(".anthropic."); maker != std::string::npos) id.erase(0, maker + 1);
  call.path = fmt::format("/model/{}{}", percent_encoded(id), kBedrockCountAction);
}

void translate_for_bedrock(PlatformCall& call) {
  const base::Strings betas = fit_for_cloud(call);
  const std::string id = bedrock_id(call.settings, call.take_member("model").get<std::string>());
  const bool streamed = call.take_member("stream") == true;
  call.body["anthropic_version"] = "bedrock-2023-05-31";
  call.body.erase("anthropic_beta");
  if (!betas.empty()) call.body["anthropic_beta"] = betas;
  call.take_header("accept");
  call.headers.emplace_back("accept", "application/json");
  if (call.path.ends_with("/count_tokens")) {
    count_on_bedrock(call, id);
  } else {
    call.path =
        fmt::format("/model/{}/invoke{}", percent_encoded(id), streamed ? "-with-response-stream" : "");
  }
}

void authorise_for_bedrock(ModelRequest& request, const LoginSecret& secret, const ModelSettings& settings,
                           const std::string& host) {
  if (!secret.bearer.empty()) {
    request.headers.emplace_back("authorization", "Bearer " + secret.bearer);
    return;
  }
  // The agent's own headers stay unsigned, since a proxy on the way may rewrite them.
  Headers others = std::exchange(request.headers, {{"host", host}, {"content-type", "application/json"}});
  const Headers signature =
      signature_headers(request, secret.aws, {settings.cloud_region, "bedrock", unix_seconds()});
  others.insert(others.end(), signature.begin(), signature.end());
  request.headers = std::move(others);
}

double bedrock_markup(const ModelSettings& settings, std::string_view model) {
  if (geography(settings.cloud_region) == "us-gov") return kGovCloudMarkup;
  return bedrock_id(settings, model).find("global.anthropic.") == std::string::npos ? regional_markup(model)
                                                                                    : 1;
}

}  // namespace

const Platform& bedrock_platform() {
  static const Platform platform{.name = "bedrock",
                                 .title = "Amazon Bedrock",
                                 .providers = {"anthropic"},
                                 .url = bedrock_url,
                                 .objection = bedrock_objection,
                                 .translate = translate_for_bedrock,
                                 .authorise = authorise_for_bedrock,
                                 .read_reply = read_bedrock_reply,
                                 .markup = bedrock_markup,
                                 .refusal_status = 403};
  return platform;
}

}  // namespace bulkhead::credentials
