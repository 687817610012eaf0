#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "credentials/redactor.h"
#include "policy/net/egress_policy.h"
#include "proxy/control/messages.h"
#include "proxy/wire/http.h"

namespace bulkhead::proxy {

// Overwrites secrets with asterisks, wherever a stream is cut into pieces. Lengths do not change.
class Mask {
 public:
  // Covers the secret itself, and the forms that it takes within base64.
  void add(std::string_view secret);

  // For a whole text, before the stream begins.
  void apply(std::string& text) { text = next(text, true); }
  // Holds back only an ending that a secret starts with, until the next piece or the `last`.
  std::string next(std::string_view piece, bool last);

 private:
  std::vector<credentials::Redactor> forms_;
};

// The operator's --secret values, of which a zone has only stand-ins.
class Secrets {
 public:
  explicit Secrets(const std::vector<Secret>& secrets);

  // Replaces stand-ins in the headers that carry credentials, if the route leads to their own host.
  void attach(const policy::Route& route, Fields& fields) const;
  // For the replies of a host that may know a secret.
  std::optional<Mask> mask_for(const policy::Host& host) const;

 private:
  std::vector<std::pair<policy::SecretGrant, Secret>> secrets_;
};

}  // namespace bulkhead::proxy
