#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace bulkhead::proxy {

template <typename Value>
struct TaskResult {
  void return_value(Value result) { value.emplace(std::move(result)); }
  Value take() { return std::move(*value); }

  std::optional<Value> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

// A coroutine that starts at once and runs until it has to wait, so a task that is kept and awaited later
// runs beside its owner. Destroying a task cancels it and all that it awaits, and runs their destructors.
template <typename Value = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type : TaskResult<Value> {
    struct ResumeAwaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(Handle task) noexcept { return task.promise().awaiter; }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() { return {}; }
    ResumeAwaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> awaiter = std::noop_coroutine();
    std::exception_ptr error;
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return handle_.done(); }
  // Once it is done: its result, or its exception.
  Value get() {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
    return handle_.promise().take();
  }

  auto operator co_await() {
    struct Awaiter {
      bool await_ready() const { return task->done(); }
      void await_suspend(std::coroutine_handle<> awaiter) { task->handle_.promise().awaiter = awaiter; }
      Value await_resume() { return task->get(); }

      Task* task;
    };
    return Awaiter{this};
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace bulkhead::proxy
