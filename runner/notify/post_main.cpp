// bulkhead-post: one POST, ordered as JSON on standard input. It is a program of its own so that the
// process which holds the signing key parses no HTTP.

#include <httplib.h>

#include <cstdio>

#include "base/fd.h"
#include "base/json.h"
#include "base/system.h"

namespace bulkhead {
namespace {

std::string post(const base::Json& order) {
  const std::string url = order.at("url");
  if (!url.starts_with("https://") && !url.starts_with("http://"))
    throw std::runtime_error("its URL must start with https://");
  const auto path = std::min(url.find('/', url.find("//") + 2), url.size());
  const std::string origin = url.substr(0, path);
  httplib::Client client(origin);
  client.set_connection_timeout(20);
  client.set_read_timeout(30);
  httplib::Headers headers{{"User-Agent", "bulkhead"}};
  for (const auto& [name, value] : order.at("headers").items()) headers.emplace(name, value);

  const auto reply = client.Post(path == url.size() ? "/" : url.substr(path), headers,
                                 order.at("body").get<std::string>(), "application/json");
  if (!reply)
    throw std::runtime_error(origin + " could not be reached (" + httplib::to_string(reply.error()) + ")");
  if (reply->status / 100 != 2)
    throw std::runtime_error(origin + " answered " + std::to_string(reply->status));
  return reply->body;
}

}  // namespace
}  // namespace bulkhead

int main() {
  using namespace bulkhead;
  try {
    base::make_undumpable();
    base::write_all(STDOUT_FILENO,
                    post(base::Json::parse(base::read_all(STDIN_FILENO, base::kFileLimit, "the order"))));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
