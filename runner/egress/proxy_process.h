#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "base/channel.h"
#include "base/subprocess.h"
#include "proxy/control/messages.h"

namespace bulkhead::runner {

// The running bulkhead-proxy, and the conversation with it. Any thread may call. Where a method needs an
// answer and the proxy has stopped, it throws policy::Halt with the proxy's last words.
class ProxyProcess {
 public:
  // Does not wait for the process to be ready. `roots` is PEM. `login_channel` is a loan, or -1.
  ProxyProcess(const proxy::Config& config, const std::string& roots, int login_channel);

  const proxy::Ready& ready();
  // A proxy that has stopped shows in end_step() and stopped_fd().
  // `order` is begin or join.
  void serve_zone(proxy::Order order, const proxy::StepStart& start, std::span<const int> sockets);
  // One more listening socket for the zone that `order` began.
  void add_port(proxy::Order order, int socket);
  // Returns once the proxy goes by `config`. `roots` replace the earlier ones, unless they are empty.
  void amend(const proxy::Config& config, const std::string& roots);
  proxy::Report end_step();
  // Returns the channel on which the proxy reports tool calls from now on.
  base::Channel watch_tool_calls();
  // Fresh if the proxy answers promptly, and otherwise the one before. Never throws for a stopped proxy.
  proxy::Report latest_report();

  int stopped_fd() const { return child_.pidfd(); }
  // Waits for the process to end, and returns whether it did so in good order.
  bool stop();

 private:
  void await_ready();
  void send(proxy::Order order, const std::string& content = "", std::span<const int> fds = {});
  std::string receive();
  void receive_reports();

  std::mutex mutex_;
  base::Channel channel_;
  base::Fd last_words_;
  base::Child child_;
  std::optional<proxy::Ready> ready_;
  proxy::Report report_;
  int reports_due_ = 1;
  std::string stop_reason_;
};

}  // namespace bulkhead::runner
