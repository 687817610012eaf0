#pragma once

#include <string_view>

// The log's reasons for the requests whose heads the proxy wrote itself.
namespace bulkhead::proxy {

inline constexpr std::string_view kDownloadReason = "a preset's download";
inline constexpr std::string_view kRedirectReason = "a registry's redirect";

}  // namespace bulkhead::proxy
