#include "credentials/services/client.h"

#include <httplib.h>

#include <chrono>
#include <stdexcept>

#include <fmt/format.h>

#include "policy/net/rule.h"

namespace bulkhead::credentials {
namespace {

constexpr std::chrono::seconds kConnectTimeout{25};

// The operator's own server is nearer than their proxy. A name that only the proxy can resolve is not.
bool is_nearby(const policy::Host& host) {
  const auto address =
      host.address() ? host.address() : policy::Address::parse(httplib::hosted_at(host.name()));
  return address && !address->is_public();
}

void use_proxy(const policy::Url& proxy, bool tunnelled, httplib::Client& client, httplib::Request& request) {
  client.set_proxy(proxy.endpoint.host.name(), proxy.endpoint.port);
  if (proxy.userinfo.empty()) return;
  const std::size_t colon = std::min(proxy.userinfo.find(':'), proxy.userinfo.size());
  const std::string password = colon == proxy.userinfo.size() ? "" : proxy.userinfo.substr(colon + 1);
  client.set_proxy_basic_auth(policy::percent_decoded(proxy.userinfo.substr(0, colon)),
                              policy::percent_decoded(password));
  // Unless the header is taken, httplib repeats the proxy's login inside the tunnel, to the service.
  if (tunnelled) request.set_header("Proxy-Authorization", "none");
}

}  // namespace

ServiceReply call_service(const ServiceCall& call) {
  const auto url = policy::Url::parse(call.url);
  if (!url) throw std::runtime_error("its URL must be https:// and a host");
  const std::string origin =
      (url->tls ? "https://" : "http://") + url->endpoint.text(policy::default_port(url->tls));
  httplib::Client client(origin);
  client.set_connection_timeout(kConnectTimeout);
  client.set_read_timeout(call.patience);
  if (!call.ca_file.empty()) client.set_ca_cert_path(call.ca_file);

  httplib::Request request;
  request.method = call.method;
  request.path = url->target;
  request.body = call.json_body;
  // Set on the client, a key would go to the proxy too, with CONNECT and in the clear.
  request.headers.insert(call.headers.begin(), call.headers.end());
  request.set_header("User-Agent", "bulkhead");
  if (!call.json_body.empty()) request.set_header("Content-Type", "application/json");

  const bool proxied = !call.egress_proxy.empty() && !is_nearby(url->endpoint.host);
  if (proxied) use_proxy(policy::parse_upstream_proxy(call.egress_proxy), url->tls, client, request);
  const httplib::Result reply = client.send(request);
  if (!reply) {
    throw std::runtime_error(fmt::format("{} could not be reached{} ({})", origin,
                                         proxied ? " through --egress-proxy" : "",
                                         httplib::to_string(reply.error())));
  }
  return {origin, reply->status, reply->body};
}

}  // namespace bulkhead::credentials
