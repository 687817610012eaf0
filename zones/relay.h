#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "zones/runtime.h"

namespace bulkhead::zones {

// Carries a step's input into its zone and its output out, as part of the caller's poll loop. The zone
// holds only pipes or a private pty, and so never a descriptor of the host's.
class Relay {
 public:
  explicit Relay(const Step& step) : step_(step), pending_(step.input), source_(step.input_fd) {}

  // Returns the zone's ends: input, output and errors. They are `owner`'s, so /dev/stdout can be opened.
  std::vector<base::Fd> open_pipes(std::optional<base::Owner> owner);
  void adopt_terminal(base::Fd master);

  // The caller may add its own descriptors to the end of the list before it polls.
  std::vector<pollfd> watched() const;
  void service(const std::vector<pollfd>& polled);
  // Passes on what the zone left, once it is dead.
  void drain();

 private:
  bool pass_output(base::Fd& from, Stream stream) const;
  void take_input();
  void feed_input();
  void copy_terminal_size() const;

  const Step& step_;
  std::string pending_;
  int source_;
  base::Fd in_;
  base::Fd out_;
  base::Fd err_;
};

}  // namespace bulkhead::zones
