// The engine's gates. An answer names the effect that it settles, so it can serve no other gate.

#include "runner/engine/engine.h"

namespace bulkhead::runner {

GateAnswer Engine::gate(const Gate& gate) {
  if (gate.unknown_to_earlier_releases && effects_.replaying() &&
      effects_.upcoming() != records::GatePassed::kType)
    return {.approved = true};
  const records::GatePassed passed = effect([&] {
    std::optional<GateAnswer> answer;
    if (const records::GateAnswered* given = effects_.answer()) {
      answer = {given->approved, given->reviewer, given->note};
    } else {
      log(records::GateOpened{effects_.next_number(), gate.question, gate.waiting, work().commit()});
      if (parts_.ask && gate.waiting == policy::HaltReason::human_required) {
        const auto asked = Clock::now();
        answer = parts_.ask(gate.question);
        // Waiting for a person is not running time.
        started_ += Clock::now() - asked;
      }
    }
    if (!answer) throw policy::Halt(gate.waiting, gate.question);
    return records::GatePassed{gate.question, answer->approved, answer->reviewer, answer->note};
  });
  return {passed.approved, passed.reviewer, passed.note};
}

}  // namespace bulkhead::runner
