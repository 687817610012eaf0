#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/wire/http.h"

namespace bulkhead::proxy {

// Takes the framing off a body as it arrives, and holds none of it. Chunk extensions and trailers are
// dropped. Beast's own decoder has no limit on the former, and merges the latter into the head.
class BodyDecoder {
 public:
  explicit BodyDecoder(const Framing& framing);

  // Appends the content in `input` to `content`, and returns how much of `input` it used; the caller keeps
  // the rest. Nothing when the framing is malformed.
  std::optional<std::size_t> decode(std::string_view input, std::string& content);
  // The sender has closed. Returns whether that leaves the body whole.
  bool finish();
  bool done() const { return state_ == State::done; }

 private:
  enum class State { content, size_line, chunk_end, trailer, done };

  bool take_line(std::string_view line);

  Framing::Kind kind_;
  State state_ = State::content;
  std::uint64_t remaining_ = 0;
  std::size_t trailers_ = 0;
};

// Appends `content` to `output` in the given framing, and after it the body's end if it is the `last`.
void encode_body(std::string& output, const Framing& framing, std::string_view content, bool last);

}  // namespace bulkhead::proxy
