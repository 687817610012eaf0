#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "credentials/broker.h"
#include "credentials/logins/login_secret.h"

// AWS's Signature Version 4.
namespace bulkhead::credentials {

struct SigningScope {
  std::string region;
  std::string service;
  std::int64_t time = 0;  // Unix
};

// Every byte as %XX, but for RFC 3986's unreserved ones and those in `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = "");

// The headers that sign the request: its date, the session's token if there is one, and `authorization`.
// All of the request's own headers are signed, and `host` must be among them. Its target is a path as it is
// sent, with no query and no dot segment.
Headers signature_headers(const ModelRequest& request, const AwsKeys& keys, const SigningScope& scope);

}  // namespace bulkhead::credentials
