#include "runner/loops/loopflow/trajectory.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "runner/record/actions.h"

namespace bulkhead::runner::loopflow {
namespace {

constexpr std::size_t kActionsShown = 96 << 10;
constexpr std::size_t kShortestAction = 160;
constexpr std::size_t kLongestShownAction = 4000;

// By the turn's number. Those of other turns are dropped as they are read, since a night has many.
std::map<std::size_t, Actions> actions_by_turn(const RunDir& run, const std::set<std::size_t>& wanted) {
  std::map<std::size_t, Actions> found;
  std::vector<std::uint64_t> effects;  // of the turns so far
  read_journal(run.journal(), [&](const Event& event) {
    if (const auto* lost = event.as<records::EffectsLost>()) {
      std::erase_if(effects, [&](std::uint64_t effect) { return effect > lost->kept; });
      found.erase(found.lower_bound(effects.size()), found.end());
    }
    if (wanted.contains(effects.size())) found[effects.size()].take(event);
    if (const auto* step = event.as<records::Step>();
        step != nullptr && step->role == "agent" && event.effect != 0)
      effects.push_back(event.effect);
  });
  return found;
}

std::string listed(const Actions& actions, std::size_t longest) {
  std::string lines;
  for (const runner::Action& action : actions.all) {
    lines += action.line(longest) + (action.status ? fmt::format(" [exit {}]\n", *action.status) : "\n");
  }
  for (const auto& gap : actions.omitted)
    lines += fmt::format("[{} more were too many to record]\n", gap.commands + gap.tool_calls);
  return lines.empty() ? "[none was recorded]\n" : lines;
}

}  // namespace

std::string recorded_actions(const RunDir& run, std::span<const TakenTurn> turns) {
  std::set<std::size_t> wanted;
  for (const TakenTurn& turn : turns) {
    // No judge is to be swayed by what another looked at.
    if (turn.phase != "judge") wanted.insert(turn.number);
  }
  auto found = actions_by_turn(run, wanted);
  std::size_t count = 1;
  for (auto& [number, actions] : found) {
    std::erase_if(actions.all, [](const runner::Action& action) { return action.is_housekeeping(); });
    count += actions.all.size();
  }
  // Each line gets shorter before any is left out.
  const std::size_t longest = std::clamp(kActionsShown / count, kShortestAction, kLongestShownAction);
  std::string text;
  for (const TakenTurn& turn : turns) {
    if (wanted.contains(turn.number))
      text +=
          fmt::format("Attempt {}, {}:\n{}\n", turn.attempt, turn.phase, listed(found[turn.number], longest));
  }
  return ends_of(text, 2 * kActionsShown);
}

}  // namespace bulkhead::runner::loopflow
