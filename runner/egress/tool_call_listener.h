#pragma once

#include <mutex>
#include <thread>

#include "base/channel.h"
#include "credentials/tool_call.h"

namespace bulkhead::runner {

// Takes the proxy's reports of tool calls on a thread of its own, since the controller's waits for the zone.
class ToolCallListener {
 public:
  explicit ToolCallListener(base::Channel channel);
  ~ToolCallListener();

  // Once this returns, the earlier taker is no longer in use.
  void pass_to(credentials::ToolCallTaker take);

 private:
  void listen();

  base::Channel channel_;
  std::mutex mutex_;
  credentials::ToolCallTaker take_;
  std::thread thread_;
};

}  // namespace bulkhead::runner
