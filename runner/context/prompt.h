#pragma once

#include <string>

#include "runner/agents/status_line.h"
#include "runner/context/page.h"
#include "runner/engine/engine.h"
#include "runner/scan/identities.h"

namespace bulkhead::runner {

struct LastCheck {
  bool green = false;
  const Outcome& outcome;
  const Identities* failing = nullptr;  // null when no failure is named
};

// What a prompt tells of, besides the settings.
struct Situation {
  std::string goal;  // empty: the run's own
  std::string check_command;
  std::optional<LastCheck> last;  // empty when nothing is known of the check
  std::string setback;            // why the previous attempt was undone, if it was
  std::string objection;          // why its green did not count, if it did not
  std::string trouble;            // what went wrong in the last turn, apart from the check
  std::string reply;              // the agent's last
  std::string history;            // a line for each earlier attempt
  base::Strings changed;          // by the previous attempt
  std::size_t tiers = 1;          // how many of the settings' tiers to search
};

// What an agent must know beforehand of how any green is judged, and how to say that it is not done.
std::string rules_of_the_verdict(const policy::RunSettings& settings);

// A turn that failed has more to do, unless it has `turned_green` a check that was red at the baseline.
AgentStatus status_of_turn(const Outcome& turn, bool turned_green);

// For the next prompt: how a turn was cut short, and what of its work could not be kept. Empty if neither.
std::string trouble_in(const Outcome& turn);

// Tells the agent the goal, the rules, the last failure and the files most likely to matter.
class PromptWriter {
 public:
  explicit PromptWriter(Engine& engine) : engine_(engine), graph_(engine.repository()) {}

  // For the commit of the engine's work. It may run the builder there.
  Page write(const Situation& situation);

 private:
  std::string briefing(const Situation& situation) const;
  bool add_built(Page& page, const Situation& situation);
  void add_loop_state(Page& page, const Situation& situation) const;

  Engine& engine_;
  SourceGraph graph_;
};

}  // namespace bulkhead::runner
