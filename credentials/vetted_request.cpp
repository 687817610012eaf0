#include "credentials/vetted_request.h"

#include <algorithm>
#include <cstring>

#include "base/crypto.h"
#include "credentials/dialects/vetting.h"
#include "credentials/inflater.h"

namespace bulkhead::credentials {
namespace {

// So that a field which is added, such as an output limit, does not make the whole text move.
constexpr std::size_t kRoomForEdits = 256;

std::string_view path_of(std::string_view target) {
  return target.substr(0, target.find('?'));
}

std::vector<std::string_view> parameters_of(std::string_view target) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return {};
  return base::split(target.substr(mark + 1), '&');
}

// The part of `path` that the pattern's `*` stands for, which is empty if it has none.
std::optional<std::string_view> match_route(std::string_view pattern, std::string_view path) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  }
  const std::string_view tail = pattern.substr(star + 1);
  if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, star)) || !path.ends_with(tail)) {
    return std::nullopt;
  }
  const std::string_view model = path.substr(star, path.size() - star - tail.size());
  if (model.find_first_of("/:") != std::string_view::npos) return std::nullopt;
  return model;
}

void choose_route(const ModelRequest& request, const Provider& provider, VettedRequest& vetted) {
  const std::string_view path = path_of(request.target);
  if (request.method == "POST" && path.starts_with(provider.root)) {
    for (const policy::ModelRoute& route : provider.routes) {
      const auto model = match_route(route.path, path.substr(provider.root.size()));
      if (!model) continue;
      vetted.route = &route;
      vetted.model = *model;
      vetted.target = path;
      return;
    }
  }
  // Claude Code asks for its organisation's settings, and carries on at once when there are none.
  const bool settings_probe = request.method == "GET" && path.starts_with("/api/claude_code/");
  throw Unacceptable("only the provider's inference routes are open to the agent",
                     settings_probe ? 404 : 403);
}

void keep_known_parameters(const ModelRequest& request, VettedRequest& vetted) {
  char separator = '?';
  for (const std::string_view parameter : parameters_of(request.target)) {
    if (parameter.empty() || parameter.starts_with("key=")) continue;
    if (!is_one_of(parameter, {"beta=true", "alt=sse", "alt=json"})) {
      throw Unacceptable("the request has a query parameter that inference does not need");
    }
    vetted.target.append(1, std::exchange(separator, '&')).append(parameter);
  }
}

// Others can choose an account, trim the usage from a reply, or send a gateway to another host.
bool is_forwarded(std::string_view header) {
  return header.starts_with("x-stainless-") ||
         is_one_of(header, {"accept", "user-agent", "anthropic-version", "anthropic-beta", "x-app",
                            "anthropic-dangerous-direct-browser-access", "x-claude-code-session-id",
                            "openai-beta", "originator", "session-id", "x-session-id", "x-session-affinity",
                            "thread-id", "x-client-request-id", "x-codex-turn-state",
                            "x-openai-internal-codex-responses-lite", "x-goog-api-client"});
}

base::Json parse_body(const ModelRequest& request) {
  std::optional<std::string> inflated;
  for (const auto& [name, value] : request.headers) {
    if (name != "content-encoding" || base::to_lower(value) == "identity") continue;
    if (Inflater::knows(base::to_lower(value))) inflated = Inflater().feed(request.body);
    if (!inflated) throw Unacceptable("the body must be plain, or valid gzip or deflate of at most 32 MiB");
  }
  auto body = parse_strictly(inflated ? *inflated : request.body);
  if (!body || !body->is_object()) {
    throw Unacceptable("the body must be one JSON object with no repeated key, of a sane depth and size");
  }
  return std::move(*body);
}

void vet_model(std::string_view model) {
  if (!is_model_name(model)) throw Unacceptable("the request must name a model");
  // These browse the web with no tool declared, or stand for settings stored at the provider.
  const std::string lower = base::to_lower(model);
  for (const char* mark :
       {"-search", "deep-research", ":online", "perplexity/", "openrouter/fusion", "@preset"}) {
    if (lower.find(mark) != std::string::npos) refuse("model", model);
  }
}

// A project at OpenAI may have the priority tier as its default, at twice the listed price.
void ask_for_standard_tier(base::Json& body) {
  if (is_one_of(text_of(body, "service_tier"), {"", "auto"})) body["service_tier"] = "default";
}

}  // namespace

// Gateways honour it in every dialect and at any depth. The body was written afresh, so it has one spelling.
bool VettedRequest::may_cache_for_an_hour() const {
  constexpr std::string_view kMark = R"("ttl":"1h")";
  // std::string::find would stop at every quotation mark.
  return ::memmem(text.data(), text.size(), kMark.data(), kMark.size()) != nullptr;
}

void VettedRequest::limit_output(std::uint64_t tokens) {
  const bool was_thinking = body.contains("thinking");
  dialect_of(*route).limit_output(body, tokens);
  // With thinking off, the provider doesn't count the thoughts of earlier answers.
  if (was_thinking && !body.contains("thinking")) demand.trimmed = true;
  demand.output_limit = tokens;
  text.clear();
  write_afresh(body, text);
}

base::Json VettedRequest::sampling() const {
  const base::Json& settings = body.contains("generationConfig") ? body["generationConfig"] : body;
  base::Json values = base::Json::object();
  for (const auto& [name, wire_name] : {std::pair{"temperature", "temperature"},
                                        {"top_p", "top_p"},
                                        {"top_p", "topP"},
                                        {"top_k", "top_k"},
                                        {"top_k", "topK"},
                                        {"seed", "seed"}}) {
    if (member(settings, wire_name).is_number()) values[name] = member(settings, wire_name);
  }
  if (demand.output_limit) values["max_tokens"] = *demand.output_limit;
  return values;
}

bool carries_only(const ModelRequest& request, std::string_view token) {
  std::vector<std::string_view> keys;
  for (const auto& [name, value] : request.headers) {
    if (!is_one_of(name, {"authorization", "x-api-key", "x-goog-api-key", "api-key"})) continue;
    const bool bearer = name == "authorization" && base::to_lower(value).starts_with("bearer ");
    const std::string_view key = base::trim(std::string_view(value).substr(bearer ? 7 : 0));
    if (!key.empty()) keys.push_back(key);
  }
  for (const std::string_view parameter : parameters_of(request.target)) {
    if (parameter.starts_with("key=")) keys.push_back(parameter.substr(4));
  }
  const auto is_token = [&](std::string_view key) { return base::equal_in_constant_time(key, token); };
  return !keys.empty() && std::ranges::all_of(keys, is_token);
}

VettedRequest vet_request(const ModelRequest& request, const Provider& provider,
                          const Permissions& permissions) {
  VettedRequest vetted;
  choose_route(request, provider, vetted);
  keep_known_parameters(request, vetted);
  try {
    vetted.body = parse_body(request);
    vetted.demand = dialect_of(*vetted.route).vet(vetted.body, permissions);
    if (vetted.model.empty()) vetted.model = text_of(vetted.body, "model");
    vet_model(vetted.model);
  } catch (const Unacceptable& why) {
    throw RefusedBody(why);
  }
  if (provider.name == "openai") ask_for_standard_tier(vetted.body);
  vetted.text.reserve(request.body.size() + kRoomForEdits);
  write_afresh(vetted.body, vetted.text);
  for (const auto& header : request.headers) {
    if (is_forwarded(header.first)) vetted.headers.push_back(header);
  }
  vetted.headers.emplace_back("content-type", "application/json");
  vetted.headers.emplace_back("accept-encoding", "identity");
  return vetted;
}

}  // namespace bulkhead::credentials
