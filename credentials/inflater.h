#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct z_stream_s;

namespace bulkhead::credentials {

// Decodes a gzip or deflate body, piece by piece.
class Inflater {
 public:
  // For what one piece may grow to.
  static constexpr std::size_t kSizeLimit = 32 << 20;

  // Whether a lower-case Content-Encoding is one of the two.
  static bool knows(std::string_view encoding);

  Inflater();
  // Nothing for a damaged piece or one that grows beyond the limit, and for all that follow it.
  std::optional<std::string> feed(std::string_view piece);

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
};

}  // namespace bulkhead::credentials
