#pragma once

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "base/fd.h"
#include "base/text.h"
#include "policy/units.h"

namespace bulkhead::zones {

// The exit status, or 128 plus the signal.
int shell_status(int wait_status);

// What one program gets in place of the zone's own.
struct Surroundings {
  std::optional<base::Strings> env;
  std::string cwd;
  std::optional<mode_t> umask;
  int pid_file = -1;  // gets the process's id, at its start, before the program runs
};

// The work of PID 1: starts a zone's programs, reaps every orphan, and ends them all.
class Processes {
 public:
  using Streams = std::array<int, 3>;

  // Programs get exactly these variables. Waiting stops once `stop_fd` is readable, or `timeout` is up.
  Processes(base::Strings environment, int stop_fd, policy::Duration timeout);

  // In a session of its own, whose terminal is the first stream if that is one. A program that can't be
  // run says so on the third stream and ends with 126 or 127, as in a shell.
  pid_t start(base::Strings argv, const Streams& streams, Surroundings surroundings = {});
  // Waits until a process ends or one of `also` is ready, for at most this long. False when the zone has to
  // stop.
  bool wait(policy::Duration longest, std::span<pollfd> also = {});
  bool out_of_time() const { return std::chrono::steady_clock::now() >= deadline_; }
  // The exit status, or 128 plus the signal, once a started program has ended.
  std::optional<int> status(pid_t pid) const;
  // For a program that has ended: its status as waitpid gave it, for the last time.
  int forget(pid_t pid) { return *started_.extract(pid).mapped(); }
  // Returns how many there were, once all are dead.
  std::uint64_t kill_all();

 private:
  std::uint64_t reap(int flags);

  base::Strings environment_;
  int stop_fd_;
  std::chrono::steady_clock::time_point deadline_;
  base::Fd child_ended_;
  std::map<pid_t, std::optional<int>> started_;
};

}  // namespace bulkhead::zones
