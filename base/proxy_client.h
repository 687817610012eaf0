#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

// HTTP for the static helpers that run in a zone. The proxy is handed the whole URL and does the TLS.
namespace bulkhead::base {

// Where a zone is shown those helpers.
inline constexpr const char* kZoneHelperFolder = "/run/bulkhead/libexec";

using HttpHeaders = std::map<std::string, std::string>;  // names in lower case

struct HttpReply {
  int status = 0;
  HttpHeaders headers;
  std::string body;
};

// "https://host:port" of a URL.
std::string origin_of(const std::string& url);

// One exchange with the proxy in $HTTPS_PROXY. Throws unless there is a whole reply within the limit.
HttpReply ask_proxy(const std::string& method, const std::string& url, HttpHeaders headers,
                    std::string_view body, std::size_t limit);

}  // namespace bulkhead::base
