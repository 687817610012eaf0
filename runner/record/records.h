#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "policy/halt.h"
#include "policy/zone.h"
#include "zones/runtime.h"

// Names every member of a struct for the codec, which stores each under its own name, less a final
// underscore. Leaving one out does not compile. Members from kSparseFrom on, where a struct has that, are
// stored only when they are not empty.
#define STORED_MEMBERS(...)                         \
  void members(auto&& visit) {                      \
    visit(#__VA_ARGS__, __VA_ARGS__);               \
  }                                                 \
  void members(auto&& visit) const {                \
    {                                               \
      [[maybe_unused]] auto& [__VA_ARGS__] = *this; \
    }                                               \
    visit(#__VA_ARGS__, __VA_ARGS__);               \
  }
#define RECORD(type, ...)                         \
  static constexpr std::string_view kType = type; \
  __VA_OPT__(STORED_MEMBERS(__VA_ARGS__))

// All that a journal can hold. Runs of earlier releases must still open: add members, and rename none.
namespace bulkhead::runner::records {

using base::Json;
using base::Strings;
using std::optional;
using std::string;

// ---- Parts of records

struct Cost {
  double usd = 0;
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;
  STORED_MEMBERS(usd, input_tokens, output_tokens)
};

struct Digest {
  string sha256;
  std::uint64_t bytes = 0;
  STORED_MEMBERS(sha256, bytes)
};

// A text in the run's `outputs` folder.
struct StoredText {
  string sha256;
  std::uint64_t bytes = 0;
  optional<Digest> whole;  // of the stream, when only its two ends were kept
  static constexpr std::string_view kSparseFrom = "whole";
  STORED_MEMBERS(sha256, bytes, whole)
};

struct Refusal {
  string host;
  std::uint16_t port = 0;
  std::uint64_t count = 0;
  string remedy;
  STORED_MEMBERS(host, port, count, remedy)
};

struct Layer {
  string name;
  bool enforced = false;
  string detail;
  STORED_MEMBERS(name, enforced, detail)
};

// What a run is part of: a race as one of its attempts, or another run as one of its parallel stages.
struct Part {
  string of;
  int attempt = 0;  // from 1; a stage has that of its run
  string stage;
  static constexpr std::string_view kSparseFrom = "attempt";
  STORED_MEMBERS(of, attempt, stage)
};

// The run of a parallel stage, as it halted.
struct Stage {
  string name;
  string run_id;
  policy::HaltReason halt_reason = policy::HaltReason::internal_error;
  string message;
  string commit;
  int iterations = 0;
  Cost cost;
  string receipt_sha256;
  policy::Limit limit = policy::Limit::none;
  std::uint64_t gate = 0;  // that it waits at, with the message as its question
  Json ending;             // its driver's account; null unless the stage came to its own end
  static constexpr std::string_view kSparseFrom = "limit";
  STORED_MEMBERS(name, run_id, halt_reason, message, commit, iterations, cost, receipt_sha256, limit, gate,
                 ending)
};

// ---- A run and its sessions

struct RunStarted {
  // Empty for a run with no repository.
  struct Source {
    optional<string> path;
    optional<string> subdir;
    optional<string> commit;
    string url;
    static constexpr std::string_view kSparseFrom = "path";
    STORED_MEMBERS(path, subdir, commit, url)
  };
  string run_id;
  Source source;
  string base_commit;
  Json policy;
  optional<Part> part;
  static constexpr std::string_view kSparseFrom = "part";
  RECORD("run_started", run_id, source, base_commit, policy, part)
};

struct SessionStarted {
  string user;
  std::uint64_t uid = 0;
  string host;
  string kernel;
  string bulkhead;
  std::vector<Layer> layers;
  Json host_policy;
  string note;
  static constexpr std::string_view kSparseFrom = "host_policy";
  RECORD("session_started", user, uid, host, kernel, bulkhead, layers, host_policy, note)
};

struct Queued {
  string why;
  RECORD("queued", why)
};

struct Dequeued {
  RECORD("dequeued")
};

struct PolicyAmended {
  Json patch;
  string user;
  optional<std::uint64_t> uid;
  string through;  // "resume", "steer" or "terminal"
  string note;     // for the agent's next turn
  static constexpr std::string_view kSparseFrom = "user";
  RECORD("policy_amended", patch, user, uid, through, note)
};

// A turn has had the oldest `count` of the notes that were waiting.
struct NotesRead {
  std::uint64_t count = 0;
  RECORD("notes_read", count)
};

// Withdraws all effects but the first `kept`, whose numbers are then used again.
struct EffectsLost {
  std::uint64_t kept = 0;
  int iteration = 0;
  string commit;
  RECORD("effects_lost", kept, iteration, commit)
};

struct Halted {
  policy::HaltReason halt_reason = policy::HaltReason::internal_error;
  int exit_status = 0;
  string message;
  Strings warnings;
  Json result = Json::object();  // what the driver adds to the run's summary
  optional<Cost> cost;
  optional<std::vector<Refusal>> refused;
  Json proxies;
  string commit;
  policy::Limit limit = policy::Limit::none;
  static constexpr std::string_view kSparseFrom = "cost";
  RECORD("halted", halt_reason, exit_status, message, warnings, result, cost, refused, proxies, commit, limit)
};

struct ToolsPinned {
  Json versions;
  RECORD("tools_pinned", versions)
};

struct AgentProgram {
  string agent;
  string sha256;
  RECORD("agent_program", agent, sha256)
};

// What a named agent is given besides its prompt, from this turn until the next such record.
struct Instructions {
  struct File {
    string path;
    string from;  // "repository" or "operator"
    string sha256;
    STORED_MEMBERS(path, from, sha256)
  };
  int iteration = 0;
  string agent;
  string commit;
  string sha256;  // of the whole list
  std::uint64_t count = 0;
  std::vector<File> loaded;  // the first of them
  Strings left_out;          // each with the reason
  RECORD("instructions", iteration, agent, commit, sha256, count, loaded, left_out)
};

struct Warning {
  string message;
  RECORD("warning", message)
};

// ---- The engine's effects

struct Iteration {
  int iteration = 0;
  RECORD("iteration", iteration)
};

struct StepStarted {
  int iteration = 0;
  string role;
  policy::Zone zone = policy::Zone::exec;
  RECORD("step_started", iteration, role, zone)
};

struct Step {
  // Of a set-up or a baseline's check that did not run, because an earlier one's product was put in its
  // place.
  struct Reuse {
    string run_id;  // that made it
    string made;
    string inputs_sha256;
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
    STORED_MEMBERS(run_id, made, inputs_sha256, files, bytes)
  };
  int iteration = 0;
  string role;
  policy::Zone zone = policy::Zone::exec;
  string command;
  zones::Ending ending = zones::Ending::exited;
  int status = 0;
  std::uint64_t duration_ms = 0;
  string explanation;
  string model_id;
  optional<StoredText> stdin_;
  optional<StoredText> stdout_;
  optional<StoredText> stderr_;
  std::uint64_t network_attempts = 0;
  std::uint64_t refusals = 0;
  Strings models;
  optional<Cost> cost;
  bool strayed = false;  // it tried to go beyond its allowlist, and that must halt the run
  string at_commit;      // of set-up
  string commit;         // that an editing step left
  optional<std::uint64_t> files_changed;
  optional<Strings> changed;
  Strings skipped;
  Strings blocked;  // paths that now differ from the baseline, though they may not
  Strings undone;
  optional<StoredText> tests;  // what a check's runner reported, read from all of its output
  string reply;                // the end of an agent's
  optional<StoredText> notes;  // that an agent left for its next turn
  string trouble;              // why an agent's turn ended before its work was done
  bool provider_answered = false;
  optional<Reuse> reused;
  static constexpr std::string_view kSparseFrom = "explanation";
  RECORD("step", iteration, role, zone, command, ending, status, duration_ms, explanation, model_id, stdin_,
         stdout_, stderr_, network_attempts, refusals, models, cost, strayed, at_commit, commit,
         files_changed, changed, skipped, blocked, undone, tests, reply, notes, trouble, provider_answered,
         reused)

  bool succeeded() const { return ending == zones::Ending::exited && status == 0; }
};

// Set-up follows at once, and the lockfiles that it rewrites join the agent's work.
struct ManifestChanged {
  RECORD("manifest_changed")
};

struct Reverted {
  int iteration = 0;
  string from;
  string commit;
  string why;
  RECORD("reverted", iteration, from, commit, why)
};

// A step that may change the world outside is about to start.
struct Outward {
  int iteration = 0;
  string role;
  RECORD("outward", iteration, role)
};

struct Sleep {
  int iteration = 0;
  std::int64_t length_ms = 0;
  string wake;
  RECORD("sleep", iteration, length_ms, wake)
};

struct Slept {
  std::uint64_t duration_ms = 0;
  RECORD("slept", duration_ms)
};

// No agent's turn starts before `until`.
struct Waiting {
  int iteration = 0;
  string until;
  string why;
  RECORD("waiting", iteration, until, why)
};

struct Waited {
  std::uint64_t duration_ms = 0;
  bool over = false;  // or else the session ended first
  RECORD("waited", duration_ms, over)
};

struct Retry {
  int iteration = 0;
  string step;
  int attempt = 0;
  RECORD("retry", iteration, step, attempt)
};

// ---- What an agent did within a step: see actions.h

// A command, as the zone that runs it was asked for it.
struct CommandStarted {
  int iteration = 0;
  std::uint64_t action = 0;  // counted from 1 within its step
  Strings argv;
  string cwd;
  bool cut = false;  // only the two ends of its arguments are kept
  string at;         // when it began, if it was written later
  static constexpr std::string_view kSparseFrom = "cut";
  RECORD("command_started", iteration, action, argv, cwd, cut, at)
};

struct CommandEnded {
  std::uint64_t action = 0;
  int status = 0;
  std::uint64_t duration_ms = 0;
  RECORD("command_ended", action, status, duration_ms)
};

// What the model asked the agent program to do, as the proxy saw it.
struct ToolCalled {
  int iteration = 0;
  std::uint64_t action = 0;
  string tool;
  string call_id;
  string model;
  string kind;     // "shell", "read", "edit", "search", "fetch", "mcp" or "other"
  string subject;  // the command, pattern or URL
  Strings paths;
  Json arguments = Json::object();
  bool cut = false;
  string at;
  static constexpr std::string_view kSparseFrom = "subject";
  RECORD("tool_called", iteration, action, tool, call_id, model, kind, subject, paths, arguments, cut, at)
};

// Actions beyond a step's share of the journal. Its first and its last are kept.
struct ActionsOmitted {
  int iteration = 0;
  std::uint64_t commands = 0;
  std::uint64_t tool_calls = 0;
  RECORD("actions_omitted", iteration, commands, tool_calls)
};

// What looks like a credential in the lines that a commit adds to the baseline.
struct CredentialsFound {
  string commit;
  Strings places;  // each a path, a line and the kind, but never the text
  RECORD("credentials_found", commit, places)
};

// ---- People

struct GateOpened {
  std::uint64_t gate = 0;  // the number of the effect that waits
  string question;
  policy::HaltReason waiting = policy::HaltReason::human_required;
  string commit;
  static constexpr std::string_view kSparseFrom = "commit";
  RECORD("gate_opened", gate, question, waiting, commit)
};

struct GateAnswered {
  std::uint64_t gate = 0;
  bool approved = false;
  string reviewer;
  std::uint64_t uid = 0;
  string note;
  string through;
  RECORD("gate_answered", gate, approved, reviewer, uid, note, through)
};

struct GatePassed {
  string question;
  bool approved = false;
  string reviewer;
  string note;
  RECORD("gate", question, approved, reviewer, note)
};

struct Acknowledged {
  string reviewer;
  std::uint64_t uid = 0;
  string note;
  string through;
  RECORD("acknowledged", reviewer, uid, note, through)
};

struct Escalated {
  string channel;
  string ref;
  bool blocks_resume = true;
  RECORD("escalated", channel, ref, blocks_resume)
};

struct Notified {
  string channel;
  RECORD("notified", channel)
};

// ---- Checks

enum class CheckKind { unknown, baseline, iteration, targeted, clean_checkout, holdout };

struct Verdict {
  struct Tests {
    string runner;
    std::uint64_t ran = 0;
    std::uint64_t failed = 0;
    STORED_MEMBERS(runner, ran, failed)
  };
  CheckKind kind = CheckKind::unknown;
  int iteration = 0;
  string commit;
  string oracle;  // the check's command
  bool green = false;
  int status = 0;
  optional<Tests> tests;
  optional<std::uint64_t> failures;  // by --failures-cmd
  string files_sha256;               // of the held-out files
  static constexpr std::string_view kSparseFrom = "tests";
  RECORD("verdict", kind, iteration, commit, oracle, green, status, tests, failures, files_sha256)
};

// A red check is run again, in case it was chance.
struct Recheck {
  RECORD("recheck")
};

// An iteration's check runs on a clean checkout, so that it can confirm a green too.
struct CleanFirst {
  RECORD("clean_first")
};

// These failed and passed on the same files.
struct Flaky {
  int iteration = 0;
  Strings tests;
  RECORD("flaky", iteration, tests)
};

// Why a green result waits for a person.
struct ReviewItem {
  string id;
  string message;
  string path;
  string test;
  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
  static constexpr std::string_view kSparseFrom = "first_line";
  STORED_MEMBERS(id, message, path, test, first_line, last_line)
};

// The run whose result this one starts from. It comes straight after RunStarted, whose `base_commit` is that
// of the first run of the line.
struct FollowUp {
  string run_id;
  string receipt_sha256;
  policy::HaltReason halt_reason = policy::HaltReason::internal_error;
  string commit;    // its result
  string baseline;  // of the verdict: the latest result of the line that succeeded, or else where it began
  // What the work between those two still has to answer for.
  Strings unmet_checks;
  std::vector<ReviewItem> review;
  string goal;
  string reply;
  static constexpr std::string_view kSparseFrom = "unmet_checks";
  RECORD("follow_up", run_id, receipt_sha256, halt_reason, commit, baseline, unmet_checks, review, goal,
         reply)
};

// All that was learnt of a result that one check finds green.
struct Examination {
  enum class Finding { confirmed, unconfirmed, held_out };
  Finding finding = Finding::unconfirmed;
  Verdict clean;                 // on a clean checkout
  optional<StoredText> printed;  // there, if it was red
  Strings failing;               // likewise
  std::vector<ReviewItem> review;
  Strings evidence;
  Strings flaky;
  RECORD("examination", finding, clean, printed, failing, review, evidence, flaky)
};

// Whether the agent gets another turn to mend what kept its green from counting.
struct Objection {
  int iteration = 0;
  bool told = false;
  string why;
  RECORD("objection", iteration, told, why)
};

// What the run makes of its result, once every check has been examined.
struct Review {
  string commit;
  std::vector<ReviewItem> items;
  Strings evidence;
  string approved_by;
  RECORD("review", commit, items, evidence, approved_by)
};

struct Probe {
  int runs = 0;  // undisturbed ones, up to the first that disagreed
  bool stable = false;
  bool green = false;
  double confidence = 0;
  optional<double> flake_rate_bound;
  Strings withstood;                  // perturbations
  optional<string> broken_dimension;  // the one that it did not withstand
  RECORD("probe", runs, stable, green, confidence, flake_rate_bound, withstood, broken_dimension)
};

struct ProbeTime {
  bool over = false;
  RECORD("probe_time", over)
};

struct Coverage {
  string at_commit;
  optional<double> percent;  // nothing if the check wrote no report
  optional<string> missed;
  static constexpr std::string_view kSparseFrom = "percent";
  RECORD("coverage", at_commit, percent, missed)
};

struct Mutation {
  string caught;
  Strings survived;
  RECORD("mutation", caught, survived)
};

// Empty when no commit is known to be feasible.
struct Feasibility {
  string ref;
  optional<bool> green;
  optional<int> status;
  static constexpr std::string_view kSparseFrom = "ref";
  RECORD("feasibility", ref, green, status)
};

struct Judgement {
  string provider;
  string model_id;
  string commit;
  bool approved = false;
  string reasons;
  RECORD("judgement", provider, model_id, commit, approved, reasons)
};

// ---- Check loops and task lists

struct Context {
  int iteration = 0;
  std::uint64_t tokens = 0;
  Json manifest;
  RECORD("context", iteration, tokens, manifest)
};

// Whether the full check follows a red targeted one.
struct Phase {
  bool full = false;
  RECORD("phase", full)
};

struct Task {
  int iteration = 0;
  string id;
  string check;
  RECORD("task", iteration, id, check)
};

// ---- LoopSpec

struct LoopStarted {
  string time;
  optional<std::int64_t> max_duration_ms;
  int edition = 0;  // of the driver's rules, which a run keeps when a later release resumes it
  static constexpr std::string_view kSparseFrom = "edition";
  RECORD("loop_started", time, max_duration_ms, edition)
};

struct CapReached {
  policy::HaltReason cap = policy::HaltReason::max_iterations_reached;
  string message;
  int max_iterations = 0;
  RECORD("cap_reached", cap, message, max_iterations)
};

struct CapRaised {
  RECORD("cap_raised")
};

struct CapRestarted {
  string time;
  RECORD("cap_restarted", time)
};

struct ConditionMet {
  string step;
  RECORD("condition_met", step)
};

// ---- LoopFlow

struct Milestone {
  int iteration = 0;
  string label;
  string text;
  RECORD("milestone", iteration, label, text)
};

struct AttemptLimit {
  int limit = 0;
  RECORD("attempt_limit", limit)
};

// A parallel group's stages become these runs. Without it they take turns, as in releases up to 0.2.0.
struct StagesPlanned {
  Strings run_ids;
  RECORD("stages_planned", run_ids)
};

struct StagesRan {
  std::vector<Stage> stages;
  RECORD("stages_ran", stages)
};

struct Merged {
  string stage;
  string from;
  string commit;  // empty when there are conflicts
  Strings conflicts;
  RECORD("merged", stage, from, commit, conflicts)
};

struct Squashed {
  string from;
  string commit;
  RECORD("commit", from, commit)
};

struct Pushed {
  string branch;
  string commit;
  RECORD("pushed", branch, commit)
};

struct PullRequestStarted {
  string branch;
  RECORD("pull_request_started", branch)
};

struct PullRequest {
  optional<string> url;  // nothing where 0.2.0 and earlier noted an attempt whose end nobody saw
  RECORD("pull_request", url)
};

// What a later release wrote, or anything else that is no record.
struct Unknown {
  RECORD("")
};

using Record =
    std::variant<Unknown, RunStarted, FollowUp, NotesRead, SessionStarted, Queued, Dequeued, PolicyAmended,
                 EffectsLost, Halted, ToolsPinned, AgentProgram, Instructions, Warning, Iteration,
                 StepStarted, Step, ManifestChanged, Reverted, Outward, Sleep, Slept, Waiting, Waited, Retry,
                 GateOpened, GateAnswered, GatePassed, Acknowledged, Escalated, Notified, Verdict, Recheck,
                 CleanFirst, Flaky, Examination, Objection, Review, Probe, ProbeTime, Coverage, Mutation,
                 Feasibility, Judgement, Context, Phase, Task, LoopStarted, CapReached, CapRaised,
                 CapRestarted, ConditionMet, Milestone, AttemptLimit, StagesPlanned, StagesRan, Merged,
                 Squashed, Pushed, PullRequestStarted, PullRequest, CommandStarted, CommandEnded, ToolCalled,
                 ActionsOmitted, CredentialsFound>;

}  // namespace bulkhead::runner::records
