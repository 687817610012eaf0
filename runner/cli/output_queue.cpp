#include "runner/cli/output_queue.h"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/cli/terminal.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostBacklogBytes = 256 << 10;
constexpr int kWaitSliceMs = 50;
constexpr int kHurriedSlices = 10;

class OutputQueue {
 public:
  void add(std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (lossy_ && backlog_.size() >= kMostBacklogBytes) {
      dropped_lines_ += std::ranges::count(text, '\n');
      return;
    }
    backlog_ += text;
    changed_.notify_all();
  }

  void set_lossy(bool lossy) {
    const std::lock_guard lock(mutex_);
    lossy_ = lossy;
    note_dropped_lines();
  }

  void set_held(bool held) {
    const std::lock_guard lock(mutex_);
    held_ = held;
    changed_.notify_all();
  }

  // Whether all was written within the time.
  bool written_within(int milliseconds) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::milliseconds(milliseconds),
                             [this] { return backlog_.empty() && !writing_; });
  }

  [[noreturn]] void write_for_ever() {
    // Signals are the main thread's business. Among them is SIGTTOU, which would stop the whole process.
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (;;) {
      try {
        write_to_caller(STDERR_FILENO, next_batch());
      } catch (const std::system_error&) {
        continue;  // a closed terminal must not end a run that is otherwise well
      }
    }
  }

 private:
  std::string next_batch() {
    std::unique_lock lock(mutex_);
    writing_ = false;
    changed_.notify_all();
    changed_.wait(lock, [this] { return !backlog_.empty() && !held_; });
    writing_ = true;
    note_dropped_lines();
    return std::exchange(backlog_, {});
  }

  void note_dropped_lines() {
    if (dropped_lines_ == 0) return;
    backlog_ += fmt::format(
        "bulkhead: {} lines of progress were dropped, since nothing read them; `bulkhead report` has every "
        "step\n",
        std::exchange(dropped_lines_, 0));
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string backlog_;
  std::ptrdiff_t dropped_lines_ = 0;
  bool lossy_ = false;
  bool held_ = false;
  bool writing_ = false;
};

// Never destroyed, since its thread may still be stuck in a write when the process exits.
OutputQueue* queue = nullptr;
bool hurried = false;

// Replacing the stream catches every layer's messages. The descriptor can't be made non-blocking instead:
// that flag is shared with the caller's shell, and with whatever else writes there.
void start_queue() {
  const auto write = [](void*, const char* bytes, std::size_t size) {
    queue->add({bytes, size});
    return static_cast<ssize_t>(size);
  };
  FILE* stream = ::fopencookie(nullptr, "w", {.write = write});
  if (stream == nullptr) base::throw_errno("queue the output");
  std::setvbuf(stream, nullptr, _IONBF, 0);
  queue = new OutputQueue;
  std::thread([] { queue->write_for_ever(); }).detach();
  stderr = stream;
}

// `ready` waits for one slice of time. Returns false on giving up.
bool wait_for_reader(const std::function<bool()>& ready) {
  for (int slices_left = kHurriedSlices; slices_left > 0;) {
    if (ready()) return true;
    if (hurried || base::readable(base::interrupt_fd())) --slices_left;
  }
  return false;
}

}  // namespace

LossyOutput::LossyOutput() {
  if (queue == nullptr) start_queue();
  queue->set_lossy(true);
}

LossyOutput::~LossyOutput() {
  queue->set_lossy(false);
}

HeldOutput::HeldOutput() {
  flush_queued_output();
  queue->set_held(true);
}

HeldOutput::~HeldOutput() {
  queue->set_held(false);
}

bool output_is_behind() {
  return queue != nullptr && !queue->written_within(0);
}

void stop_waiting_for_readers() {
  hurried = true;
}

void flush_queued_output() {
  if (queue != nullptr) wait_for_reader([] { return queue->written_within(kWaitSliceMs); });
}

bool write_result(std::string_view bytes) {
  if (queue == nullptr) return write_to_caller(STDOUT_FILENO, bytes);
  flush_queued_output();
  const auto has_room = [] {
    pollfd room{STDOUT_FILENO, POLLOUT};
    return ::poll(&room, 1, kWaitSliceMs) > 0;
  };
  // A pipe that has room takes PIPE_BUF bytes without blocking.
  for (std::size_t at = 0; at < bytes.size(); at += PIPE_BUF) {
    if (!wait_for_reader(has_room) || !write_to_caller(STDOUT_FILENO, bytes.substr(at, PIPE_BUF)))
      return false;
  }
  return true;
}

}  // namespace bulkhead::runner
