#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::credentials {

struct EventFrame {
  std::map<std::string, std::string> headers;  // those whose value is a string
  std::string payload;
};

// Reads AWS's binary event stream, application/vnd.amazon.eventstream, however it is cut up.
class EventFrames {
 public:
  // The frames that this piece completes. None follows a malformed one.
  std::vector<EventFrame> feed(std::string_view piece);

  // A length or a checksum was wrong.
  bool malformed() const { return malformed_; }
  bool in_mid_frame() const { return !held_.empty(); }

 private:
  std::optional<EventFrame> take_frame(std::string_view& bytes);

  std::string held_;
  bool malformed_ = false;
};

}  // namespace bulkhead::credentials
