// The phases of an exchange that are for downloads from a preset's registry.

#include "proxy/server/downloads.h"
#include "proxy/server/exchange.h"

namespace bulkhead::proxy {
namespace {

constexpr int kMostRedirects = 5;
constexpr policy::RequestShape kPlainGet{.method = "GET"};

}  // namespace

// What a rule of the operator's admits goes as the zone wrote it, unless it needs the registry's login.
bool Exchange::takes_as_download(const policy::Download& download, bool admitted_by_rule) const {
  if (!admitted_by_rule) return true;
  return find_login(step_.run.registry_logins, download.source) != nullptr &&
         find_field(request_.fields, "authorization") == nullptr;
}

Exchange::Verdict Exchange::aim_at_download(policy::Download download) {
  const policy::Url& url = download_.emplace(std::move(download)).url;
  // The log names the server that gets the bytes.
  entry_.aim_at(url.endpoint);
  auto verdict = step_.policy.route_redirect(url.endpoint);
  if (const auto* denial = std::get_if<policy::Denial>(&verdict)) return entry_.deny(*denial);
  route_ = std::get<policy::Route>(std::move(verdict));
  // The user's settings choose the scheme, so that the zone can't put a login on the wire in the clear.
  carriage_ = url.tls ? Carriage::https : Carriage::http;
  request_.host = url.endpoint.text(policy::default_port(url.tls));
  request_.target = url.target;
  request_.fields = download_fields(request_.fields);
  request_.framing = {};
  return std::nullopt;
}

// Only a request that the zone could have made itself gets a login.
Exchange::Verdict Exchange::authorise_redirect() {
  auto download = step_.policy.download(*endpoint_, kPlainGet, request_.target);
  if (download) return aim_at_download(std::move(*download));
  return aim_at_download({.url = {carriage_ == Carriage::https, "", *endpoint_, request_.target}});
}

void Exchange::attach_registry_login() {
  // A redirect may lead to a host that knows a secret of the operator's.
  if (!mask_) mask_ = step_.run.secrets.mask_for(download_->url.endpoint.host);
  if (const RegistryLogin* login = find_login(step_.run.registry_logins, download_->source)) {
    mask_login(mask_ ? *mask_ : mask_.emplace(), *login);
    request_.fields.emplace_back(login->field, login->value);
  }
  if (mask_) ask_for_plain_bytes();
}

// The proxy follows what the zone could not, so that a CDN is never open to the zone, and never sees a login.
std::optional<policy::Url> Exchange::redirect_to_follow(const ResponseHead& response) const {
  if (!download_) return std::nullopt;
  auto next = redirect_of(response, download_->url);
  if (!next) return std::nullopt;
  next->userinfo.clear();
  // A client that can follow it should, since an index's links are relative to where the index is.
  const bool zone_can_follow = redirects_ == 0 && !download_->relocated &&
                               next->endpoint == download_->url.endpoint && next->tls == download_->url.tls &&
                               step_.policy.download(next->endpoint, kPlainGet, next->target);
  return zone_can_follow ? std::nullopt : next;
}

Task<Exchange::Verdict> Exchange::follow(policy::Url url, int status) {
  if (redirects_ == kMostRedirects) server_.stream->fail_for_good("redirected too often");
  if (download_->url.tls && !url.tls) server_.stream->fail_for_good("redirected from HTTPS to plain HTTP");
  sending_ = {};
  server_ = {};
  entry_.record.status = status;
  entry_.commit();

  RequestHead request = request_;
  request.target = url.text();
  request.host.reset();
  const std::optional<policy::Endpoint> not_entered;
  Exchange next(step_, client_, not_entered, std::move(request));
  next.redirects_ = redirects_ + 1;
  next.mask_ = mask_;
  answered_ = true;
  keep_client_ = co_await next.run();
  co_return std::nullopt;
}

}  // namespace bulkhead::proxy
