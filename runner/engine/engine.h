#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "clone/source.h"
#include "policy/halt.h"
#include "policy/http_request.h"
#include "policy/settings.h"
#include "runner/agents/harness.h"
#include "runner/engine/effect_log.h"
#include "runner/engine/gate.h"
#include "runner/engine/instructor.h"
#include "runner/engine/setup/baseline_memo.h"
#include "runner/engine/setup/cache.h"
#include "runner/engine/stages.h"
#include "runner/engine/step_runner.h"
#include "runner/engine/workspace.h"
#include "runner/scan/test_report.h"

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
  std::optional<TestReport> tests;  // where the step was asked to read them
  std::string trouble;              // why an agent's turn ended before its work was done
  base::Strings left_out;           // what it wrote that could not be recorded, a sentence each
  policy::Duration took{};

  bool succeeded() const { return status == 0 && explanation.empty(); }
  // All that it printed, and how it ended.
  std::string transcript() const;
  // One phrase and the last lines printed, for an error message.
  std::string failure() const;
};

struct AgentTurn {
  // With no harness, the run's own agent. An --exec command stands in for any harness.
  AgentCall call;
  bool edits = true;
  base::Environment env;
  std::optional<std::string> cwd;  // as for any step
  // A check follows that alone decides, so a turn that the budget cut short may still count as taken.
  bool checked = false;
  // The loop goes on from a turn that failed after doing some work. Its outcome then has `trouble`.
  bool may_fail = false;
};

struct HttpOutcome {
  base::Json reply;      // {status, headers, body}; null when there was none
  std::string error;     // why there was none, or why it was refused
  bool refused = false;  // the reply is the proxy's own 403
};

// How a loop ended.
struct Conclusion {
  policy::HaltReason reason = policy::HaltReason::success_condition_met;
  std::string message;
  std::optional<int> exit_status;  // in place of the reason's own
  policy::Limit limit = policy::Limit::none;

  static Conclusion of(const policy::Halt& halt) { return {halt.reason(), halt.what(), {}, halt.limit()}; }
};

class Engine;
// Lends `work` another engine with the same settings, on a clone of its own that is gone afterwards.
using TrialMaker = std::function<void(const clone::Source&, const std::function<void(Engine&)>& work)>;

struct EngineParts {
  const policy::RunSettings& settings;
  clone::Repository& repository;
  Journal& journal;
  zones::Runtime& runtime;
  Uplink* uplink = nullptr;
  std::string subdir;  // where steps start, relative to /work
  std::string note;    // from the operator, for the next prompt
  Asker ask;
  Attendant attendant;  // for the turns of an interactive run
  TrialMaker trial;
  bool caches_setup = false;
  bool shares_setup = false;  // with other runs; never where the baseline may be an agent's work
  std::function<std::unique_ptr<zones::Runtime>()> another_runtime;  // for a step that runs beside another
  StageRunner stages;
  std::function<void()> after_stages;  // before the run takes a step of its own again
  // Brings `settings` and `runtime` up to date with `steer`. It is called only while neither is in use.
  std::function<void()> heed = [] {};
};

