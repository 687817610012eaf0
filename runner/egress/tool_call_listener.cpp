#include "runner/egress/tool_call_listener.h"

#include <sys/socket.h>

#include "proxy/control/tool_calls.h"

namespace bulkhead::runner {

ToolCallListener::ToolCallListener(base::Channel channel)
    : channel_(std::move(channel)), thread_([this] { listen(); }) {}

ToolCallListener::~ToolCallListener() {
  ::shutdown(channel_.fd(), SHUT_RDWR);
  thread_.join();
}

void ToolCallListener::pass_to(credentials::ToolCallTaker take) {
  const std::scoped_lock lock(mutex_);
  take_ = std::move(take);
}

void ToolCallListener::listen() {
  try {
    proxy::receive_tool_calls(channel_, [this](const credentials::ToolCall& call) {
      const std::scoped_lock lock(mutex_);
      if (take_) take_(call);
    });
  } catch (const std::exception&) {
    // The proxy then gets no answer, and passes no reply with a tool call on.
    ::shutdown(channel_.fd(), SHUT_RDWR);
  }
}

}  // namespace bulkhead::runner
