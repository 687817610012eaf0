#pragma once

#include <chrono>
#include <coroutine>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "policy/net/address.h"
#include "proxy/io/task.h"

// The process's one event loop, on one thread. Asio says when a descriptor is ready; the callers make the
// system calls, so an idle connection holds no buffer and Asio's headers stay in one file.
namespace bulkhead::proxy {

using Timeout = std::optional<std::chrono::milliseconds>;

// Runs the loop until the task is done, and passes on its exception.
void run_until_done(Task<>& task);

// Ends the process at once, telling the controller why. Its connections die with it.
[[noreturn]] void stop_proxy(std::string_view reason) noexcept;

// Awaiting it gives false after a timeout, and otherwise true.
class [[nodiscard]] Event {
 public:
  struct State;

  explicit Event(Timeout timeout = {});
  Event(Event&&) noexcept = default;
  ~Event();

  const std::shared_ptr<State>& state() const { return state_; }

  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> task);
  bool await_resume() const;

 private:
  std::shared_ptr<State> state_;
};

// Lets the other tasks run.
Event take_turns();

// Wakes the tasks that wait for something to change.
class Signal {
 public:
  Event wait();
  void notify();

 private:
  std::vector<std::shared_ptr<Event::State>> waiting_;
};

// A descriptor that can be waited for. The first wait makes it non-blocking.
class Socket {
 public:
  explicit Socket(base::Fd fd);
  Socket(Socket&&) noexcept;
  ~Socket();

  int fd() const { return fd_.get(); }
  Event readable(Timeout timeout = {}) { return ready(false, timeout); }
  Event writable(Timeout timeout = {}) { return ready(true, timeout); }

 private:
  struct Watch;

  Event ready(bool for_writing, Timeout timeout);

  base::Fd fd_;
  std::unique_ptr<Watch> watch_;
};

// Asks the system's resolver, off this thread. Empty when the name has no address.
Task<std::vector<policy::Address>> look_up(std::string name);

// Tasks that nobody awaits, cancelled with their group. An exception from one stops the proxy.
class TaskGroup {
 public:
  void add(Task<> task);
  std::size_t running() const { return tasks_.size() - finished_.size(); }
  Event one_finished() { return signal_.wait(); }

 private:
  using Place = std::list<Task<>>::iterator;

  Task<> watch(Task<> task, Place place);

  Signal signal_;
  std::vector<Place> finished_;
  std::list<Task<>> tasks_;
};

}  // namespace bulkhead::proxy
