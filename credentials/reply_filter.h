#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "credentials/broker.h"
#include "credentials/inflater.h"
#include "credentials/redactor.h"

namespace bulkhead::credentials {

// Makes a provider's reply fit for the zone: decoded, and with no trace of the real key.
class ReplyFilter {
 public:
  // Edits the headers.
  ReplyFilter(const std::string& key, int status, Headers& headers);

  // A body that can't be decoded can't be searched for the key, so none of it is passed on.
  std::string feed(std::string_view piece, bool last);

 private:
  Redactor redactor_;
  std::optional<Inflater> inflater_;
  bool withheld_ = false;
};

}  // namespace bulkhead::credentials
