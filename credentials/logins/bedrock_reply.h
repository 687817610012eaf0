#pragma once

#include <memory>
#include <string_view>

#include "credentials/logins/platform.h"

namespace bulkhead::credentials {

inline constexpr std::string_view kBedrockCountAction = "/count-tokens";

// For Bedrock's binary streams, its errors and its counts of tokens. Null for a whole message, which is as
// Anthropic would send it.
std::unique_ptr<BodyTranslator> read_bedrock_reply(std::string_view target, int status, Headers& headers);

}  // namespace bulkhead::credentials
