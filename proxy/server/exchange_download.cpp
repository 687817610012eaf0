// The phases of an exchange that are for downloads from a preset's registry.

#include "base/json.h"
#include "proxy/server/downloads.h"
#include "proxy/server/exchange.h"

namespace bulkhead::proxy {
namespace {

constexpr int kMostRedirects = 5;
constexpr std::size_t kLargestAnswer = 1 << 20;
constexpr policy::RequestShape kPlainGet{.method = "GET"};

}  // namespace

// What a rule of the operator's admits goes as the zone wrote it, unless it needs the registry's login.
bool Exchange::takes_as_download(const policy::Download& download, bool admitted_by_rule) const {
  if (!admitted_by_rule) return true;
  const RegistryLogin* login = find_login(step_.run.registry_logins, download.source);
  return login != nullptr &&
         (!login->path_tokens.empty() || find_field(request_.fields, "authorization") == nullptr);
}

// A token takes the place of its asterisks only in a download from its own registry.
std::optional<policy::Download> Exchange::find_download(const policy::RequestShape& shape) const {
  for (const auto& [source, target] : with_tokens(step_.run.registry_logins, *endpoint_, request_.target)) {
    auto download = step_.policy.download(*endpoint_, shape, target);
    if (download && download->source == source) return download;
  }
  return step_.policy.download(*endpoint_, shape, request_.target);
}

Exchange::Verdict Exchange::aim_at_download(policy::Download download,
                                            std::variant<policy::Route, policy::Denial> verdict) {
  const policy::Url& url = download_.emplace(std::move(download)).url;
  // The log names the server that gets the bytes.
  entry_.aim_at(url.endpoint);
  if (const auto* denial = std::get_if<policy::Denial>(&verdict)) return entry_.deny(*denial);
  route_ = std::get<policy::Route>(std::move(verdict));
  // The user's settings choose the scheme, so that the zone can't put a login on the wire in the clear.
  carriage_ = url.tls ? Carriage::https : Carriage::http;
  request_.host = url.endpoint.text(policy::default_port(url.tls));
  request_.target = url.target;
  request_.fields = download_fields(request_.fields);
  if (download_->cached_only) request_.fields.emplace_back("Disable-Module-Fetch", "true");
  request_.framing = {};
  return std::nullopt;
}

// Only a request that the zone could have made itself gets a login. Until this ends, `download_` and `route_`
// are those of the request that led here.
Exchange::Verdict Exchange::authorise_redirect() {
  auto download = step_.policy.download(*endpoint_, kPlainGet, request_.target);
  // A mirror that points to the public registry means that one, and not itself in its place.
  if (download && !download->relocated) {
    // An index's own server may say where its crates have gone.
    if (*endpoint_ == route_->endpoint()) download->index_settings.reset();
    return aim_at_download(*download, step_.policy.route_download(*download));
  }
  if (redirects_ == 0) return entry_.deny({"a preset admits only its registry's own downloads"});
  const policy::Url url{carriage_ == Carriage::https, "", *endpoint_, request_.target};
  return aim_at_download({.url = url, .cached_only = download_->cached_only},
                         step_.policy.route_redirect(*route_, url));
}

// The proxy reads the index's settings itself, since cargo may have them from an earlier step.
Task<Exchange::Verdict> Exchange::check_crate_place() {
  if (!download_->index_settings) co_return std::nullopt;
  if (!step_.crate_places.contains(download_->source)) {
    const std::optional<std::string> text = co_await fetch(*download_->index_settings);
    const base::Json settings = base::parse_json(text.value_or("")).value_or(base::Json());
    if (!settings.contains("dl") || !settings["dl"].is_string())
      co_return entry_.reject(502, "the index's config.json does not say where its crates are");
    step_.crate_places[download_->source] = settings["dl"].get<std::string>();
  }
  if (policy::is_crate_of(step_.crate_places.at(download_->source), download_->url)) co_return std::nullopt;
  co_return entry_.deny({"the index's config.json has its crates elsewhere"});
}

Task<Exchange::Verdict> Exchange::check_witnesses() {
  if (download_->witnesses.empty()) co_return std::nullopt;
  for (const policy::Url& witness : download_->witnesses) {
    const std::optional<std::string> found = co_await fetch(witness);
    if (found) co_return std::nullopt;
  }
  co_return entry_.deny({"only set-up may look up a module that no module proxy has yet"});
}

// A download of the proxy's own, with its own line in the log.
Task<std::optional<std::string>> Exchange::fetch(policy::Url url) {
  std::optional<std::string> answer;
  const std::unique_ptr<Exchange> own = next_exchange(url);
  own->request_.method = "GET";
  own->request_.fields.clear();
  own->answer_ = &answer;
  own->answered_ = true;
  co_await own->run();
  co_return answer;
}

Task<Exchange::Verdict> Exchange::keep_answer(ResponseHead response) {
  if (response.status != 200) co_return std::nullopt;
  std::string body;
  for (BodyDecoder decoder(response.framing);;) {
    take_content(*server_.stream, decoder, body);
    entry_.record.bytes_down = body.size();
    if (body.size() > kLargestAnswer) server_.stream->fail_for_good("sent more than the proxy can check");
    if (decoder.done()) break;
    co_await await_content(*server_.stream, decoder);
  }
  *answer_ = std::move(body);
  if (body_sent_ && response.keep_alive) step_.upstreams.keep(*route_, carriage_, std::move(server_));
  co_return std::nullopt;
}

std::unique_ptr<Exchange> Exchange::next_exchange(const policy::Url& url) const {
  static const std::optional<policy::Endpoint> not_entered;
  RequestHead request = request_;
  request.target = url.text();
  request.host.reset();
  auto next = std::make_unique<Exchange>(step_, client_, not_entered, std::move(request));
  next->route_ = route_;
  next->download_ = download_;
  next->mask_ = mask_;
  return next;
}

void Exchange::attach_registry_login() {
  const policy::Endpoint& server = download_->url.endpoint;
  // A redirect may lead to a host that knows a secret of the operator's.
  if (!mask_) mask_ = step_.run.secrets.mask_for(server.host);
  const auto mask = [this]() -> Mask& { return mask_ ? *mask_ : mask_.emplace(); };
  for (const RegistryLogin& login : step_.run.registry_logins) {
    for (const std::string& token : login.path_tokens) {
      if (download_->url.target.find(token) != std::string::npos || login.source == download_->source)
        mask().add(token);
    }
  }
  const RegistryLogin* login = find_login(step_.run.registry_logins, download_->source);
  if (login != nullptr && !login->value.empty()) {
    mask_login(mask(), *login);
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
  const auto again = step_.policy.download(next->endpoint, kPlainGet, next->target);
  const bool zone_can_follow = redirects_ == 0 && answer_ == nullptr && !download_->relocated &&
                               next->endpoint == download_->url.endpoint && next->tls == download_->url.tls &&
                               again && !again->index_settings;
  return zone_can_follow ? std::nullopt : next;
}

Task<Exchange::Verdict> Exchange::follow(policy::Url url, int status) {
  if (redirects_ == kMostRedirects) server_.stream->fail_for_good("redirected too often");
  if (download_->url.tls && !url.tls) server_.stream->fail_for_good("redirected from HTTPS to plain HTTP");
  sending_ = {};
  server_ = {};
  entry_.record.status = status;
  entry_.commit();

  const std::unique_ptr<Exchange> next = next_exchange(url);
  next->redirects_ = redirects_ + 1;
  next->answer_ = answer_;
  next->answered_ = std::exchange(answered_, true);
  keep_client_ = co_await next->run();
  co_return std::nullopt;
}

}  // namespace bulkhead::proxy
