#pragma once

#include <map>
#include <string>

#include "base/json_fwd.h"
#include "policy/egress.h"

namespace bulkhead::runner {

// A request to a service that the operator named, made from the host.
struct WebPost {
  std::string url;
  std::map<std::string, std::string> headers;
};

// Adds to a repository's "issues" or "pulls". Throws policy::UsageError without $GITHUB_TOKEN.
WebPost github_post(const std::string& repository, const std::string& collection);

// Goes through the run's --egress-proxy, and returns the link to what it made, if the reply has one. Throws
// unless its status is 2xx; the message has neither the URL's path nor a header, since either can be a
// secret.
std::string post_json(const WebPost& request, const base::Json& body, const policy::EgressSettings& egress);

}  // namespace bulkhead::runner
