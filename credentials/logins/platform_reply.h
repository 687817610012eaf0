#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "credentials/logins/platform.h"
#include "credentials/reply_filter.h"

namespace bulkhead::credentials {

// Makes a platform's reply into the provider's, with no trace of the login.
class PlatformReply {
 public:
  // `target` is the one that was sent. Edits the headers.
  PlatformReply(const Platform& platform, const LoginSecret& secret, std::string_view target, int status,
                Headers& headers);

  std::string feed(std::string_view piece, bool last);
  // The rest can be neither read nor metered, so the connection must end.
  bool malformed() const { return translator_ && translator_->malformed(); }

 private:
  ReplyFilter decoder_;
  std::unique_ptr<BodyTranslator> translator_;
  // After the translator, which may have taken a secret out of base64.
  std::vector<std::unique_ptr<ReplyFilter>> masks_;
};

}  // namespace bulkhead::credentials
