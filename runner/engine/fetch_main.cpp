// bulkhead-fetch: a loop's HTTP request. It runs in a zone, so that no server's bytes are read as HTTP in the
// controller. It takes {method, url, headers, body} on standard input and prints {status, headers, body,
// json}. A body that is JSON is written afresh, so that the controller parses only what this program wrote.

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "base/fd.h"
#include "base/json.h"
#include "base/proxy_client.h"
#include "base/text.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kFetchLimit = 16 << 20;
constexpr int kMostRedirects = 20;

std::string redirected(const std::string& url, const std::string& location) {
  if (location.find_first_of(" \t") != std::string::npos) throw std::runtime_error("a redirect names no URL");
  const std::string origin = base::origin_of(url);
  const std::string start = base::to_lower(location.substr(0, 8));
  if (start.starts_with("http://") || start.starts_with("https://")) return location;
  if (location.starts_with("//")) return origin.substr(0, origin.find("//")) + location;
  if (location.starts_with('/')) return origin + location;
  const std::string path = url.substr(origin.size(), url.find_first_of("?#") - origin.size());
  if (location.starts_with('?')) return origin + path + location;
  const std::filesystem::path folder = path.empty() ? "/" : path.substr(0, path.rfind('/') + 1);
  const std::size_t query = std::min(location.find('?'), location.size());
  return origin + (folder / location.substr(0, query)).lexically_normal().string() + location.substr(query);
}

base::HttpReply fetch(std::string method, std::string url, base::HttpHeaders headers, std::string body) {
  headers.try_emplace("user-agent", "bulkhead");
  headers.try_emplace("accept", "*/*");
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    base::HttpReply reply = base::ask_proxy(method, url, headers, body, kFetchLimit);
    const int status = reply.status;
    const bool moved = status == 301 || status == 302;
    if (!(moved || status == 303 || status == 307 || status == 308) || !reply.headers.contains("location"))
      return reply;
    if (status == 303 || (moved && method == "POST")) {
      method = "GET";
      body.clear();
      headers.erase("content-type");
    }
    const std::string next = redirected(url, reply.headers["location"]);
    // Any other header may hold a credential, which was meant for one origin.
    if (base::origin_of(next) != base::origin_of(url)) {
      std::erase_if(headers, [](const auto& header) {
        return header.first != "user-agent" && header.first != "accept" && header.first != "content-type";
      });
    }
    url = next;
  }
  throw std::runtime_error("there were too many redirects");
}

}  // namespace
}  // namespace bulkhead::runner

int main() {
  using namespace bulkhead;
  try {
    const auto order =
        base::Json::parse(base::read_all(STDIN_FILENO, 4 * runner::kFetchLimit, "the request"));
    const auto reply =
        runner::fetch(order.at("method"), order.at("url"), order.at("headers"), order.at("body"));
    const auto json = base::parse_json(reply.body);
    base::write_all(STDOUT_FILENO, base::to_text({{"status", reply.status},
                                                  {"headers", reply.headers},
                                                  {"body", json ? base::to_text(*json) : reply.body},
                                                  {"json", json.has_value()}}));
    return 0;
  } catch (const std::exception& error) {
    base::write_all(STDERR_FILENO, std::string(error.what()) + "\n");
    return 1;
  }
}
