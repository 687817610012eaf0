#include "clone/line_ends.h"

namespace bulkhead::clone {
namespace {

// Like Content::pour, but a CRLF is never split between two pieces.
void pour_keeping_pairs(const Content& content, const Content::Sink& sink) {
  bool withheld_cr = false;
  content.pour([&](std::string_view piece) {
    if (piece.empty()) return;
    if (withheld_cr) {
      const bool pair = piece.starts_with('\n');
      sink(pair ? "\r\n" : "\r");
      piece.remove_prefix(pair ? 1 : 0);
    }
    withheld_cr = piece.ends_with('\r');
    piece.remove_suffix(withheld_cr ? 1 : 0);
    sink(piece);
  });
  if (withheld_cr) sink("\r");
}

std::string replace_line_ends(std::string_view bytes, std::string_view line_end) {
  std::string result;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
       bytes.remove_prefix(end + 1)) {
    result.append(bytes.substr(0, end > 0 && bytes[end - 1] == '\r' ? end - 1 : end)).append(line_end);
  }
  return result.append(bytes);
}

}  // namespace

bool has_crlf(const Content& content) {
  bool found = false;
  pour_keeping_pairs(content, [&](std::string_view piece) {
    found = found || piece.find("\r\n") != std::string_view::npos;
  });
  return found;
}

bool looks_binary(const Content& content) {
  std::uint64_t printable = 0;
  std::uint64_t controls = 0;
  bool certain = false;
  bool ends_in_eof_mark = false;
  pour_keeping_pairs(content, [&](std::string_view piece) {
    for (std::size_t at = 0; at < piece.size() && !certain; ++at) {
      const unsigned char byte = piece[at];
      certain = byte == 0 || (byte == '\r' && piece.substr(at + 1, 1) != "\n");
      ends_in_eof_mark = byte == '\032';
      if (byte == '\r' || byte == '\n') continue;
      const bool control =
          byte == 127 || (byte < 32 && byte != '\b' && byte != '\t' && byte != '\033' && byte != '\f');
      ++(control ? controls : printable);
    }
  });
  return certain || printable / 128 < controls - (ends_in_eof_mark ? 1 : 0);
}

Content with_line_ends(Content content, std::string_view line_end) {
  return Content::made_by([content = std::move(content), line_end](const Content::Sink& sink) {
    pour_keeping_pairs(content, [&](std::string_view piece) { sink(replace_line_ends(piece, line_end)); });
  });
}

}  // namespace bulkhead::clone
