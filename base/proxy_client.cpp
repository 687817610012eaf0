#include "base/proxy_client.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "base/fd.h"
#include "base/text.h"

namespace bulkhead::base {
namespace {

std::string authority_of(const std::string& url) {
  const std::string origin = origin_of(url);
  return origin.substr(origin.find("//") + 2);
}

Fd connect_to_proxy() {
  const char* url = std::getenv("HTTPS_PROXY");
  if (url == nullptr) throw std::runtime_error("HTTPS_PROXY is not set");
  const std::string proxy = authority_of(url);
  const std::size_t colon = proxy.rfind(':');
  const auto port = parse_number<std::uint16_t>(proxy.substr(colon + 1));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port.value_or(0))};
  if (!port || ::inet_pton(AF_INET, proxy.substr(0, colon).c_str(), &address.sin_addr) != 1) {
    throw std::runtime_error("HTTPS_PROXY is not http://ADDRESS:PORT");
  }
  Fd socket(checked("socket", [] { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw_errno("connect to the proxy");
  }
  return socket;
}

// HTTP/1.0 makes the body simply all that follows the head.
HttpReply parse_reply(const std::string& text) {
  const std::size_t head_end = text.find("\r\n\r\n");
  if (head_end == std::string::npos) throw std::runtime_error("the server did not answer");
  HttpReply reply{.status = parse_number<int>(text.substr(text.find(' ') + 1, 3)).value_or(0),
                  .body = text.substr(head_end + 4)};
  const auto head = lines(std::string_view(text).substr(0, head_end));
  for (std::size_t line = 1; line < head.size(); ++line) {
    const std::size_t colon = head[line].find(':');
    std::string& value = reply.headers[to_lower(head[line].substr(0, colon))];
    value += (value.empty() ? "" : ", ") + std::string(trim(head[line].substr(colon + 1)));
  }
  const auto length = reply.headers.find("content-length");
  if (length != reply.headers.end() && reply.status != 304 &&
      parse_number<std::size_t>(length->second) > reply.body.size()) {
    throw std::runtime_error("the reply was cut short");
  }
  return reply;
}

}  // namespace

std::string origin_of(const std::string& url) {
  return url.substr(0, url.find_first_of("/?#", url.find("//") + 2));
}

HttpReply ask_proxy(const std::string& method, const std::string& url, HttpHeaders headers,
                    std::string_view body, std::size_t limit) {
  headers["host"] = authority_of(url);
  if (method != "GET") headers["content-length"] = std::to_string(body.size());
  std::string request = method + " " + url.substr(0, url.find('#')) + " HTTP/1.0\r\n";
  for (const auto& [name, value] : headers) request.append(name).append(": ").append(value).append("\r\n");
  request.append("\r\n").append(body);

  const Fd proxy = connect_to_proxy();
  write_all(proxy.get(), request);
  return parse_reply(read_all(proxy.get(), limit, "the reply"));
}

}  // namespace bulkhead::base
