#include "proxy/server/session.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <chrono>

#include "proxy/server/exchange.h"
#include "proxy/wire/client_hello.h"

namespace bulkhead::proxy {
namespace {

bool could_begin_http_1(std::string_view bytes) {
  const auto in_method = [](unsigned char c) {
    return std::isalpha(c) != 0 ||
           std::string_view("-_\r\n").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !bytes.starts_with("PRI * HTTP/2") &&
         std::ranges::all_of(bytes.substr(0, std::min<std::size_t>(bytes.find(' '), 16)), in_method);
}

class Session {
 public:
  Session(StepState& step, base::Fd socket, Door door)
      : step_(step), client_(std::move(socket), Side::zone), door_(door) {}

  Task<> serve() { return door_ == Door::transparent ? enter(dialled_endpoint()) : serve_requests(); }

 private:
  policy::Endpoint dialled_endpoint();
  Task<> serve_requests();
  Task<std::optional<RequestHead>> next_request();
  Task<> enter(policy::Endpoint endpoint);
  Task<> inspect(bool could_be_tunnel);
  void log_unserved(std::string reason);
  Task<> tunnel(const policy::Route& route);
  Task<> confirm_entry();
  Task<ClientHello> read_hello();
  std::optional<policy::Denial> check_hello(const ClientHello& hello, bool name_required) const;
  Task<> reject(int status, std::string reason);

  StepState& step_;
  Stream client_;
  Door door_;
  std::optional<policy::Endpoint> entered_;
  std::optional<std::string> tunnel_flag_;  // for a client that inspection can't serve
};

policy::Endpoint Session::dialled_endpoint() {
  sockaddr_in local{};
  socklen_t size = sizeof local;
  if (::getsockname(client_.socket().fd(), reinterpret_cast<sockaddr*>(&local), &size) != 0)
    client_.fail_with_errno();
  const auto address =
      policy::Address::from_bytes({reinterpret_cast<const char*>(&local.sin_addr), sizeof local.sin_addr});
  return {step_.dns.host_at(address), ntohs(local.sin_port)};
}

Task<> Session::serve_requests() {
  for (bool open = true; open;) {
    std::optional<RequestHead> request = co_await next_request();
    if (!request) co_return;
    if (request->method != "CONNECT" || entered_) {
      Exchange exchange(step_, client_, entered_, std::move(*request));
      open = co_await exchange.run();
      continue;
    }
    const auto endpoint = policy::Endpoint::parse(request->target, 0);
    if (!endpoint || request->framing.has_body())
      co_return co_await reject(400, "CONNECT takes HOST:PORT and no body");
    co_return co_await enter(*endpoint);
  }
}

// Nothing once the connection has ended, or has been refused.
Task<std::optional<RequestHead>> Session::next_request() {
  if (tunnel_flag_) {
    if (client_.input().empty()) co_await client_.read();
    // Another protocol may never send the blank line that ends a request's head.
    if (!could_begin_http_1(client_.input())) {
      Entry entry(step_.run.log, "request");
      entry.aim_at(*entered_);
      const policy::Denial denial{"only HTTP/1 can be inspected", *tunnel_flag_};
      co_await refuse(client_, entry, entry.deny(denial, 400));
      co_return std::nullopt;
    }
  }
  const std::size_t size = co_await read_head(client_);
  if (size > kMaxHeaderBytes) {
    co_await reject(431, "the request's headers are too large");
  } else if (size > 0) {
    // Some clients end a body with a line break that its length leaves out.
    const std::size_t stray = client_.input().starts_with("\r\n") ? 2 : 0;
    auto parsed = parse_request(client_.input().substr(stray, size - stray));
    client_.consume(size);
    if (auto* request = std::get_if<RequestHead>(&parsed)) co_return std::move(*request);
    co_await reject(400, "the request is malformed: " + std::get<Malformed>(parsed).reason);
  }
  co_return std::nullopt;
}

Task<> Session::reject(int status, std::string reason) {
  Entry entry(step_.run.log, "request");
  if (entered_) entry.aim_at(*entered_);
  co_await refuse(client_, entry, entry.reject(status, reason));
}

// Binds the connection to one endpoint for good.
Task<> Session::enter(policy::Endpoint endpoint) {
  entered_ = std::move(endpoint);
  const auto verdict = step_.policy.route(*entered_);
  if (const auto* denial = std::get_if<policy::Denial>(&verdict)) {
    Entry entry(step_.run.log, "request");
    entry.aim_at(*entered_);
    if (door_ == Door::explicit_proxy) entry.record.method = "CONNECT";
    co_return co_await refuse(client_, entry, entry.deny(*denial));
  }
  const auto& route = std::get<policy::Route>(verdict);
  if (route.kind() == policy::Route::Kind::tunnel) co_return co_await tunnel(route);
  // Neither the model's host nor set-up, which has no such grant, can have a tunnel.
  const bool in_setup = &step_.policy == &step_.run.policies.at({policy::Grant::setup, false});
  co_await inspect(route.kind() == policy::Route::Kind::inspected && !in_setup);
}

Task<> Session::confirm_entry() {
  return client_.write(door_ == Door::explicit_proxy ? "HTTP/1.1 200 Connection established\r\n\r\n" : "");
}

Task<ClientHello> Session::read_hello() {
  for (;;) {
    ClientHello hello = parse_client_hello(client_.input());
    if (hello.kind != ClientHello::Kind::incomplete) co_return hello;
    const bool more = co_await client_.read();
    if (!more)
      co_return ClientHello{client_.input().empty() ? ClientHello::Kind::not_tls
                                                    : ClientHello::Kind::malformed};
  }
}

std::optional<policy::Denial> Session::check_hello(const ClientHello& hello, bool name_required) const {
  if (hello.kind == ClientHello::Kind::not_tls) return std::nullopt;
  if (hello.kind != ClientHello::Kind::hello) return policy::Denial{"the TLS hello is malformed"};
  const bool agrees =
      hello.server_name ? policy::Host::parse(*hello.server_name) == entered_->host : !name_required;
  if (agrees) return std::nullopt;
  return policy::Denial{"the TLS server name does not match the connection"};
}

void Session::log_unserved(std::string reason) {
  step_.run.log.write({.kind = "request",
                       .host = entered_->host.name(),
                       .port = entered_->port,
                       .reason = std::move(reason),
                       .remedy = tunnel_flag_});
}

Task<> Session::inspect(bool could_be_tunnel) {
  if (could_be_tunnel) {
    const std::string& name = entered_->host.name();
    const bool ipv6 = name.find(':') != std::string::npos && !name.starts_with('[');
    tunnel_flag_ =
        "--egress-tunnel " + (ipv6 ? "[" + name + "]" : name) + ":" + std::to_string(entered_->port);
  }
  co_await confirm_entry();
  const auto entered_at = std::chrono::steady_clock::now();
  const ClientHello hello = co_await read_hello();
  Record refusal{.kind = "request", .host = entered_->host.name(), .port = entered_->port};
  if (auto denial = check_hello(hello, false)) {
    refusal.reason = std::move(denial->reason);
    refusal.remedy = std::move(denial->remedy);
    co_return step_.run.log.write(refusal);
  }
  try {
    if (hello.kind == ClientHello::Kind::hello)
      co_await client_.start_tls(step_.run.authority->impersonate(entered_->host));
  } catch (const PeerError& error) {
    // Most often the client pins its server's certificate, or has its own list of authorities.
    co_return log_unserved(error.what());
  }
  // A probe hangs up at once. On the web's own ports, browsers also hold connections that they never use.
  const bool waited = std::chrono::steady_clock::now() - entered_at > std::chrono::seconds(2);
  const bool web_port = entered_->port == 80 || entered_->port == 443;
  if (hello.kind == ClientHello::Kind::not_tls && client_.input().empty() && waited && !web_port)
    co_return log_unserved("the client sent nothing, as when it waits for the server to speak first");
  co_await serve_requests();
}

Task<> Session::tunnel(const policy::Route& route) {
  Entry entry(step_.run.log, "tunnel");
  entry.aim_at(*entered_);
  entry.allow("a granted tunnel");
  std::optional<Refusal> refusal;
  Upstream server;
  try {
    auto dialled = co_await step_.upstreams.dial(route, Carriage::opaque);
    if (auto* upstream = std::get_if<Upstream>(&dialled)) server = std::move(*upstream);
    if (const auto* denial = std::get_if<policy::Denial>(&dialled)) refusal = entry.deny(*denial);
  } catch (const PeerError& error) {
    refusal = entry.fail(error);
  }
  if (refusal) co_return co_await refuse(client_, entry, std::move(*refusal));
  entry.tunnel_open = true;
  co_await confirm_entry();

  // The server may speak first, but hears nothing until the client's first bytes have been checked.
  Relay down{entry, *server.stream, client_, entry.record.bytes_down};
  Task<> downloading = down.everything();
  const ClientHello hello = co_await read_hello();
  // Without a name, a shared front end would serve whichever site the encrypted request asks for.
  if (const auto denial = check_hello(hello, !entered_->host.address())) {
    entry.deny(*denial, 0);
    co_return;
  }
  Relay up{entry, client_, *server.stream, entry.record.bytes_up};
  co_await up.everything();
  co_await downloading;
}

}  // namespace

Task<> serve_connection(StepState& step, base::Fd socket, Door door) {
  Session session(step, std::move(socket), door);
  try {
    co_await session.serve();
  } catch (const PeerError&) {
    // Whatever it had asked for is in the log already, and there is nobody left to tell.
    co_return;
  }
}

}  // namespace bulkhead::proxy
