#pragma once

#include <optional>
#include <string>

#include "policy/formats/loopflow/program.h"
#include "runner/checks/assessment.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner::loopflow {

using policy::loopflow::Loop;
using policy::loopflow::Program;

// A tree, and the last commit in it that the git policy asked for. Those since are one for each step.
struct Branch {
  Workspace& tree;
  std::string committed;
};

// Where a file's commands run, and where its paths start.
struct Place {
  std::string dir;         // from /work
  std::string frozen_dir;  // the same folder among the program's texts
};

// How a loop, a stage, a step or a file ended.
struct Ending {
  policy::HaltReason reason = policy::HaltReason::success_condition_met;
  std::string message;
  std::string output;  // of its last check

  bool satisfied() const { return reason == policy::HaltReason::success_condition_met; }
};

// What all the loops of a run share.
class Run {
 public:
  Run(Engine& engine, const Program& program);

  Engine& engine() const { return engine_; }
  const Program& program() const { return program_; }
  Assessor& assessor() { return assessor_; }

  // Halts if the file's target is no folder of that tree.
  Place place_of(const policy::loopflow::File& file, const Workspace& tree) const;
  // A plan, a list or a memory, as earlier steps have left it.
  std::optional<std::string> read(const Place& place, const std::string& name, const Workspace& tree) const;
  // As it was before any agent could change it.
  std::optional<std::string> read_baseline(const std::string& path) const;

  // Starts the next iteration, unless this loop has had its share. Halts when the whole run has.
  bool begin_attempt(int attempt);
  // For a parallel stage, which has only a share of its run's iterations.
  void limit_iterations(int share) { share_ = share; }
  // While it waits, `diff` shows the work in `tree`.
  GateAnswer ask(const Workspace& tree, const std::string& question);
  GateAnswer ask_about(const std::string& commit, const Gate& gate);
  // Nothing if there is no gate, or it was approved.
  std::optional<Ending> pass_gate(const Workspace& tree, const std::string& question);
  // Makes one commit of all that the branch has gained.
  void commit(Branch& branch, const std::string& message);

  // Takes the files that came and went out of the branch's history.
  void tidy_history(Branch& branch);
  // Counts the agent's turns from 0, as a reader of the journal can.
  std::size_t next_turn() { return turns_++; }
  // A line for the operator and the journal.
  void announce(const std::string& label, const std::string& text);
  // The run's section of the result and the receipt.
  base::Json& record() { return engine_.extras()["loop"]; }

 private:
  std::size_t turns_ = 0;
  Engine& engine_;
  const Program& program_;
  Assessor assessor_{engine_};
  std::optional<int> share_;
};

// The name of whoever said no, and their reason if they gave one.
std::string refusal_text(const GateAnswer& answer, const std::string& what);

}  // namespace bulkhead::runner::loopflow
