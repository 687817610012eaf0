#include "runner/review/activity.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

#include "runner/record/actions.h"
#include "runner/record/outputs.h"
#include "runner/record/skim.h"
#include "runner/review/narration.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::size_t kPlottedIterations = 1000;
constexpr std::size_t kLongestUnclippedRecord = 8 << 10;
constexpr std::size_t kExcerptBytes = 8 << 10;
constexpr std::size_t kKeptMoments = 600;
constexpr std::size_t kLongestAction = 2000;
constexpr std::size_t kActionsOfAStep = 400;
// Once the steps before have used this much, each keeps only a few.
constexpr std::size_t kActionBytes = 2 << 20;
constexpr std::size_t kFewActions = 10;

IterationFigures* figures_for(Activity& activity, std::uint64_t iteration) {
  return iteration <= kPlottedIterations ? &activity.iterations[iteration] : nullptr;
}

void plot_verdict(Activity& activity, const records::Verdict& verdict) {
  IterationFigures* figures = figures_for(activity, verdict.iteration);
  if (figures == nullptr) return;
  // A clean checkout has no list of failures, and that must not undo the count.
  figures->counted = verdict.failures || verdict.tests || (figures->counted && verdict.green);
  const std::uint64_t failing = verdict.failures.value_or(verdict.tests ? verdict.tests->failed : 0);
  // A red check is never drawn as none failing.
  figures->failing = std::max<std::uint64_t>(failing, verdict.green ? 0 : 1);
}

void take_request(Activity& activity, const Skim& request) {
  (request.text("decision") == "allow" ? activity.allowed : activity.refused)
      .add(request.source().size() <= kLongestUnclippedRecord ? std::string(request.source())
                                                              : base::to_text(clipped(request.whole())));
  if (!request.has("usd")) return;
  const base::Json usd = request.value("usd");
  if (IterationFigures* figures = figures_for(activity, request.count("iteration")))
    figures->usd += Field(usd).number();
}

ActionEntry entry_of(const Action& action) {
  const bool command = action.source == Action::Source::command;
  std::string whole = action.subject;
  if (!action.paths.empty()) whole += (whole.empty() ? "" : " in ") + base::join(action.paths, ", ");
  if (whole.empty() && !action.arguments.empty()) whole = base::to_text(action.arguments);
  ActionEntry entry{.label = command ? "$" : one_line(action.tool, 100),
                    .text = ends_of(whole, kLongestAction),
                    .failed = action.status.value_or(0) != 0};
  if (action.status)
    entry.outcome = fmt::format("exit {}, {}", *action.status, shown_duration(action.duration_ms));
  if (action.cut) entry.outcome += entry.outcome.empty() ? "recorded in part" : ", recorded in part";
  return entry;
}

// Folds a journal into moments.
class Chronicle {
 public:
  explicit Chronicle(Activity& activity) : activity_(activity) {}

  void take(const Event& event) {
    using namespace records;
    if (const auto* begun = event.as<Iteration>()) iteration_ = begun->iteration;
    if (event.as<SessionStarted>() != nullptr) begin_session(event);
    if (event.as<StepStarted>() != nullptr || event.as<Halted>() != nullptr) close_unfinished_step();
    if (event.as<Halted>() != nullptr) in_session_ = false;
    actions_.take(event);
    if (const auto* begun = event.as<StepStarted>()) begun_ = *begun;
    if (const auto* step = event.as<Step>()) add_step({.record = *step});
    if (const auto* verdict = event.as<Verdict>()) add_verdict(*verdict);
    if (auto note = note_on(event)) add({.iteration = iteration_, .note = std::move(*note)});
    last_time_ = event.time;
  }

  void finish(const Record& record) {
    close_unfinished_step();
    if (in_session_ && record.standing == Standing::never_ended) note_crash();
    release_held();
    activity_.moments = moments_.kept();
    activity_.moments_left_out = moments_.omitted();
  }

 private:
  void begin_session(const Event& event) {
    close_unfinished_step();
    if (in_session_) note_crash();
    if (sessions_++ > 0) add({.iteration = iteration_, .note = note_on_resuming(event)});
    in_session_ = true;
  }

  void note_crash() {
    add({.iteration = iteration_,
         .note = {"crashed", "The run ended without a halt. Its last record is of " + last_time_ + ".",
                  Tone::bad, true}});
  }

