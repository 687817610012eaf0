#pragma once

#include <map>
#include <optional>
#include <string>

#include "policy/formats/loopspec/template.h"
#include "policy/http_request.h"

namespace bulkhead::policy::loopspec {

// An http step's `request`.
struct RequestTemplate {
  std::string method;
  Template url;
  std::map<std::string, Template> headers;  // names in lower case
  std::optional<Data> body;

  // Each value is escaped for its place in the URL or the body. Throws Error for one that can't be.
  HttpRequest render(const Scope& scope) const;
};

}  // namespace bulkhead::policy::loopspec
