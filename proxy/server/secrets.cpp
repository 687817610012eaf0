#include "proxy/server/secrets.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"

namespace bulkhead::proxy {
namespace {

// Never any other header or the body: a server may store those, or show them to others.
constexpr std::array<std::string_view, 10> kAuthFields{
    "authorization", "x-api-key",     "api-key",   "apikey",        "x-goog-api-key",
    "x-auth-token",  "private-token", "job-token", "x-vault-token", "x-nuget-apikey"};

constexpr std::string_view kBasicScheme = "Basic ";

bool replace_stand_in(std::string& text, const Secret& secret) {
  const auto at = text.find(secret.stand_in);
  if (at != std::string::npos) text.replace(at, secret.stand_in.size(), secret.value);
  return at != std::string::npos;
}

void swap_in(std::string& credentials, const Secret& secret) {
  if (replace_stand_in(credentials, secret)) return;
  const std::string_view text = credentials;
  if (!same_token(text.substr(0, kBasicScheme.size()), kBasicScheme)) return;
  auto login = base::from_base64(base::trim(text.substr(kBasicScheme.size())));
  if (login && replace_stand_in(*login, secret))
    credentials = std::string(kBasicScheme) + base::to_base64(*login);
}

}  // namespace

void Mask::add(std::string_view secret) {
  forms_.emplace_back(std::string(secret));
  for (std::size_t offset = 0; offset < 3; ++offset) {
    // Only the digits that the secret's neighbours have no share in.
    const std::size_t first = (offset * 8 + 5) / 6;
    const std::size_t end = (offset + secret.size()) * 8 / 6;
    forms_.emplace_back(base::to_base64(std::string(offset, ' ').append(secret)).substr(first, end - first));
  }
}

std::string Mask::next(std::string_view piece, bool last) {
  std::string text(piece);
  for (credentials::Redactor& form : forms_) text = form.feed(text, last);
  return text;
}

Secrets::Secrets(const std::vector<Secret>& secrets) {
  for (const Secret& secret : secrets)
    secrets_.emplace_back(policy::SecretGrant::parse(secret.grant), secret);
}

void Secrets::attach(const policy::Route& route, Fields& fields) const {
  for (const auto& [grant, secret] : secrets_) {
    if (!grant.covers(route.endpoint())) continue;
    for (auto& field : fields) {
      const auto is_this = [&](std::string_view name) { return same_token(name, field.first); };
      if (std::ranges::any_of(kAuthFields, is_this)) swap_in(field.second, secret);
    }
  }
}

std::optional<Mask> Secrets::mask_for(const policy::Host& host) const {
  std::optional<Mask> mask;
  for (const auto& [grant, secret] : secrets_) {
    if (grant.host != host) continue;
    if (!mask) mask.emplace();
    mask->add(secret.value);
  }
  return mask;
}

}  // namespace bulkhead::proxy
