#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/egress.h"
#include "runner/egress/gateway.h"

namespace bulkhead::runner {

// Decides which refused hosts are put to the person at the terminal, and what their answer means. The agent
// chooses the hosts and the moment, so one question stands until it is answered, and few are ever asked.
class HostOffers {
 public:
  using Clock = std::chrono::steady_clock;

  // What a yes grants.
  struct Offer {
    std::string flag;
    std::string endpoint;  // HOST:PORT, which no preset's name can be mistaken for
  };

  // May open a question. Returns what to say of hosts that a yes would not be enough for.
  base::Strings consider(const std::vector<RefusedHost>& refused, const policy::EgressSettings& granted,
                         const std::string& run_id, Clock::time_point now);
  // Empty unless one is open.
  std::string question() const;
  // Takes a line that was typed, and gives the offer if that is a yes. A line that comes before the question
  // could have been read is no answer.
  std::optional<Offer> answer(std::string_view line, Clock::time_point now);
  // For when the terminal is needed for something else. It is asked again later.
  void withdraw();

 private:
  std::optional<Offer> open_;
  Clock::time_point opened_;
  std::set<std::string> raised_;
  int fruitless_ = 0;  // questions that got a no, and hints
};

}  // namespace bulkhead::runner
