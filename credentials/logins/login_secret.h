#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::credentials {

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string session_token;  // of temporary keys

  bool operator==(const AwsKeys&) const = default;
};

// What the proxy needs of a login to make calls for a while. Never a refresh token.
struct LoginSecret {
  std::string bearer;
  AwsKeys aws;          // where there is no bearer token
  std::string account;  // ChatGPT's workspace
  bool fedramp = false;
  // Unix times.
  std::int64_t renew_at = 0;
  std::int64_t expires_at = 0;  // 0 when it is not known

  // What a reply must not repeat.
  base::Strings hidden() const { return {bearer, aws.secret, aws.session_token}; }
  // Whether every part can be sent in a header.
  bool is_sound() const;
};

base::Json pack_login(const LoginSecret& secret);
LoginSecret unpack_login(const base::Json& packed);

std::int64_t unix_seconds();

// What --login-cmd printed: a token, or the JSON of AWS's or Google's tools. Throws std::runtime_error, whose
// message quotes none of it.
LoginSecret read_printed_login(std::string_view printed, std::int64_t now);

}  // namespace bulkhead::credentials
