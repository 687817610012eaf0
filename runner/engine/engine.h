#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "credentials/harness.h"
#include "policy/halt.h"
#include "policy/http_request.h"
#include "policy/settings.h"
#include "runner/engine/gate.h"
#include "runner/engine/step_runner.h"
#include "runner/engine/workspace.h"

namespace bulkhead::runner {

// What a driver learns of a step, whether it ran just now or in an earlier session.
struct Outcome {
  std::string role;  // "setup" when the step never ran because set-up failed
  int status = 0;
  std::string explanation;  // why it was ended; empty when it exited by itself
  std::string out;
  std::string err;
  bool truncated = false;
  std::uint64_t network_attempts = 0;  // from a zone that has no network
  base::Strings undone;                // tracked files that it changed, though it does not edit
  double usd = 0;
  std::uint64_t tokens = 0;

  bool succeeded() const { return status == 0 && explanation.empty(); }
  // All that it printed, and how it ended.
  std::string transcript() const;
  // One phrase and the last lines printed, for an error message.
  std::string failure() const;
};

struct AgentTurn {
  // With no harness, the run's own agent. An --exec command stands in for any harness.
  credentials::AgentCall call;
  bool edits = true;
  base::Environment env;
  std::optional<std::string> cwd;  // as for any step
  // A check follows that alone decides, so a turn that the budget cut short may still count as taken.
  bool checked = false;
};

struct HttpOutcome {
  base::Json reply;      // {status, headers, body}; null when there was none
  std::string error;     // why there was none, or why it was refused
  bool refused = false;  // the reply is the proxy's own 403
};

// How a driver's loop ended, when it was not stopped by a policy::Halt.
struct Conclusion {
  policy::HaltReason reason = policy::HaltReason::success_condition_met;
  std::string message;
  std::optional<int> exit_status;  // in place of the reason's own
};

struct EngineParts {
  const RunDir& run;
  const policy::RunSettings& settings;
  clone::Repository& repository;
  Journal& journal;
  zones::Runtime& runtime;
  Uplink* uplink = nullptr;
  std::string subdir;            // where steps start, relative to /work
  std::string note;              // from the operator, for the next prompt
  policy::Duration time_used{};  // by earlier sessions
  Asker ask;
};

// Offers drivers their effects, and owns what every loop format shares: the journal, set-up, snapshots,
// blocked paths, and the caps on spend and time. A driver must depend on nothing but the settings, the
// repository's commits and the results of effects; then running it again resumes it.
class Engine {
 public:
  // Follows a driver, and may halt it or add effects of its own between iterations.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    // Sees replayed effects too.
    virtual void after_effect(const base::Json& record) = 0;
    virtual void before_iteration() = 0;
  };

  explicit Engine(const EngineParts& parts);
  void watch(Watcher* watcher) { watcher_ = watcher; }

  const RunDir& run() const { return parts_.run; }
  const policy::RunSettings& settings() const { return parts_.settings; }
  clone::Repository& repository() const { return parts_.repository; }
  const std::string& subdir() const { return parts_.subdir; }
  Outputs& outputs() { return outputs_; }

  // Its commit is the run's result.
  Workspace& work() { return *work_; }
  // A clean checkout, with a home of its own.
  std::unique_ptr<Workspace> fork(const std::string& commit) const;

  void begin_iteration(int number);
  int iteration() const { return iteration_; }

  // A failed command is a result, for the driver to judge.
  Outcome command(Workspace& where, const StepRequest& request);
  // A command that may change the world outside. If a session ended during it, it is run again only once a
  // person has approved that. `what` names it in the question.
  Outcome outward_command(Workspace& where, const StepRequest& request, const std::string& what);
  // Made from a zone that has the allowlist, so it is in the proxy's log. All but a GET is outward.
  HttpOutcome request(const std::string& role, const policy::HttpRequest& request);
  // The time to wake is journalled first, so a resumed run sleeps only for what is left.
  void sleep(policy::Duration length);
  // A failed agent halts the run, and a resumed run takes the turn again. `out` is the agent's reply.
  Outcome agent(Workspace& where, AgentTurn turn);
  // One completion from another model than the agent's, paid from the same budget. `model` must outlast the
  // session.
  Outcome consult(const std::string& role, const policy::ModelSettings& model, const std::string& prompt);
  // Asks at the terminal, or else halts the run until `approve` or `reject` has answered.
  GateAnswer gate(const Gate& gate);
  void revert(Workspace& where, const std::string& commit, const std::string& why);
  // Any other effect. `perform` runs unless an earlier session finished it; either way its result returns.
  base::Json effect(std::string_view type, const std::function<base::Json()>& perform);
  void note(std::string_view type, const base::Json& members);
  // For what prepares the next effect but decides nothing. `work` is passed over while effects are being
  // replayed; what it does is journalled, but not as effects.
  void aside(const std::function<void()>& work);
  // Whether an earlier session finished any effect.
  bool resumed() const { return parts_.journal.resumed(); }
  // What the next agent's turn adds to its prompt.
  std::string operator_note() const;
  // Journals what is no effect, so a resumed run may say it again or not at all.
  void remark(std::string_view type, const base::Json& members) { parts_.journal.record(type, members); }
  // The type of the effect that will be replayed next; empty once there is none. It lets a driver repeat a
  // choice that depended on the clock, or on a cap that has been raised since.
  std::string upcoming_effect() const { return parts_.journal.upcoming(); }

  // Whether the latest effect was an earlier session's. The operator has seen any halt that it led to and
  // asked to go on, so a halt that only advises stopping is not raised again.
  bool replayed() const { return parts_.journal.replayed(); }
  // Halts if spend or time has run out, or the provider has failed. An agent's turn that was cut short
  // still gets its check first, since it may have finished the job.
  void enforce_caps() const;
  std::optional<policy::Duration> time_left() const;

  // Further members of the run's result.
  base::Json& extras() { return extras_; }
  // Makes all that has been done so far survive a power cut.
  void sync();

 private:
  using Clock = std::chrono::steady_clock;
  // Gives the halt that a finished step calls for, if any.
  using Judge = std::function<std::optional<policy::Halt>(const FinishedStep&)>;

  Outcome step(Workspace& where, const StepRequest& request, const Judge& judge);
  base::Json perform(Workspace& where, const StepRequest& request, const Judge& judge);
  std::optional<FinishedStep> failed_setup(Workspace& where);
  FinishedStep launch(Workspace& where, const StepRequest& request);
  void settle_tree(Workspace& where, const StepRequest& request, base::Json& record);
  base::Json finish(std::string_view type, const base::Json& members);
  Outcome outcome_of(const base::Json& record) const;
  Outcome agent_step(Workspace& where, const StepRequest& request, const std::string& harness,
                     bool checked = false);
  std::optional<policy::Halt> judge_agent(const FinishedStep& step, const std::string& harness, bool checked);

  EngineParts parts_;
  Outputs outputs_;
  StepRunner steps_;
  std::unique_ptr<Workspace> work_;
  std::optional<base::Strings> sealed_folders_;
  Watcher* watcher_ = nullptr;
  int iteration_ = 0;
  bool aside_ = false;
  std::optional<policy::Halt> pending_halt_;
  base::Json extras_ = base::Json::object();
  Clock::time_point started_ = Clock::now();
  Clock::time_point synced_ = started_;
};

using Driver = std::function<Conclusion(Engine&)>;

}  // namespace bulkhead::runner
