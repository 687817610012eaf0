#pragma once

#include <functional>
#include <optional>

#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::runner {

// Gathers all that stands in the way of a run, so that the operator hears of it at once.
class Needs {
 public:
  // Keeps the policy::UsageError or policy::Halt that `check` throws. False if it threw one.
  bool attempt(const std::function<void()>& check);

  const base::Strings& messages() const { return messages_; }
  // Throws them all, as an error of the first one's kind. Does nothing if there is none.
  void raise() const;

 private:
  base::Strings messages_;
  std::optional<policy::HaltReason> reason_;  // nothing for wrong usage
};

}  // namespace bulkhead::runner
