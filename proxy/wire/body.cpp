#include "proxy/wire/body.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "proxy/limits.h"

namespace bulkhead::proxy {

BodyDecoder::BodyDecoder(const Framing& framing) : kind_(framing.kind), remaining_(framing.length) {
  if (!framing.has_body()) state_ = State::done;
  if (kind_ == Framing::Kind::chunked) state_ = State::size_line;
  if (kind_ == Framing::Kind::until_close) remaining_ = UINT64_MAX;
}

std::optional<std::size_t> BodyDecoder::decode(std::string_view input, std::string& content) {
  std::string_view rest = input;
  while (!rest.empty() && !done()) {
    if (state_ == State::content) {
      const std::string_view piece = rest.substr(0, std::min<std::uint64_t>(remaining_, rest.size()));
      content += piece;
      rest.remove_prefix(piece.size());
      remaining_ -= piece.size();
      if (remaining_ == 0) state_ = kind_ == Framing::Kind::chunked ? State::chunk_end : State::done;
      continue;
    }
    const auto end = rest.substr(0, kMaxChunkLineBytes).find('\n');
    if (end == std::string_view::npos) {
      if (rest.size() >= kMaxChunkLineBytes) return std::nullopt;
      break;
    }
    if (end == 0 || rest.find('\r') != end - 1 || !take_line(rest.substr(0, end - 1))) return std::nullopt;
    rest.remove_prefix(end + 1);
  }
  return input.size() - rest.size();
}

bool BodyDecoder::take_line(std::string_view line) {
  if (state_ == State::chunk_end) {
    state_ = State::size_line;
    return line.empty();
  }
  if (state_ == State::trailer) {
    if (line.empty()) state_ = State::done;
    return ++trailers_ <= kMaxHeaderFields;
  }
  std::string_view digits = line.substr(0, line.find(';'));
  digits = digits.substr(0, digits.find_last_not_of(" \t") + 1);
  const char* end = std::to_address(digits.end());
  const auto parsed = std::from_chars(std::to_address(digits.begin()), end, remaining_, 16);
  state_ = remaining_ == 0 ? State::trailer : State::content;
  return parsed.ec == std::errc() && parsed.ptr == end;
}

bool BodyDecoder::finish() {
  if (kind_ == Framing::Kind::until_close) state_ = State::done;
  return done();
}

void encode_body(std::string& output, const Framing& framing, std::string_view content, bool last) {
  if (framing.kind != Framing::Kind::chunked) {
    output += content;
    return;
  }
  if (!content.empty()) {
    std::array<char, 16> digits{};
    output.append(digits.data(), std::to_chars(digits.begin(), digits.end(), content.size(), 16).ptr);
    output.append("\r\n").append(content).append("\r\n");
  }
  if (last) output += "0\r\n\r\n";
}

}  // namespace bulkhead::proxy
