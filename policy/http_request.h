#pragma once

#include <map>
#include <string>

namespace bulkhead::policy {

// A request that a loop makes itself.
struct HttpRequest {
  std::string method;
  std::string url;
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;
};

}  // namespace bulkhead::policy
