#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"

namespace bulkhead::base {

// A trusted program: git, a container engine, one of bulkhead's helpers, an operator's command. It gets
// exactly these variables and descriptors, and default signal handling.
struct Command {
  Strings argv;  // a first word without a slash is looked up on this process's PATH
  Environment env;
  Path cwd;
  // Loans; -1 is /dev/null.
  int in = -1;
  int out = -1;
  int err = -1;
  std::vector<int> extra;  // become descriptors 3, 4, ...
  // Out of reach of the terminal's signals, and of the terminal.
  bool own_session = true;
};

// A running program, which is killed when its owner goes.
class Child {
 public:
  Child() = default;
  // Throws std::system_error when the program can't be started.
  explicit Child(const Command& command);
  Child(Child&& other) noexcept = default;
  Child& operator=(Child&& other) noexcept;
  ~Child();

  pid_t pid() const { return pid_; }
  // Readable once the program has ended.
  int pidfd() const { return pidfd_.get(); }
  void signal(int number) const;
  // The exit status, or 128 plus the signal.
  int wait();
  // Lets the program outlive this object.
  void detach() { pidfd_.reset(); }

 private:
  void end() noexcept;

  pid_t pid_ = -1;
  Fd pidfd_;
  int status_ = -1;
};

struct Completed {
  int status = 0;
  bool timed_out = false;
  std::string out;
  std::string err;
};

struct RunOptions {
  std::string_view input;
  std::optional<std::chrono::milliseconds> timeout;
  std::size_t output_limit = 1 << 30;  // beyond it, std::length_error
};

// Runs to the end, capturing each stream that `command` leaves at -1. May throw Interrupted.
Completed run(Command command, const RunOptions& options = {});

}  // namespace bulkhead::base
