#include "runner/loops/sittings.h"

namespace bulkhead::runner {

std::string opening_message(const Engine& engine, const std::string& objection, const std::string& printed) {
  constexpr std::size_t kQuotedBytes = 4000;
  const policy::RunSettings& settings = engine.settings();
  if (settings.loop.prompt.empty() || engine.iteration() == 1) return settings.loop.prompt;
  const std::string wrong =
      objection.empty() ? "The check `" + settings.check.command + "` is still red." : objection;
  return settings.loop.prompt + "\n\nThe work so far is in place. " +
         base::printable(wrong + "\n\n" + ends_of(printed, kQuotedBytes));
}

policy::Halt left_red() {
  return {policy::HaltReason::human_required,
          "the check is red; `resume` opens the agent again on this work"};
}

Conclusion drive_unchecked(Engine& engine) {
  engine.begin_iteration();
  engine.agent(engine.work(), {.call = {.prompt = opening_message(engine, "", "")}});
  return {policy::HaltReason::ended_unchecked,
          "the work is recorded, but there was no check, so nothing shows that it is right"};
}

}  // namespace bulkhead::runner
