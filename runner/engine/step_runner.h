#pragma once

#include <optional>
#include <string>

#include "runner/agents/harness.h"
#include "runner/engine/step_ahead.h"
#include "runner/engine/uplink.h"
#include "runner/record/journal.h"
#include "runner/record/outputs.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// Runs a step with a person at its streams, in place of the run's record of them.
using Attendant = std::function<zones::StepResult(zones::Runtime&, zones::Step)>;

// One command for one zone.
struct StepRequest {
  std::string role;  // what the step is for: "agent", "check", ...
  base::Strings argv;
  base::Strings shown;  // for the record, in place of an argv that may hold a secret
  base::Environment env;
  std::string input;
  bool secret_input = false;  // keeps it out of the run's folder
  policy::Zone zone = policy::Zone::exec;
  std::optional<Grant> network;
  const policy::ModelSettings* model = nullptr;  // in place of the run's own
  std::string model_id;                          // the one that an agent is told to use
  std::optional<AgentCall> instructed;           // the call of a named agent, which is given its instructions
  std::optional<zones::Apart> apart;
  bool edits = false;              // whether its changes become part of the result
  bool reads_tests = false;        // whether its output is read for a test runner's results
  bool may_be_recalled = false;    // a baseline's check: see setup/baseline_memo.h
  std::optional<std::string> cwd;  // relative to /work; without it, the folder where the run was started
  std::vector<zones::Mount> mounts;
  std::optional<policy::Duration> timeout;
  std::size_t output_limit = 4 << 20;  // of each stream
  Attendant attendant;
};

StepRequest shell_step(std::string role, const std::string& command);

// `place` has the members that say which tree the step works on.
zones::Step zone_step(const StepRequest& request, zones::Step place);

// A step that has just run.
struct FinishedStep {
  records::Step record;
  credentials::TurnReport turn;
  bool met_network_fault = false;  // one that may pass, on the way to an allowed host
  bool changed_work = false;
};

// Runs steps in their zones, connects them to the proxy and keeps what they print.
class StepRunner {
 public:
  // With no `uplink`, no step has a way out.
  StepRunner(zones::Runtime& runtime, Uplink* uplink, Journal& journal, Outputs& outputs);

  // `ahead` is the same step, if it has been started already. An interrupt cancels the step and is left for
  // the caller to take.
  FinishedStep run(const StepRequest& request, zones::Step place, int iteration,
                   std::unique_ptr<StepAhead> ahead = nullptr);
  // For a step that an earlier run took in this one's place: says so, with any output that was kept.
  FinishedStep stand_in_for(records::Step reused);

 private:
  zones::Runtime& runtime_;
  Uplink* uplink_;
  Journal& journal_;
  Outputs& outputs_;
  Console console_;
  base::AnyReadable cancel_;
};

}  // namespace bulkhead::runner
