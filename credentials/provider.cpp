#include "credentials/provider.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "credentials/logins/login.h"
#include "credentials/logins/platform.h"
#include "policy/halt.h"
#include "policy/net/host.h"

namespace bulkhead::credentials {

void require_login(const std::string& login) {
  const Platform& platform = *find_platform({.login = login});
  throw policy::UsageError(fmt::format("{} is reached with --login {} and --model-provider {}",
                                       platform.title, login, base::join(platform.providers, " or ")));
}

const Dialect& dialect_of(const policy::ModelRoute& route) {
  switch (route.api) {
    case policy::ModelApi::messages:
      return kMessages;
    case policy::ModelApi::responses:
      return kResponses;
    case policy::ModelApi::openai_chat:
      return kOpenAiChat;
    case policy::ModelApi::compatible_chat:
      return kCompatibleChat;
    case policy::ModelApi::gemini:
      return kGemini;
  }
  throw std::logic_error("a model API has no dialect");
}

const Provider& find_provider(std::string_view name) {
  const auto found = std::ranges::find(policy::providers(), name, &Provider::name);
  if (found != policy::providers().end()) return *found;
  for (const char* login : {"bedrock", "vertex", "chatgpt"}) {
    if (base::to_lower(name).find(login) != std::string::npos) require_login(login);
  }
  throw policy::UsageError(
      fmt::format("unknown model provider '{}': choose one of {}", name, base::join(provider_names(), ", ")));
}

Endpoint find_endpoint(const policy::ModelSettings& model) {
  const Provider& provider = find_provider(model.provider);
  const std::string platform_url = login_url(model);
  std::string_view url = model.endpoint;
  if (url.empty()) url = platform_url;
  if (url.empty()) url = provider.default_endpoint;
  if (url.empty()) url = provider.origin;

  const std::size_t host_at = url.starts_with("https://") ? 8 : url.starts_with("http://") ? 7 : 0;
  Endpoint endpoint{base::to_lower(url.substr(0, url.find('/', host_at)))};
  std::string_view path = url.substr(endpoint.origin.size());
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '?' && c != '#'; };
  // The URL is not quoted: one with a password or a query may hold a key.
  if (host_at == 0 || !policy::Url::parse(endpoint.origin) ||
      endpoint.origin.find('@') != std::string::npos || !std::ranges::all_of(url, plain)) {
    throw policy::UsageError(
        "--model-endpoint must be http:// or https://, a host, and an optional port and path, with no user "
        "name or query; for example https://gateway.example.com/anthropic");
  }

  while (path.ends_with('/')) path.remove_suffix(1);
  // Gateways publish their base URL with the API's root on it, and each route brings its own.
  if (path.ends_with(provider.root)) path.remove_suffix(provider.root.size());
  endpoint.prefix = path;
  return endpoint;
}

}  // namespace bulkhead::credentials
