#include "credentials/logins/platform_reply.h"

namespace bulkhead::credentials {

PlatformReply::PlatformReply(const Platform& platform, const LoginSecret& secret, std::string_view target,
                             int status, Headers& headers)
    : decoder_("", status, headers) {
  if (platform.read_reply != nullptr) translator_ = platform.read_reply(target, status, headers);
  // AWS answers a bad signature with the request that it expected, session token and all.
  for (const std::string& part : secret.hidden()) {
    if (!part.empty()) masks_.push_back(std::make_unique<ReplyFilter>(part, status, headers));
  }
}

std::string PlatformReply::feed(std::string_view piece, bool last) {
  std::string text = decoder_.feed(piece, last);
  if (translator_) text = translator_->feed(text, last);
  for (const auto& mask : masks_) text = mask->feed(text, last);
  return text;
}

}  // namespace bulkhead::credentials
