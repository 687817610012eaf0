// bulkhead-complete URL VARIABLE: the `llm` harness. It runs in the agent zone, posts its standard input to
// the model with the token in VARIABLE, and prints the reply's body. The proxy is handed the whole URL and
// does the TLS, and HTTP/1.0 makes the body simply all that follows the head.

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cstdlib>
#include <stdexcept>

#include "base/fd.h"
#include "base/text.h"

namespace bulkhead::credentials {
namespace {

constexpr std::size_t kCompletionLimit = 64 << 20;
constexpr unsigned kCompletionAttempts = 3;

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set: the run has no model");
  return value;
}

std::string authority_of(const std::string& url) {
  const std::size_t start = url.find("//") + 2;
  return url.substr(start, url.find('/', start) - start);
}

base::Fd connect_to_proxy() {
  const std::string proxy = authority_of(required_variable("HTTPS_PROXY"));
  const std::size_t colon = proxy.rfind(':');
  const auto port = base::parse_number<std::uint16_t>(proxy.substr(colon + 1));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port.value_or(0))};
  if (!port || ::inet_pton(AF_INET, proxy.substr(0, colon).c_str(), &address.sin_addr) != 1) {
    throw std::runtime_error("HTTPS_PROXY is not http://ADDRESS:PORT");
  }
  base::Fd socket(base::checked("socket", [] { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }));
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    base::throw_errno("connect to the proxy");
  }
  return socket;
}

struct Completion {
  int status = 0;
  std::string body;
};

Completion post(const std::string& request) {
  const base::Fd proxy = connect_to_proxy();
  base::write_all(proxy.get(), request);
  const std::string reply = base::read_all(proxy.get(), kCompletionLimit, "the model's reply");
  const std::size_t head_end = reply.find("\r\n\r\n");
  if (head_end == std::string::npos) throw std::runtime_error("the model did not answer");
  return {base::parse_number<int>(reply.substr(reply.find(' ') + 1, 3)).value_or(0),
          reply.substr(head_end + 4)};
}

int complete(const std::string& url, const char* token_variable) {
  const std::string body = base::read_all(STDIN_FILENO, kCompletionLimit, "the prompt");
  const std::string request = "POST " + url + " HTTP/1.0\r\nHost: " + authority_of(url) +
                              "\r\nAuthorization: Bearer " + required_variable(token_variable) +
                              (url.ends_with("/messages") ? "\r\nAnthropic-Version: 2023-06-01" : "") +
                              "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  Completion reply = post(request);
  for (unsigned attempt = 1; attempt < kCompletionAttempts && (reply.status == 429 || reply.status >= 500);
       ++attempt) {
    ::sleep(attempt);
    reply = post(request);
  }
  base::write_all(STDOUT_FILENO, reply.body);
  return reply.status == 200 ? 0 : 1;
}

}  // namespace
}  // namespace bulkhead::credentials

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: bulkhead-complete URL VARIABLE");
    return bulkhead::credentials::complete(argv[1], argv[2]);
  } catch (const std::exception& error) {
    bulkhead::base::write_all(STDERR_FILENO, std::string("bulkhead-complete: ") + error.what() + "\n");
    return 1;
  }
}
