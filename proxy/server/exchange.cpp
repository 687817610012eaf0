#include "proxy/server/exchange.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "proxy/server/downloads.h"

namespace bulkhead::proxy {
namespace {

constexpr std::array<std::string_view, 3> kMethodOverrides{"x-http-method-override", "x-http-method",
                                                           "x-method-override"};
// With these, a server may serve another host or path than was allowed and logged, or frame the body anew.
constexpr std::array<std::string_view, 9> kDiversions{
    "forwarded",      "x-forwarded-host", "x-forwarded-server", "x-host",           "x-http-host-override",
    "x-original-url", "x-rewrite-url",    "content-length",     "transfer-encoding"};

// Long enough for a client that leaves at a stream's last event not to be taken for one that broke off.
constexpr std::chrono::milliseconds kHangUpCheckInterval{200};

constexpr std::uint64_t kMostReservedBodyBytes = 4 << 20;

// Servers that follow CGI read "_" in a field's name as "-".
auto is_named_in(std::span<const std::string_view> names) {
  return [names](const Fields::value_type& field) {
    const auto same_letter = [](unsigned char c, char listed) {
      return (c == '_' ? '-' : std::tolower(c)) == listed;
    };
    return std::ranges::any_of(
        names, [&](std::string_view name) { return std::ranges::equal(field.first, name, same_letter); });
  };
}

bool hides_method(const RequestHead& request) {
  return request.upgrade || std::ranges::any_of(request.fields, is_named_in(kMethodOverrides));
}

// A server that expects no body may take it for the next request, which nothing has checked or logged.
bool has_unexpected_body(const RequestHead& request) {
  return request.framing.has_body() && request.method != "POST" && request.method != "PUT" &&
         request.method != "PATCH";
}

// The broker wants them so.
void lower_the_names(Fields& fields) {
  for (auto& field : fields) field.first = base::to_lower(field.first);
}

}  // namespace

Exchange::Exchange(StepState& step, Stream& client, const std::optional<policy::Endpoint>& entered,
                   RequestHead request)
    : step_(step),
      client_(client),
      entered_(entered),
      request_(std::move(request)),
      entry_(step.run.log, request_.upgrade ? "websocket" : "request") {}

Exchange::~Exchange() {
  entry_.commit();
  step_.held_model_bytes -= held_bytes_;
  if (route_ && is_model()) step_.model_call_ended.notify();
}

Task<bool> Exchange::run() {
  Verdict refusal;
  try {
    refusal = co_await run_phases();
  } catch (const PeerError& error) {
    refusal = entry_.fail(body_error_ ? *body_error_ : error);
  }
  if (!refusal) co_return keep_client_;
  sending_ = {};
  server_ = {};
  // Refusing can take a while, during which the body would stay in memory.
  std::string().swap(model_body_);
  // Once a response has begun, all that is left is to cut it short.
  if (!answered_) co_await refuse(client_, entry_, std::move(*refusal));
  co_return false;
}

Task<Exchange::Verdict> Exchange::run_phases() {
  if (auto refusal = identify()) co_return refusal;
  if (auto refusal = redirects_ > 0 ? authorise_redirect() : authorise()) co_return refusal;
  if (is_model()) {
    if (auto refusal = co_await read_model_request()) co_return refusal;
    if (auto refusal = co_await admit_model_request()) co_return refusal;
    entry_.allow("the run's model");
  } else if (download_) {
    attach_registry_login();
    entry_.allow(redirects_ > 0 ? "a registry's redirect" : "a preset's download");
  } else {
    attach_secrets();
    entry_.allow("on the allowlist");
  }

  if (auto idle = step_.upstreams.reuse(*route_, carriage_)) server_ = std::move(*idle);
  std::optional<ResponseHead> response;
  while (!response) {
    if (auto refusal = co_await connect()) co_return refusal;
    co_await invite_body();
    sending_ = send();
    try {
      response = co_await read_response(*server_.stream, request_.method);
    } catch (const PeerError&) {
      if (!may_send_again()) throw;
      sending_ = {};
      server_ = {};
    }
  }
  if (auto next = redirect_to_follow(*response))
    co_return co_await follow(std::move(*next), response->status);
  screen(*response);
  if (response->status == 101) {
    co_await relay_websocket(std::move(*response));
  } else {
    co_await relay_response(std::move(*response));
  }
  co_return std::nullopt;
}

// Finds the one endpoint that the connection, the URL and the Host header all name.
Exchange::Verdict Exchange::identify() {
  entry_.record.method = request_.method;
  endpoint_ = entered_;
  if (entered_) entry_.aim_at(*entered_);
  bool tls = client_.is_tls();
  if (!request_.target.starts_with('/')) {
    auto url = policy::Url::parse(request_.target);
    if (!url) return entry_.reject(400, "the request's target is neither a path nor an http or https URL");
    if (!entered_) entry_.aim_at(url->endpoint);
    if (!url->userinfo.empty()) return entry_.reject(400, "the URL holds a user name");
    if (entered_ && (url->endpoint != *entered_ || url->tls != tls)) {
      return entry_.deny({"the URL does not match the connection"});
    }
    tls = url->tls;
    endpoint_ = std::move(url->endpoint);
    request_.target = std::move(url->target);
  }
  entry_.record.path = request_.path();
  for (const std::string& value : step_.run.unlogged)
    entry_.record.path = credentials::redact(entry_.record.path, value);
  if (!endpoint_) return entry_.reject(400, "a request to a proxy needs a whole URL");
  // A port left out of Host misleads nobody, since the header is written afresh.
  if (request_.host && policy::Endpoint::parse(*request_.host, endpoint_->port) != endpoint_) {
    return entry_.deny({"the Host header does not match the connection"});
  }
  carriage_ = tls ? Carriage::https : Carriage::http;
  return std::nullopt;
}

Exchange::Verdict Exchange::authorise() {
  auto verdict = step_.policy.route(*endpoint_);
  if (const auto* denial = std::get_if<policy::Denial>(&verdict)) return entry_.deny(*denial);
  route_ = std::get<policy::Route>(std::move(verdict));
  // The first would leave the log blind, and the second sends credentials back.
  if (same_token(request_.method, "CONNECT") || same_token(request_.method, "TRACE")) {
    return entry_.reject(405, "the method " + request_.method + " is not passed on");
  }
  const policy::RequestShape shape{request_.method, request_.path(), request_.framing.has_body(),
                                   hides_method(request_)};
  const auto denial = step_.policy.check_request(*route_, shape);
  auto download = is_model() ? std::nullopt : step_.policy.download(*endpoint_, shape, request_.target);
  if (download && takes_as_download(*download, !denial)) return aim_at_download(std::move(*download));
  if (denial) return entry_.deny(*denial);
  std::erase_if(request_.fields, is_named_in(kDiversions));

  if (is_model()) {
    // With this status, agents fall back to plain requests at once.
    if (request_.upgrade) return entry_.reject(426, "model calls over a WebSocket can't be metered");
    carriage_ = step_.policy.model_upstream_uses_tls() ? Carriage::https : Carriage::http;
  }
  request_.host = route_->endpoint().text(policy::default_port(carriage_ == Carriage::https));
  return std::nullopt;
}

// The mask can't see into compressed bytes.
void Exchange::ask_for_plain_bytes() {
  erase_field(request_.fields, "sec-websocket-extensions");
  erase_field(request_.fields, "accept-encoding");
  request_.fields.emplace_back("Accept-Encoding", "identity");
}

void Exchange::attach_secrets() {
  mask_ = step_.run.secrets.mask_for(endpoint_->host);
  if (!mask_) return;
  ask_for_plain_bytes();
  // The zone chooses the scheme, and must not be able to put a secret on the wire in the clear.
  if (step_.lends_secrets && carriage_ == Carriage::https) {
    step_.run.secrets.attach(*route_, request_.fields);
  }
}

// Counts the body as it now stands against the limits.
Exchange::Verdict Exchange::hold_model_body(std::uint64_t announced) {
  step_.held_model_bytes += model_body_.size() - std::exchange(held_bytes_, model_body_.size());
  if (held_bytes_ > kMaxModelRequestBytes || announced > kMaxModelRequestBytes)
    return entry_.reject(413, "the request is larger than a model call may be");
  if (step_.held_model_bytes > kMaxHeldModelBytes)
    return entry_.reject(503, "too many large model calls at once");
  return std::nullopt;
}

Task<Exchange::Verdict> Exchange::read_model_request() {
  if (auto refusal = hold_model_body(request_.framing.length)) co_return refusal;
  // Pages that are reserved take no memory until their bytes arrive.
  model_body_.reserve(std::min<std::uint64_t>(request_.framing.length, kMostReservedBodyBytes));
  co_await invite_body();
  for (BodyDecoder decoder(request_.framing);;) {
    take_content(client_, decoder, model_body_);
    if (auto refusal = hold_model_body()) co_return refusal;
    if (decoder.done()) co_return std::nullopt;
    co_await await_content(client_, decoder);
  }
}

Task<Exchange::Verdict> Exchange::admit_model_request() {
  lower_the_names(request_.fields);
  credentials::ModelRequest call{request_.method, request_.target, std::move(request_.fields),
                                 std::move(model_body_)};
  while (!entry_.meter) {
    auto admission = step_.run.broker->admit(call);
    if (auto* refusal = std::get_if<Refusal>(&admission)) co_return entry_.reject(std::move(*refusal));
    if (auto* meter = std::get_if<std::unique_ptr<credentials::Meter>>(&admission)) {
      entry_.meter = std::move(*meter);
    } else {
      constexpr std::chrono::milliseconds kSharedBudgetPoll{50};
      const bool polls = std::get<credentials::Wait>(admission).for_other_runs;
      Event room = polls ? Event(kSharedBudgetPoll) : step_.model_call_ended.wait();
      co_await room;
      if (client_.has_hung_up()) client_.fail("left while its call waited for room in the budget");
    }
  }
  if (step_.run.login) {
    if (auto refusal = co_await attach_login(call)) co_return refusal;
  }
  request_.method = std::move(call.method);
  request_.target = std::move(call.target);
  request_.fields = std::move(call.headers);
  model_body_ = std::move(call.body);
  if (request_.framing.kind != Framing::Kind::none)
    request_.framing = {Framing::Kind::length, model_body_.size()};
  // The broker has unpacked a compressed body, which may now be a thousand times larger.
  co_return hold_model_body();
}

// After admission, so that only a call which will be sent can cause a renewal.
Task<Exchange::Verdict> Exchange::attach_login(credentials::ModelRequest& call) {
  const Login::State state = co_await step_.run.login->make_ready();
  if (state == Login::State::usable) {
    login_.emplace(*step_.run.login, call, *request_.host);
    co_return std::nullopt;
  }
  Refusal refusal = refusal_without_login(state);
  // The run then waits, or stops for a person, as if the provider had answered so.
  entry_.meter->response(refusal.status, refusal.headers);
  co_return entry_.reject(std::move(refusal));
}

Task<Exchange::Verdict> Exchange::connect() {
  if (server_.stream) co_return std::nullopt;
  auto dialled = co_await step_.upstreams.dial(*route_, carriage_);
  if (const auto* denial = std::get_if<policy::Denial>(&dialled)) co_return entry_.deny(*denial);
  server_ = std::get<Upstream>(std::move(dialled));
  co_return std::nullopt;
}

Task<> Exchange::invite_body() {
  if (std::exchange(request_.expects_continue, false))
    co_await client_.write("HTTP/1.1 100 Continue\r\n\r\n");
}

// Runs beside the wait for the response, since a server may answer before it has read the body.
Task<> Exchange::send() {
  RequestHead outgoing = request_;
  outgoing.keep_alive = !has_unexpected_body(request_);
  if (server_.ends_at_parent) step_.upstreams.address_to_parent(outgoing);
  std::string head = serialise(outgoing);
  entry_.sent = true;
  body_sent_ = false;
  try {
    if (is_model()) {
      entry_.record.bytes_up = head.size() + model_body_.size();
      const std::string body = std::exchange(model_body_, {});
      co_await server_.stream->write(head);
      co_await server_.stream->write(body);
      step_.held_model_bytes -= std::exchange(held_bytes_, 0);
    } else {
      Relay upload{entry_, client_, *server_.stream, entry_.record.bytes_up};
      co_await upload.message(std::move(head), request_.framing, request_.framing, false);
    }
    body_sent_ = true;
  } catch (const PeerError& error) {
    // If it was the server that stopped reading, its response may still say why.
    if (error.side() == Side::server) co_return;
    body_error_ = error;
    server_.stream->abort();
  }
}

// A server may close an idle connection just as it is reused.
bool Exchange::may_send_again() const {
  return server_.reused && server_.stream->input().empty() && !is_model() && !request_.framing.has_body() &&
         (request_.method == "GET" || request_.method == "HEAD" || request_.method == "OPTIONS");
}

// Checks and edits the response's head before the client sees any of it.
void Exchange::screen(ResponseHead& response) {
  if (response.status == 101 && !(request_.upgrade && response.upgrade)) {
    server_.stream->fail_for_good("switched protocols unasked");
  }
  if (download_) screen_download(response.fields);
  if (mask_) {
    const auto is_coding = [](const auto& field) {
      return same_token(field.first, "content-encoding") && !same_token(field.second, "identity");
    };
    if (std::ranges::any_of(response.fields, is_coding)) {
      server_.stream->fail_for_good("compressed its response, which can't be checked for the secret");
    }
    mask_->apply(response.reason);
    for (auto& [name, value] : response.fields) {
      mask_->apply(name);
      mask_->apply(value);
    }
  }
  if (entry_.meter) {
    lower_the_names(response.fields);
    if (login_) login_->response(response.status, response.fields);
    entry_.meter->response(response.status, response.fields);
    response.reason = reason_phrase(response.status);
  }
  entry_.record.status = response.status;
}

Filter Exchange::response_filter() {
  if (entry_.meter) {
    return [this](std::string_view piece, bool last) {
      // A body that ends with its connection must not look whole because the proxy closed that.
      if (body_error_) throw PeerError(*body_error_);
      if (!login_) return entry_.meter->body(piece, last);
      std::string text = entry_.meter->body(login_->body(piece, last), last);
      if (login_->malformed()) server_.stream->fail("sent a malformed reply");
      return text;
    };
  }
  if (mask_) return [this](std::string_view piece, bool last) { return mask_->next(piece, last); };
  return {};
}

// A model may think in silence for minutes. Without this, a call that the agent has left would go on
// costing money, and holding its reservation, until there was something to write.
Task<> Exchange::watch_model_client() {
  while (!client_.has_hung_up()) co_await Event(kHangUpCheckInterval);
  co_await Event(kHangUpCheckInterval);
  body_error_.emplace(Side::zone, "left before the model had finished");
  server_.stream->abort();
}

Task<> Exchange::relay_response(ResponseHead response) {
  using Kind = Framing::Kind;
  const Framing received = response.framing;
  const bool keep_server = response.keep_alive && !has_unexpected_body(request_);
  // A meter may change the body's length.
  if (received.kind != Kind::none && (received.kind != Kind::length || entry_.meter)) {
    response.framing = {request_.http_1_0 ? Kind::until_close : Kind::chunked};
  }
  response.keep_alive = request_.keep_alive && response.framing.kind != Kind::until_close;
  const bool then_close = !response.keep_alive;

  answered_ = true;
  Relay download{entry_, *server_.stream, client_, entry_.record.bytes_down, response_filter()};
  Task<> watching;
  if (entry_.meter) watching = watch_model_client();
  co_await download.message(serialise(response), received, response.framing, then_close);
  watching = {};

  // With part of the request's body unsent, neither peer is at the start of a message.
  keep_client_ = body_sent_ && !then_close;
  if (body_sent_ && keep_server) step_.upstreams.keep(*route_, carriage_, std::move(server_));
  if (body_sent_) co_return;
  sending_ = {};
  server_ = {};
  entry_.commit();
  co_await close_gently(client_, "");
}

Task<> Exchange::relay_websocket(ResponseHead response) {
  answered_ = true;
  co_await sending_;
  const std::string head = serialise(response);
  co_await client_.write(head);
  Relay up{entry_, client_, *server_.stream, entry_.record.bytes_up};
  Relay down{entry_, *server_.stream, client_, entry_.record.bytes_down, response_filter()};
  Task<> uploading = up.everything();
  co_await down.everything();
  co_await uploading;
}

}  // namespace bulkhead::proxy