  void close_unfinished_step() {
    if (begun_)
      add_step({.record = {.iteration = begun_->iteration, .role = begun_->role, .zone = begun_->zone},
                .finished = false});
  }

  void add_step(StepEntry step) {
    begun_.reset();
    step.number = ++steps_;
    move_actions_to(step);
    const records::Step& ran = step.record;
    if (step.finished && ran.role == "agent") activity_.account = ran.reply;
    if (!ran.blocked.empty()) activity_.blocked = {ran.blocked.begin(), ran.blocked.end()};
    add({.iteration = ran.iteration, .step = std::move(step)});
  }

  void move_actions_to(StepEntry& step) {
    const Actions taken = std::exchange(actions_, {});
    Ends<ActionEntry> kept(action_bytes_ < kActionBytes ? kActionsOfAStep : kFewActions);
    for (const Action& action : taken.all) kept.add(entry_of(action));
    step.actions = kept.kept();
    step.actions_left_out = kept.omitted();
    for (const ActionEntry& action : step.actions) action_bytes_ += sizeof action + action.text.size();
    for (const auto& omitted : taken.omitted)
      step.actions_unrecorded += omitted.commands + omitted.tool_calls;
  }

  void add_verdict(const records::Verdict& verdict) {
    plot_verdict(activity_, verdict);
    StepEntry* step = held_.empty() || !held_.front().step ? nullptr : &*held_.front().step;
    if (step != nullptr && !step->verdict &&
        (step->record.role == "check" || step->record.role == "holdout")) {
      step->verdict = verdict;
    } else {
      add({.iteration = verdict.iteration,
           .note = {"check", in_words(verdict), verdict.green ? Tone::good : Tone::bad}});
    }
  }

  // A check is held back for its verdict, which comes after the step that lists its failures.
  void add(Moment moment) {
    const bool lists_failures = held_.size() == 1 && moment.step && moment.step->record.role == "failures";
    if (!lists_failures) release_held();
    held_.push_back(std::move(moment));
  }

  void release_held() {
    for (Moment& moment : std::exchange(held_, {})) moments_.add(std::move(moment));
  }

  Activity& activity_;
  Ends<Moment> moments_{kKeptMoments};
  std::vector<Moment> held_;
  Actions actions_;  // of the step under way
  std::size_t action_bytes_ = 0;
  std::optional<records::StepStarted> begun_;
  std::uint64_t steps_ = 0;
  std::uint64_t sessions_ = 0;
  bool in_session_ = false;
  int iteration_ = 0;
  std::string last_time_;
};

}  // namespace

Activity read_activity(const Record& record) {
  const RunDir run{record.folder.path};
  Activity activity;
  Chronicle chronicle(activity);
  read_foreign_log(run.journal(), [&](std::string_view line) {
    const base::Json whole = base::parse_json(line).value_or(nullptr);
    // An action is cut later, in a way that keeps its end and says so.
    const Event event = decode(whole);
    const bool is_action =
        event.as<records::CommandStarted>() != nullptr || event.as<records::ToolCalled>() != nullptr;
    chronicle.take(is_action || line.size() <= kLongestUnclippedRecord ? event : decode(clipped(whole)));
  });
  chronicle.finish(record);
  read_foreign_log(run.proxy_log(), [&](std::string_view line) { take_request(activity, Skim(line)); });
  return activity;
}

std::string read_excerpt(const Record& record, const records::StoredText& reference) {
  const std::string& hash = reference.sha256;
  const base::Fd dir = base::open_file(record.folder.path, O_PATH | O_DIRECTORY);
  const auto text = base::read_beneath(dir.get(), "outputs/" + hash, base::kFileLimit);
  if (!text) return "[not in this folder]";
  if (base::sha256_hex(*text) != hash) return "[changed since the run, so not shown]";
  return base::printable(ends_of(*text, kExcerptBytes));
}

std::string doubt_about(const Record& record, std::string_view log) {
  if (record.verified() || record.standing == Standing::in_progress) return "";
  if (std::string damage = record.damage_to(log); !damage.empty()) return damage;
  return fmt::format("{} is not part of a record that verifies", log);
}

}  // namespace bulkhead::runner::review
