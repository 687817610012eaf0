#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runner/loops/loopflow/commands.h"

// What the agent is told in each phase, and how its answers are read.
namespace bulkhead::runner::loopflow {

// The most of any one text that a prompt or a question quotes.
inline constexpr std::size_t kQuotedLimit = 16 << 10;

// The classes of action, as the policy and a person's answers have settled them.
struct Permissions {
  base::Strings granted;
  base::Strings withheld;

  bool grants(std::string_view name) const;
  bool withholds(std::string_view name) const;
};

// All that a loop has learnt so far. No turn remembers another, so each prompt says it again.
struct Briefing {
  const Loop& loop;
  std::string upstream;  // from the flow around it
  std::string memory;
  std::map<std::string, std::string> skills;  // their text, by name; empty where the repository has none
  Observation last;
  std::string plan;
  std::string summary;     // the latest act's
  std::string trajectory;  // of every act
  std::string actions;     // from the journal, of the turns that the next prompt is about
  std::string history;     // a line for each attempt
  std::string notes;       // the agent's own
  std::string reflection;
  std::string feedback;  // from a person, or on why work was undone
};

std::string plan_prompt(const Briefing& known);
std::string act_prompt(const Briefing& known, const Permissions& permissions);
std::string finishing_prompt(const Briefing& known, const Permissions& permissions, const std::string& pass);
std::string reflect_prompt(const Briefing& known, const std::string& focus);
std::string review_prompt(const Briefing& known, const policy::loopflow::SkillReview& review,
                          const std::string& diff);

// Only a line of its own counts, and the last one decides. Approving words are no verdict.
bool review_passes(std::string_view reply, const policy::loopflow::SkillReview& review);
bool says_blocked(std::string_view reply);

}  // namespace bulkhead::runner::loopflow
