#pragma once

#include <string>
#include <string_view>

#include "credentials/dialects/dialect.h"
#include "credentials/dialects/tool_call_reader.h"

namespace bulkhead::credentials {

// Finds the usage and the tool calls in a reply's body, whether that is JSON or server-sent events, however
// it is cut up.
class ReplyReader {
 public:
  // Of one event or one whole reply. A larger one ends the reading with no usage.
  static constexpr std::size_t kSizeLimit = 32 << 20;

  explicit ReplyReader(const Dialect& dialect) : dialect_(&dialect) {}

  void feed(std::string_view piece);
  // Reads what is still buffered.
  const Reading& finish();
  // Those of the reading so far, which it then forgets.
  base::Strings take_echoes();
  // Likewise.
  std::vector<ToolCall> take_tool_calls();
  // After finish(): whether this was a stream of events, none of which ended it.
  bool lacks_its_end() const;

 private:
  enum class Form { undecided, whole, events, too_large };

  void feed_events(std::string_view piece);
  void end_line();
  void read_data();
  void read_event(const base::Json& event);

  const Dialect* dialect_;
  Form form_ = Form::undecided;
  std::string line_;
  std::string data_;
  bool after_cr_ = false;
  bool in_mid_stream_ = false;
  Reading reading_;
  ToolCallReader tool_calls_;
};

}  // namespace bulkhead::credentials
