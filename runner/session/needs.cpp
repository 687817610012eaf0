#include "runner/session/needs.h"

#include <algorithm>

#include <fmt/format.h>

namespace bulkhead::runner {

bool Needs::attempt(const std::function<void()>& check) {
  std::string message;
  try {
    check();
    return true;
  } catch (const policy::UsageError& error) {
    message = error.what();
  } catch (const policy::Halt& halt) {
    message = halt.what();
    if (messages_.empty()) reason_ = halt.reason();
  }
  if (std::ranges::count(messages_, message) == 0) messages_.push_back(std::move(message));
  return false;
}

void Needs::raise() const {
  if (messages_.empty()) return;
  const std::string text = messages_.size() == 1
                               ? messages_.front()
                               : fmt::format("{} things stand in the way of this run:\n- {}",
                                             messages_.size(), base::join(messages_, "\n- "));
  if (reason_) throw policy::Halt(*reason_, text);
  throw policy::UsageError(text);
}

}  // namespace bulkhead::runner
