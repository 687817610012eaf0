// Google Vertex AI, for Anthropic's Messages and for Gemini.

#include <fmt/format.h>

#include "credentials/dialects/strict_json.h"
#include "credentials/logins/cloud_claude.h"
#include "credentials/logins/sigv4.h"

namespace bulkhead::credentials {
namespace {

using policy::ModelSettings;

std::string vertex_url(const ModelSettings& settings) {
  const std::string& region = settings.cloud_region;
  if (region == "global") return "https://aiplatform.googleapis.com";
  if (region == "us" || region == "eu")
    return fmt::format("https://aiplatform.{}.rep.googleapis.com", region);
  return fmt::format("https://{}-aiplatform.googleapis.com", region);
}

std::string vertex_objection(const ModelSettings& settings, std::string_view /*path*/, std::string_view model,
                             const base::Json& /*body*/) {
  return objection_to_model(settings, model);
}

std::string vertex_id(const ModelSettings& settings, std::string_view model) {
  if (std::string chosen = chosen_cloud_id(settings, model); !chosen.empty()) return chosen;
  if (settings.provider == "gemini") return std::string(model);
  const ClaudeName name = claude_name(model);
  return name.date.empty() ? name.stem : name.stem + "@" + name.date;
}

std::string vertex_path(const ModelSettings& settings, std::string_view id, std::string_view method) {
  const bool gemini = settings.provider == "gemini";
  return fmt::format("/{}/projects/{}/locations/{}/publishers/{}/models/{}:{}", gemini ? "v1beta1" : "v1",
                     settings.cloud_project, settings.cloud_region, gemini ? "google" : "anthropic",
                     percent_encoded(id, "@"), method);
}

void translate_claude_for_vertex(PlatformCall& call) {
  const base::Strings betas = fit_for_cloud(call);
  if (!betas.empty()) call.headers.emplace_back("anthropic-beta", base::join(betas, ","));
  call.body["anthropic_version"] = "vertex-2023-10-16";
  const std::string id = vertex_id(call.settings, call.take_member("model").get<std::string>());
  if (call.path.ends_with("/count_tokens")) {
    call.body["model"] = id;
    call.path = vertex_path(call.settings, "count-tokens", "rawPredict");
  } else {
    const bool streamed = member(call.body, "stream") == true;
    call.path = vertex_path(call.settings, id, streamed ? "streamRawPredict" : "rawPredict");
  }
}

void translate_gemini_for_vertex(PlatformCall& call) {
  const std::size_t name_at = call.path.rfind('/') + 1;
  const std::size_t colon = call.path.rfind(':');
  const std::string id = vertex_id(call.settings, call.path.substr(name_at, colon - name_at));
  call.path = vertex_path(call.settings, id, call.path.substr(colon + 1));
  // Vertex counts the tokens of a bare request, and needs the role that the other API assumes.
  if (base::Json wrapped = call.take_member("generateContentRequest"); wrapped.is_object())
    call.body = std::move(wrapped);
  call.body.erase("model");
  if (!member(call.body, "contents").is_array()) return;
  for (base::Json& content : call.body["contents"]) {
    if (content.is_object() && text_of(content, "role").empty()) content["role"] = "user";
  }
}

void translate_for_vertex(PlatformCall& call) {
  (call.settings.provider == "gemini" ? translate_gemini_for_vertex : translate_claude_for_vertex)(call);
}

void authorise_for_vertex(ModelRequest& request, const LoginSecret& secret, const ModelSettings& /*settings*/,
                          const std::string& /*host*/) {
  request.headers.emplace_back("authorization", "Bearer " + secret.bearer);
}

double vertex_markup(const ModelSettings& settings, std::string_view model) {
  return settings.provider == "gemini" || settings.cloud_region == "global" ? 1 : regional_markup(model);
}

}  // namespace

const Platform& vertex_platform() {
  static const Platform platform{.name = "vertex",
                                 .title = "Google Vertex AI",
                                 .providers = {"anthropic", "gemini"},
                                 .url = vertex_url,
                                 .objection = vertex_objection,
                                 .translate = translate_for_vertex,
                                 .authorise = authorise_for_vertex,
                                 .markup = vertex_markup};
  return platform;
}

}  // namespace bulkhead::credentials
