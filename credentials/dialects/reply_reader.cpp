#include "credentials/dialects/reply_reader.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "credentials/dialects/strict_json.h"

namespace bulkhead::credentials {

void ReplyReader::feed(std::string_view piece) {
  // The content decides, because servers mislabel streams, and pad whole replies with leading blanks.
  if (form_ == Form::undecided) {
    piece.remove_prefix(std::min(piece.find_first_not_of(" \t\r\n\xEF\xBB\xBF"), piece.size()));
    if (piece.empty()) return;
    form_ = piece[0] == '{' || piece[0] == '[' ? Form::whole : Form::events;
  }
  if (form_ == Form::whole) data_ += piece;
  if (form_ == Form::events) feed_events(piece);
  if (line_.size() + data_.size() > kSizeLimit) {
    *this = ReplyReader(*dialect_);
    form_ = Form::too_large;
    reading_.output_bytes = kSizeLimit;
  }
}

void ReplyReader::feed_events(std::string_view piece) {
  for (const char c : piece) {
    const bool ends_crlf = std::exchange(after_cr_, c == '\r') && c == '\n';
    if (c != '\r' && c != '\n') {
      line_ += c;
    } else if (!ends_crlf) {
      end_line();
    }
  }
}

void ReplyReader::end_line() {
  constexpr std::string_view kData = "data:";
  if (line_.empty()) read_data();
  if (line_.starts_with(kData)) data_.append(line_, kData.size()).push_back('\n');
  line_.clear();
}

void ReplyReader::read_data() {
  if (base::trim(data_) == "[DONE]") in_mid_stream_ = false;
  const auto value = parse_strictly(std::exchange(data_, {}));
  if (!value) return;
  in_mid_stream_ = form_ == Form::events;
  if (!value->is_array()) {
    read_event(*value);
    return;
  }
  // Gemini streams one array when it is not asked for events.
  for (const base::Json& event : *value) read_event(event);
}

void ReplyReader::read_event(const base::Json& event) {
  dialect_->read(event, reading_);
  tool_calls_.read(event);
}

std::vector<ToolCall> ReplyReader::take_tool_calls() {
  std::vector<ToolCall> calls = tool_calls_.take();
  for (ToolCall& call : calls) call.model = reading_.model;
  return calls;
}

base::Strings ReplyReader::take_echoes() {
  return std::exchange(reading_.echoes, {});
}

const Reading& ReplyReader::finish() {
  const std::size_t whole_bytes = form_ == Form::whole ? data_.size() : 0;
  end_line();
  read_data();
  tool_calls_.finish();
  if (reading_.fault == Fault::none) reading_.output_bytes = std::max(reading_.output_bytes, whole_bytes);
  return reading_;
}

bool ReplyReader::lacks_its_end() const {
  return in_mid_stream_ && !reading_.final && !reading_.stopped && reading_.fault == Fault::none;
}

}  // namespace bulkhead::credentials
