#include "proxy/control/tool_calls.h"

#include <stdexcept>

#include "base/json.h"

namespace bulkhead::proxy {
namespace {

// JSON spells a control character in six bytes.
constexpr std::size_t kLongestReport = 7 * credentials::ToolCall::kMostArgumentBytes;
constexpr std::string_view kRecorded = "r";

}  // namespace

void report_tool_call(const base::Channel& channel, const credentials::ToolCall& call) {
  channel.send(base::to_text(base::Json::array({call.name, call.id, call.arguments, call.model})));
  if (!channel.receive(kRecorded.size())) throw std::runtime_error("a tool call could not be recorded");
}

void receive_tool_calls(const base::Channel& channel, const credentials::ToolCallTaker& take) {
  while (const auto message = channel.receive(kLongestReport)) {
    const base::Json parts = base::parse_json(message->bytes).value();
    take({parts.at(0), parts.at(1), parts.at(2), parts.at(3)});
    channel.send(kRecorded);
  }
}

}  // namespace bulkhead::proxy
