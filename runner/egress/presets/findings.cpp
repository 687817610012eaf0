#include <algorithm>

#include "base/crypto.h"
#include "policy/halt.h"
#include "runner/egress/presets/presets.h"

namespace bulkhead::runner::presets {
namespace {

Login login_in(const policy::Url& url) {
  const std::string_view pair = url.userinfo;
  const std::size_t colon = std::min(pair.find(':'), pair.size());
  return Login::basic(policy::percent_decoded(pair.substr(0, colon)),
                      policy::percent_decoded(pair.substr(std::min(colon + 1, pair.size()))));
}

bool is_sendable(const Login& login) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !login.field.empty() && std::ranges::all_of(login.field, in_name) &&
         std::ranges::all_of(login.value, [](char c) { return c >= ' ' && c <= '~'; });
}

}  // namespace

Login Login::basic(const std::string& user, const std::string& password) {
  if (user.empty() && password.empty()) return {};
  return {"Basic " + base::to_base64(user + ":" + password)};
}

Login Login::bearer(const std::string& token) {
  return {token.empty() ? "" : "Bearer " + token};
}

policy::Url registry_url(std::string_view text) {
  auto url = policy::Url::parse(base::trim(text));
  // It goes into request lines, and between quotes in the zone's settings.
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (url) url->target.resize(std::min(url->target.find_first_of("?#"), url->target.size()));
  if (!url || !std::ranges::all_of(url->target, is_plain)) {
    throw policy::UsageError(
        "your settings name a registry that is not an http or https URL; mend them, or name its host "
        "instead");
  }
  if (!url->target.ends_with('/')) url->target += '/';
  return std::move(*url);
}

void Findings::add(policy::Registry registry) {
  if (std::ranges::count(found_.registries, registry) == 0) found_.registries.push_back(std::move(registry));
}

void Findings::add_own(Layout layout, const policy::Url& url, const Login& login) {
  add({layout, url.text(), url.text(), true});
  const Login chosen = url.userinfo.empty() ? login : login_in(url);
  if (!chosen || std::ranges::count(found_.logins, url.text(), &proxy::RegistryLogin::source) > 0) return;
  if (!is_sendable(chosen))
    throw policy::UsageError("your login for " + url.text() +
                             " is not one line of ASCII; mend your settings");
  found_.logins.push_back({url.text(), chosen.field, chosen.value});
}

void Findings::add_public(Layout layout, const std::string& url) {
  add({layout, url, url});
}

void Findings::serve_from(Layout layout, const std::string& url, const policy::Url& own) {
  add({layout, url, own.text(), true});
}

}  // namespace bulkhead::runner::presets
