#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "policy/formats/loopflow/supervision.h"

// What a LoopFlow run does: every file that it needs, with defaults and references resolved.
namespace bulkhead::policy::loopflow {

inline constexpr int kProgramVersion = 2;
inline constexpr int kAttemptsPerLoop = 25;

// A command or test predicate.
struct Command {
  std::string written;  // for people
  std::string script;   // for `sh`; it exits 0 when the predicate holds
  int runs = 1;
};

struct SkillReview {
  std::string skill;
  std::string bar;
  std::optional<int> min_score;
  bool of_trajectory = false;
  int judges = 1;
};

struct Hook {
  std::string at;  // as in the IR: "before-cycle", "on-stop", ...
  Command command;
};

// Planning, acting and observing are not among these, as each attempt goes through the whole cycle.
struct Action {
  enum class Kind { stop, reflect, ask_human };
  Kind kind = Kind::stop;
  std::string text;  // the warning, or the focus
};

struct Rule {
  // "pass", "fail", "blocked", "attempts", or "met" for a pass that requires the goal to be met.
  std::string on;
  int threshold = 0;
  std::vector<Action> actions;

  bool stops() const;
};

struct Loop {
  std::string name;
  std::string goal;
  std::string gate;  // empty: none
  base::Strings cycle;
  std::vector<Command> commands;
  std::vector<SkillReview> reviews;
  base::Strings confirmations;  // what a person must confirm
  bool human_plan = false;
  bool human_review = false;
  std::vector<Hook> hooks;
  std::vector<Rule> rules;
  base::Strings allowed;  // classes of action
  base::Strings asked;
  base::Strings look_at;
  bool looks_at_last_failure = false;
  base::Strings knowledge;
  base::Strings examples;
  base::Strings also;
  base::Strings skills;
  base::Strings tools;
  std::string memory_file;
  std::string plan_file;
  std::map<std::string, std::string> models;  // by phase
  bool commits_each_cycle = false;
  bool traced = false;
  bool metered = false;

  bool has_predicate() const { return !commands.empty() || !reviews.empty() || !confirmations.empty(); }
  bool can_succeed() const { return has_predicate() || human_plan || human_review; }
};

struct Pipeline {
  std::string name;
  // Stages that are together in a group are parallel.
  std::vector<std::vector<Loop>> groups;
};

struct FlowStep {
  std::string name;
  std::string gate;
  std::string from_step;
  std::string source;    // of `for each`; empty: run once
  std::size_t file = 0;  // among the program's
};

struct Flow {
  std::string name;
  std::vector<FlowStep> steps;
};

using Definition = std::variant<Loop, Pipeline, Flow>;

struct File {
  std::string folder;  // from that of the first file
  std::string target;
  std::vector<Definition> definitions;
};

struct GitPolicy {
  std::string branch;
  bool commits_each_story = false;
  bool push = false;
  bool pull_request = false;
};

struct Program {
  std::vector<File> files;  // the run is the first
  // Plans, lists and memories as they were at the start, by path from the first file's folder. They serve
  // a loop file that is outside the run's repository.
  std::map<std::string, std::string> texts;
  int loops = 1;  // how many the run was expected to go through
  GitPolicy git;
  Supervision supervision;
  std::string runs_as;
  base::Strings unreachable;  // the words after each `cannot reach`
  base::Json declared;        // the sandbox, the cost cap and the identity, for the receipt

  const std::string& name() const;
  void each_loop(const std::function<void(const Loop&)>& visit) const;
};

// `ir` is a loop's; `config` is that of its file, and `git` the run's git policy.
Loop loop_from_ir(const base::Json& ir, const base::Json& config, const base::Json& git);
// From what the reader froze. Throws Halt if a later release did.
Program program_from_json(const base::Json& frozen);

// main, master, and the names that git might take for an option or for another ref, such as origin/main.
bool is_protected_branch(std::string_view branch);

}  // namespace bulkhead::policy::loopflow
