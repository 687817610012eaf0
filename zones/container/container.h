#pragma once

#include <optional>
#include <string>

#include "base/channel.h"
#include "zones/container/command_line.h"

namespace bulkhead::zones {

// One `run` of the engine's client. The container ends once init's channel is closed, even by this
// process's death, and the engine then removes it. The destructor waits for that.
class Container {
 public:
  // Does not wait for the container to start.
  explicit Container(const ContainerLaunch& launch);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  // The channel to init; nothing if `cancel_fd` became readable first. Throws as fail() does.
  std::optional<base::Channel> connect(int cancel_fd);
  // For a bridged container: starts bulkhead-bridge in front of init, and returns the channel to that.
  base::Channel bridge(const base::Channel& init);
  // Throws policy::Halt with what the engine and init have said. Init's channel must be closed.
  [[noreturn]] void fail() const;
  bool gone() const { return base::readable(client_.pidfd()); }

 private:
  void stop_listening();

  std::string engine_;
  std::string name_;
  base::Path socket_;
  base::Fd listener_;
  base::Fd messages_;
  bool bridged_;
  base::Child client_;
  base::Child bridge_;
};

}  // namespace bulkhead::zones