// Offers drivers their effects, and owns what every loop format shares: the journal, set-up, snapshots,
// blocked paths, and the caps on spend and time. A driver must depend on nothing but the settings, the
// repository's commits and the results of effects; then running it again resumes it. It can't tell whether an
// effect happens now or is replayed from the journal.
class Engine {
 public:
  // Follows a driver, and may halt it or add effects of its own between iterations.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    // Sees replayed effects too.
    virtual void after_effect(const Event& event) = 0;
    virtual void before_iteration() = 0;
  };

  explicit Engine(const EngineParts& parts);
  void watch(Watcher* watcher) { watcher_ = watcher; }

  const RunDir& run() const { return parts_.journal.run(); }
  // The top of the operator's repository; empty for a run with none.
  const std::string& source() const { return parts_.journal.state().source; }
  const policy::RunSettings& settings() const { return parts_.settings; }
  clone::Repository& repository() const { return parts_.repository; }
  const std::string& subdir() const { return parts_.subdir; }
  // The run whose result this one starts from, if any.
  const std::optional<records::FollowUp>& follows() const { return parts_.journal.state().follows; }
  Outputs& outputs() { return outputs_; }

  // Its commit is the run's result.
  Workspace& work() { return *work_; }
  // A clean checkout, with a home of its own.
  std::unique_ptr<Workspace> fork(const std::string& commit) const;

  void trial(const clone::Source& source, const std::function<void(Engine&)>& work) const {
    parts_.trial(source, work);
  }

  // Nothing while the run may begin another iteration. `unmet` starts the message, and `granted` is a higher
  // cap that a person has agreed to.
  std::optional<policy::Halt> iteration_cap(std::string_view unmet, int granted = 0) const;
  void begin_iteration();
  int iteration() const { return iteration_; }

  // A failed command is a result, for the driver to judge.
  Outcome command(Workspace& where, const StepRequest& request);
  // Sets `where` up, or warns that it can't, and runs an attended command there. Nothing of it is recorded.
  zones::StepResult visit(Workspace& where, const StepRequest& request);
  // Within an aside: sets `where` up now, and not at its first step. If that fails, it is left clean.
  bool prepare(Workspace& where);
  // Whether there is room for a second step, and a second checkout is cheap to set up.
  bool can_run_ahead() const;
  // Within an aside: starts the command that `where` will be asked for next, in the exec zone.
  void start_ahead(Workspace& where, const StepRequest& request);
  // A command that may change the world outside: see `outward`. Halts if a person chose not to repeat it.
  Outcome outward_command(Workspace& where, const StepRequest& request, const std::string& what);
  // Made from a zone that has the allowlist, so it is in the proxy's log. All but a GET is outward.
  HttpOutcome request(const std::string& role, const policy::HttpRequest& request);
  // The time to wake is journalled first, so a resumed run sleeps only for what is left.
  void sleep(policy::Duration length);
  // `out` is the agent's reply. A provider that is down or limiting is waited for. Other failures halt the
  // run, unless the turn may fail; a resumed run takes the turn again, from the work as it was left.
  Outcome agent(Workspace& where, AgentTurn turn);
  // The same, but after a failure that may pass it journals `retry` and gives nothing.
  std::optional<Outcome> agent_or_retry(Workspace& where, const AgentTurn& turn, const records::Retry& retry);
  // One completion from another model than the agent's, paid from the same budget. `model` must outlast the
  // session.
  Outcome consult(const std::string& role, const policy::ModelSettings& model, const std::string& prompt);
  // Asks at the terminal, or else halts the run until `approve` or `reject` has answered.
  GateAnswer gate(const Gate& gate);
  void revert(Workspace& where, const std::string& commit, const std::string& why);
  // Makes an earlier commit the result of a run that is about to end. A resumed run goes on from its latest
  // work.
  void end_on(const std::string& commit, const std::string& why);

  bool can_run_stages() const { return static_cast<bool>(parts_.stages); }
  // Runs them at once, until each has ended or waits at a gate. If one halts in any other way, so does this
  // run, with their work so far as its result.
  std::vector<records::Stage> run_stages(const std::vector<StageOrder>& orders);
  // Counts those that stages have used.
  void add_iterations(int count);

  // Any other effect. `perform` gives a record, and runs unless an earlier session finished it.
  template <typename Perform, typename Record = std::invoke_result_t<Perform>>
  Record effect(Perform perform) {
    return std::get<Record>(take_effect(Record::kType, [&] { return records::Record(perform()); }));
  }
  void record_effect(const records::Record& record);
  // The one way to make a choice that rests on a clock, a cap or anything else that may differ in a later
  // session. `decide` gives a record, or nothing for the usual way; a resumed run makes the same choice
  // unasked.
  template <typename Record, typename Decide>
  std::optional<Record> choose(Decide decide) {
    if (!aside_ && effects_.replaying()) {
      if (effects_.upcoming() != Record::kType) return std::nullopt;
      return effect([] { return Record(); });
    }
    const std::optional<Record> choice = decide();
    if (choice) record_effect(*choice);
    return choice;
  }
  // Comes just before an effect that may change the world outside, whose record has the type `result`. If a
  // session ended during that effect, a person is asked whether to do `what` again. Gives their refusal, if
  // any.
  std::optional<GateAnswer> outward(const records::Record& announcement, std::string_view result,
                                    const std::string& what);
  // Stops the run so that a person can look. Resuming it goes on from just after this call.
  void pause(const policy::Halt& halt) const;
  // The same for a driver that ends the run itself: whether it must.
  bool pauses() const { return !effects_.replaying() && !effects_.at_earlier_halt(); }

  // For what prepares the next effect but decides nothing. `work` is passed over when that effect is already
  // in the journal; what it does is journalled, but not as effects.
  void aside(const std::function<void()>& work);
  // An aside for a host that may have changed: the first that is reached after a resume runs, and no other.
  void revalidate(const std::function<void()>& work);
  // Journals what is no effect, so a resumed run may say it again or not at all.
  void log(const records::Record& record);
  // What the next agent's turn adds to its prompt.
  std::string prompt_addendum() const;
  // What the agent has written for itself.
  std::string agent_notes() const { return outputs_.load(memory_.notes); }

  // Halts if spend or time has run out, the provider has failed, or a signal waits. An agent's turn that was
  // cut short still gets its check first, since it may have finished the job.
  void enforce_caps() const;
  // The same for time and signals alone, for a driver that computes at length between effects.
  void enforce_time() const;

  // For what a driver writes to the run's folder by itself.
  const Mask& mask() const { return parts_.journal.mask(); }
  // Where that commit adds a credential: see secrecy.h.
  base::Strings credentials_in(const std::string& commit) const;
  // In this session. All the checks of a run share one allowance for that.
  policy::Duration& time_probed() { return time_probed_; }
  // Further members of the run's result.
  base::Json& extras() { return extras_; }
  // Makes all that has been done so far survive a power cut.
  void sync();
  // For the end of a session: puts the run's result into the record of its halt.
  void conclude(records::Halted& halted);

 private:
  using Clock = std::chrono::steady_clock;
  // Gives the halt that a finished step calls for, if any, and may add to its record.
  using Judge = std::function<std::optional<policy::Halt>(FinishedStep&)>;

  Outcome step(Workspace& where, const StepRequest& request, const Judge& judge);
  records::Step perform(Workspace& where, const StepRequest& request, const Judge& judge);
  zones::Step place_for(Workspace& where, const StepRequest& request);
  FinishedStep launch(Workspace& where, const StepRequest& request);
  void settle_tree(Workspace& where, const StepRequest& request, records::Step& record);
  records::Record take_effect(std::string_view type, const std::function<records::Record()>& perform);
  void finish(Event& event);
  std::optional<policy::Duration> time_left() const;
  Outcome outcome_of(const records::Step& record) const;
  // `request` is asked for each attempt.
  Outcome agent_step(Workspace& where, const std::function<StepRequest()>& request, const AgentTurn& turn);
  std::optional<policy::Halt> judge_agent(FinishedStep& step, const AgentTurn& turn);
  std::optional<policy::Halt> judge_sitting(const FinishedStep& step, const AgentTurn& turn,
                                            std::optional<policy::Halt> trouble);
  bool halt_is_pending() const;
  bool ran_out_of_time(const records::Step& step) const;
  static bool broke_a_rule(const records::Step& step);
  static void halt_if_it_broke_a_rule(const records::Step& step);

  // In engine_setup.cpp. The first gives the step if it failed in a way that the agent may mend.
  std::optional<records::Step> run_setup_if_needed(Workspace& where);
  // After an agent's turn: a lockfile that set-up rewrites for its manifest joins its work.
  void follow_manifests(Workspace& where, const std::string& before);
  bool sets_up_afresh(const std::string& commit);
  // Halts, unless it succeeded or the agent may mend it.
  FinishedStep set_up(Workspace& where);
  FinishedStep provide_setup(Workspace& where);
  std::optional<FinishedStep> reuse_setup(Workspace& where, const Checkout& checkout);
  FinishedStep run_setup(Workspace& where, const base::Strings& folders);
  const SetupCache* setup_cache();
  // Runs the step, unless it is a baseline's check that an earlier run has a memo of.
  FinishedStep launch_or_recall(Workspace& where, const StepRequest& request);

  // In engine_sleep.cpp.
  void wait_for_provider();
  void wait(std::chrono::system_clock::time_point until, const std::string& why);
  void finish_waiting();
  void sleep_until(std::chrono::system_clock::time_point wake);

  EngineParts parts_;
  EffectLog effects_;
  policy::Duration time_used_;  // by earlier sessions
  Outputs outputs_;
  StepRunner steps_;
  Instructor instructor_;
  std::unique_ptr<Workspace> work_;
  std::optional<base::Strings> sealed_folders_;
  std::optional<SetupCache> setup_cache_;
  std::optional<base::Strings> setup_cache_grants_;  // for which it was sought
  std::string unfit_for_setup_;   // the latest commit at which it failed in a clean checkout
  bool setup_is_cached_ = false;  // that of the latest clean checkout
  Watcher* watcher_ = nullptr;
  int iteration_ = 0;
  bool aside_ = false;
  bool revalidated_ = false;
  bool advanced_ = false;  // this session has moved the result, or passed a gate
  std::optional<policy::Halt> pending_halt_;
  policy::BudgetPolicy budget_at_halt_;
  EffectLog::Memory memory_ = effects_.memory();
  // Set by a turn that met an outage or a rate limit: when the provider said to come back, or 0.
  std::optional<std::int64_t> come_back_ms_;
  // Of this iteration.
  policy::Duration waited_{};
  int waits_ = 0;
  policy::Duration time_probed_{};
  base::Json extras_ = base::Json::object();
  Clock::time_point started_ = Clock::now();
  Clock::time_point synced_ = started_;
};

using Driver = std::function<Conclusion(Engine&)>;

}  // namespace bulkhead::runner
