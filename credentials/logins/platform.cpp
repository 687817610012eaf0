#include "credentials/logins/platform.h"

#include <algorithm>

#include <fmt/format.h>

#include "credentials/dialects/strict_json.h"
#include "credentials/provider.h"
#include "policy/halt.h"

namespace bulkhead::credentials {

std::string PlatformCall::take_header(std::string_view name) {
  base::Strings values;
  for (const auto& header : headers) {
    if (header.first == name) values.push_back(header.second);
  }
  std::erase_if(headers, [&](const auto& header) { return header.first == name; });
  return base::join(values, ",");
}

base::Json PlatformCall::take_member(const char* name) {
  base::Json value = member(body, name);
  body.erase(name);
  return value;
}

const Platform* find_platform(const policy::ModelSettings& settings) {
  if (settings.login.empty()) return nullptr;
  for (const Platform* platform : {&chatgpt_platform(), &bedrock_platform(), &vertex_platform()}) {
    if (platform->name == settings.login) return platform;
  }
  throw policy::UsageError(fmt::format("--login takes chatgpt, bedrock or vertex, not '{}'", settings.login));
}

void address_to_platform(ModelRequest& request, const LoginSecret& secret,
                         const policy::ModelSettings& settings, const std::string& host) {
  const Platform& platform = *find_platform(settings);
  const std::string prefix = find_endpoint(settings).prefix;
  const std::string target =
      request.target.substr(prefix.size() + find_provider(settings.provider).root.size());
  const std::size_t query_at = std::min(target.find('?'), target.size());
  // The body has been vetted, which may have added a few values.
  PlatformCall call{settings, target.substr(0, query_at), target.substr(query_at), std::move(request.headers),
                    parse_strictly(request.body, SIZE_MAX).value()};
  platform.translate(call);
  request = {request.method, prefix + call.path + call.query, std::move(call.headers),
             write_afresh(call.body)};
  platform.authorise(request, secret, settings, host);
}

}  // namespace bulkhead::credentials
