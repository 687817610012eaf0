#include "runner/session/recovery.h"

#include <vector>

#include "clone/repository.h"
#include "policy/halt.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

// Whether all that this record and those before it name was on the disk when it was written.
bool follows_sync(const Event& event) {
  return event.synced || event.as<records::RunStarted>() != nullptr ||
         event.as<records::Halted>() != nullptr || event.as<records::EffectsLost>() != nullptr;
}

bool outputs_survived(const Outputs& outputs, const records::Step* step) {
  if (step == nullptr) return true;
  try {
    for (const auto* text : {&step->stdin_, &step->stdout_, &step->stderr_, &step->tests})
      outputs.load(*text);
    return true;
  } catch (const policy::Halt&) {
    return false;
  }
}

}  // namespace

void withdraw_lost_effects(const RunDir& run, const EventVisitor& observer) {
  // `gc` may have taken the commits and outputs on purpose.
  if (!exists(run.repository())) return;
  RunState whole;
  std::uint64_t effects = 0;
  const auto settle = [&](const Event& event) {
    whole.take(event);
    if (event.effect != 0) effects = event.effect;
    if (const auto* lost = event.as<records::EffectsLost>()) effects = lost->kept;
  };
  std::vector<Event> doubtful;
  read_journal(run.journal(), [&](const Event& event) {
    doubtful.push_back(event);
    if (!follows_sync(event)) return;
    std::ranges::for_each(doubtful, settle);
    doubtful.clear();
  });

  const auto repository = clone::Repository::open(run.repository());
  const Outputs outputs(run);
  for (const Event& event : doubtful) {
    const std::string commit = result_after(event);
    if (outputs_survived(outputs, event.as<records::Step>()) &&
        (commit.empty() || repository->holds(commit, whole.commit))) {
      settle(event);
      continue;
    }
    Journal journal(run, observer);
    journal.log(records::EffectsLost{effects, whole.iteration, whole.commit});
    journal.sync();
    return;
  }
}

}  // namespace bulkhead::runner
