#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.h"
#include "credentials/tool_call.h"

namespace bulkhead::credentials {

// Puts together the tool calls of one reply. It goes by the form of each event and not by the route, since a
// gateway may answer in another dialect than it was asked in.
class ToolCallReader {
 public:
  // Takes one event of a stream, or a whole reply. Accepts any JSON.
  void read(const base::Json& event);
  // The calls that are still open count as they are: a client may have acted on them.
  void finish();
  // Those that are complete, which it then forgets.
  std::vector<ToolCall> take() { return std::exchange(complete_, {}); }

 private:
  struct Open {
    ToolCall call;
    bool has_deltas = false;  // which replace the arguments that it began with
  };

  void read_messages(const base::Json& event);
  void read_responses(const base::Json& event);
  void read_chat(const base::Json& choice);
  void read_chat_delta(const base::Json& delta);
  void read_gemini(const base::Json& candidate);
  void complete_item(const base::Json& item);

  void open(std::uint64_t index, ToolCall call);
  void extend(std::uint64_t index, std::string_view arguments);
  void close(std::uint64_t index);
  void complete(ToolCall call);

  std::map<std::uint64_t, Open> open_;  // by their place in the reply
  std::set<std::string> items_seen_;    // hashes: a Responses stream repeats its items at its end
  std::vector<ToolCall> complete_;
};

}  // namespace bulkhead::credentials
