#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"
#include "credentials/broker.h"
#include "credentials/provider.h"

namespace bulkhead::credentials {

// A request as the provider may see it: rebuilt from what one parser understood, so that no other can
// read it differently. It carries no key.
struct VettedRequest {
  const policy::ModelRoute* route = nullptr;
  std::string target;
  Headers headers;
  base::Json body;
  std::string text;  // the body, written out
  std::string model;
  Demand demand;

  bool may_cache_for_an_hour() const;
  void limit_output(std::uint64_t tokens);
  // The numbers that steer sampling, for the log.
  base::Json sampling() const;
};

// An agent can't do without such a call, as it can without the other routes that it tries.
class RefusedBody : public Unacceptable {
 public:
  explicit RefusedBody(const Unacceptable& why) : Unacceptable(why) {}
};

// Whether the request carries the token, and no other key beside it.
bool carries_only(const ModelRequest& request, std::string_view token);

// Throws Unacceptable: a RefusedBody if the route was an open one.
VettedRequest vet_request(const ModelRequest& request, const Provider& provider,
                          const Permissions& permissions = {});

}  // namespace bulkhead::credentials
