#include "credentials/reply_filter.h"

#include "base/text.h"

namespace bulkhead::credentials {
namespace {

// Local servers take placeholders such as "EMPTY" for a key, and masking those would corrupt the model's
// text.
constexpr std::size_t kShortestSecret = 8;

}  // namespace

ReplyFilter::ReplyFilter(const std::string& key, int status, Headers& headers) {
  const std::string secret = key.size() >= kShortestSecret || status >= 300 ? key : "";
  redactor_ = Redactor(secret);
  for (auto& [name, value] : headers) {
    value = redact(value, secret);
    const std::string encoding = name == "content-encoding" ? base::to_lower(value) : "identity";
    if (encoding == "identity") continue;
    withheld_ = withheld_ || inflater_ || !Inflater::knows(encoding);
    inflater_.emplace();
  }
  std::erase_if(headers, [&](const auto& header) {
    const std::string& name = header.first;
    return name == "content-encoding" || name == "set-cookie" || (inflater_ && name == "content-length") ||
           (!secret.empty() && name.find(base::to_lower(secret)) != std::string::npos);
  });
  // Claude Code would try a rejected key again for three minutes.
  if (status == 401) {
    std::erase_if(headers, [](const auto& header) { return header.first == "x-should-retry"; });
    headers.emplace_back("x-should-retry", "false");
  }
}

std::string ReplyFilter::feed(std::string_view piece, bool last) {
  if (withheld_) return {};
  if (!inflater_) return redactor_.feed(piece, last);
  return redactor_.feed(inflater_->feed(piece).value_or(""), last);
}

}  // namespace bulkhead::credentials
