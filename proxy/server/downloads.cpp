#include "proxy/server/downloads.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"

namespace bulkhead::proxy {
namespace {

struct Format {
  std::string_view sign;  // in the zone's Accept
  std::string_view accept;
};

// The first that fits is taken.
constexpr std::array kFormats{
    Format{"application/vnd.npm.install-v1+json",
           "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"},
    Format{"application/vnd.pypi.simple.v1+json",
           "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.1, "
           "text/html; q=0.01"},
    Format{"application/json", "application/json"}, Format{"text/html", "text/html, */*; q=0.2"},
    Format{"", "*/*"}};

bool field_mentions(const Fields& fields, std::string_view name, std::string_view word) {
  const std::string* value = find_field(fields, name);
  return word.empty() || (value != nullptr && value->find(word) != std::string::npos);
}

}  // namespace

Fields download_fields(const Fields& asked) {
  const auto* format = std::ranges::find_if(
      kFormats, [&](const Format& one) { return field_mentions(asked, "accept", one.sign); });
  return {{"User-Agent", "bulkhead"},
          {"Accept", std::string(format->accept)},
          {"Accept-Encoding", field_mentions(asked, "accept-encoding", "gzip") ? "gzip" : "identity"}};
}

void screen_download(Fields& response) {
  for (const char* name : {"set-cookie", "authorization", "authentication-info", "accept-ranges"})
    erase_field(response, name);
}

const RegistryLogin* find_login(const std::vector<RegistryLogin>& logins, const std::string& source) {
  const auto login = std::ranges::find(logins, source, &RegistryLogin::source);
  return login == logins.end() ? nullptr : &*login;
}

void mask_login(Mask& mask, const RegistryLogin& login) {
  // Anything shorter may be a word that packages have too, and masking it would spoil them.
  constexpr std::size_t kShortestToken = 8;
  constexpr std::size_t kShortestPassword = 16;
  const std::string_view token = std::string_view(login.value).substr(login.value.rfind(' ') + 1);
  if (token.size() >= kShortestToken) mask.add(token);
  if (!login.value.starts_with("Basic ")) return;
  const std::string pair = base::from_base64(token).value_or("");
  const std::size_t colon = std::min(pair.find(':'), pair.size());
  const std::string password = pair.substr(std::min(colon + 1, pair.size()));
  // Some registries take a token as the user's name.
  const std::string secret = password.empty() ? pair.substr(0, colon) : password;
  if (secret.size() >= kShortestPassword) mask.add(secret);
}

std::optional<policy::Url> redirect_of(const ResponseHead& response, const policy::Url& from) {
  constexpr std::array kRedirects{301, 302, 303, 307, 308};
  const std::string* field = find_field(response.fields, "location");
  if (field == nullptr || std::ranges::count(kRedirects, response.status) == 0) return std::nullopt;
  const std::string location = field->substr(0, field->find('#'));
  if (!std::ranges::all_of(location, [](char c) { return c > ' ' && c <= '~'; })) return std::nullopt;
  if (location.starts_with("//")) return policy::Url::parse((from.tls ? "https:" : "http:") + location);
  if (location.find(':') < location.find_first_of("/?")) return policy::Url::parse(location);
  policy::Url url = from;
  const std::size_t folder_end = from.target.rfind('/', from.target.find('?')) + 1;
  url.target = location.starts_with('/') ? location : from.target.substr(0, folder_end) + location;
  return url;
}

}  // namespace bulkhead::proxy
