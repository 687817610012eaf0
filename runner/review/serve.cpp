#include "runner/review/serve.h"

#include <chrono>
#include <stdexcept>

#include "base/helper_program.h"

namespace bulkhead::runner::review {

PageServer::PageServer() {
  auto [ours, theirs] = base::Channel::pair();
  channel_ = std::move(ours);
  helper_ = base::Child(
      {.argv = {base::helper_program("bulkhead-serve")}, .in = theirs.fd(), .err = STDERR_FILENO});
  theirs.close();
  const auto address = channel_.receive(256);
  if (!address)
    throw std::runtime_error("--serve can't listen on 127.0.0.1; write the page with --html instead");
  url_ = address->bytes;
}

void PageServer::serve(const std::function<std::string()>& render, int end) const {
  using Clock = std::chrono::steady_clock;
  // An open page asks every two seconds. If one does, it is given the time to see how things ended.
  constexpr std::chrono::milliseconds kLastCall{4000};
  Clock::time_point watched_until;
  const auto answer = [&] {
    if (!channel_.receive(16))
      throw std::runtime_error("the page's server ended; run `report --serve` again");
    channel_.send(render());
  };
  base::AnyReadable either;
  either.add(channel_.fd());
  either.add(end);
  while (base::readable(either.get(), -1) && (end < 0 || !base::readable(end))) {
    answer();
    watched_until = Clock::now() + kLastCall;
  }
  while (Clock::now() < watched_until) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(watched_until - Clock::now());
    if (base::readable(channel_.fd(), std::max(static_cast<int>(left.count()), 0))) answer();
  }
}

}  // namespace bulkhead::runner::review
