// The engine's gates. An answer names the effect that it settles, so it can serve no other gate.

#include "runner/engine/engine.h"

namespace bulkhead::runner {

GateAnswer Engine::gate(const Gate& gate) {
  const base::Json passed = effect("gate", [&] {
    Journal& journal = parts_.journal;
    std::optional<GateAnswer> answer;
    if (const base::Json* given = journal.answer_to_next_effect()) {
      answer = {(*given)["approved"], (*given)["reviewer"], (*given)["note"]};
    } else {
      journal.record("gate_opened", {{"gate", journal.next_effect()},
                                     {"question", gate.question},
                                     {"waiting", policy::name(gate.waiting)},
                                     {"commit", work().commit()}});
      if (parts_.ask && gate.waiting == policy::HaltReason::human_required) {
        const auto asked = Clock::now();
        answer = parts_.ask(gate.question);
        // Waiting for a person is not running time.
        started_ += Clock::now() - asked;
      }
    }
    if (!answer) throw policy::Halt(gate.waiting, gate.question);
    return base::Json{{"question", gate.question},
                      {"approved", answer->approved},
                      {"reviewer", answer->reviewer},
                      {"note", answer->note}};
  });
  return {passed["approved"], passed["reviewer"], passed["note"]};
}

}  // namespace bulkhead::runner
