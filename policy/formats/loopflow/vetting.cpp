#include "policy/formats/loopflow/vetting.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "policy/formats/loopflow/characters.h"
#include "policy/formats/loopflow/program.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr int kMostRuns = 1000;
constexpr int kMostJudges = 25;
constexpr int kBestScore = 10;
constexpr std::size_t kMostChannels = 16;
constexpr std::size_t kLongestChannel = 64;

class Vetter {
 public:
  explicit Vetter(Document& document) : document_(document) {}

  void warn(const std::string& key, const std::string& value, const std::string& message) const {
    document_.report(Severity::warning, key, message, document_.line_of(key, value));
  }
  void refuse(const std::string& key, const std::string& value, const std::string& message) const {
    document_.report(Severity::refusal, key, message, document_.line_of(key, value));
  }

  void supervision(const Supervision& wanted) const {
    const auto schedule = Schedule::parse(wanted.schedule);
    if (!schedule) {
      warn("schedule", "",
           cite(wanted.schedule) +
               " is no schedule that `compile` knows; write `nightly`, `on push` or a cron expression");
    } else if (schedule->on_push || !schedule->cron.empty()) {
      warn("schedule", "",
           "`run` makes one run; `bulkhead compile` writes what starts them on this `schedule`");
    }
    if (wanted.channels.size() > kMostChannels)
      refuse("notify", "", fmt::format("`notify` takes at most {} channels", kMostChannels));
    for (const std::string& channel : wanted.channels) {
      if (channel.empty() || channel.size() > kLongestChannel ||
          channel.find_first_of(":/") != std::string::npos)
        refuse("notify", "",
               "`notify` takes a channel's name, such as `slack`; your BULKHEAD_NOTIFY_NAME_URL says where "
               "it leads");
    }
  }

  // For a file that a flow runs.
  void inner_config(const Json& config) const {
    const Json usual{{"live", false}, {"mode", "conductor"}, {"notify", ""}, {"schedule", "manual"}};
    for (const auto& [key, value] : usual.items()) {
      if (config.value(key, value) != value)
        warn(key, "", cite(key) + " is acted on only in the file that is run");
    }
    inner_git(config.value("git", Json::object()));
  }

  void config(const Json& config) const {
    if (config.value("target", "").starts_with('/'))
      refuse("target", "", "`target` must be a folder of the repository, given from this file's");
  }

  // For a git policy other than the run's.
  void inner_git(const Json& git) const {
    if (git.contains("branch") || git.value("push", false) || git.value("openPr", false) ||
        git.value("commit", "") == "story") {
      warn("git", "",
           "only `commit each cycle`, `commit when done` and `do not push` are acted on in this `git` block; "
           "move the rest to the top of the file that is run");
    }
  }

  void loop(const Json& ir) const {
    const Loop loop = loop_from_ir(ir, Json::object(), Json::object());
    const auto has = [](const base::Strings& list, const char* word) {
      return std::ranges::count(list, word) > 0;
    };
    const std::string which = "the loop for " + cite(loop.goal);
    if (!loop.can_succeed())
      warn("goal", loop.goal,
           which + " can never succeed; add `done when` or `a human reviews before stopping`");
    if (has(loop.cycle, "act") && !has(loop.allowed, "edit") && !has(loop.asked, "edit"))
      warn("goal", loop.goal, which + " may change no file; to let it, add `allow edits automatically`");
    for (const Command& command : loop.commands) this->command(command);
    for (const Hook& hook : loop.hooks) command(hook.command);
    for (const SkillReview& review : loop.reviews) {
      if (review.judges > kMostJudges)
        refuse("skill", review.skill, fmt::format("a skill has at most {} judges", kMostJudges));
      if (review.min_score.value_or(0) > kBestScore)
        refuse("skill", review.skill, fmt::format("a skill's score is from 0 to {}", kBestScore));
    }
    std::set<std::pair<std::string, int>> conditions;
    for (const Rule& rule : loop.rules) {
      if (!conditions.emplace(rule.on, rule.threshold).second)
        warn("on", rule.on, which + " has two rules on " + cite(rule.on) + "; only the first is acted on");
    }
    for (const auto& [key, path] : {std::pair{"file", loop.memory_file}, std::pair{"path", loop.plan_file}}) {
      if (path.starts_with('/')) refuse(key, path, cite(path) + " must be a path within the repository");
    }
    inner_git(ir.value("git", Json::object()));
    idle_members(ir);
  }

  void flow(const Json& ir) const {
    std::set<std::string> earlier;
    for (const Json& step : ir["steps"]) {
      if (const std::string from = step.value("fromStep", ""); !from.empty() && !earlier.contains(from)) {
        refuse(
            "fromStep", from,
            "no earlier step is named " + cite(from) + did_you_mean(from, {earlier.begin(), earlier.end()}));
      }
      earlier.insert(step.value("name", ""));
    }
  }

 private:
  // Only the JSON IR can have these.
  void idle_members(const Json& loop) const {
    if (!loop.value("context", Json::object()).value("includeLastFailure", true))
      warn("includeLastFailure", "false",
           "`includeLastFailure: false` does not keep the last failure from the agent");
    for (const Json& rule : loop.value("transitions", Json::array())) {
      for (const Json& action : rule["do"]) {
        for (const auto& [key, owner] : {std::pair{"focus", "reflect"}, std::pair{"warn", "stop"}}) {
          if (action.contains(key) && action["action"] != owner)
            warn(key, action[key], fmt::format("`{}` has an effect only on `{}`", key, owner));
        }
      }
    }
  }

  void command(const Command& command) const {
    if (base::trim(command.written).empty())
      refuse("command", command.written, "a blank command checks nothing");
    if (const std::string odd = lookalike_in(command.written); !odd.empty())
      warn("command", command.written,
           cite(command.written) + " has " + odd + ", which the shell takes for a letter");
    if (command.runs > kMostRuns) refuse("runs", "", fmt::format("a check runs at most {} times", kMostRuns));
  }

  Document& document_;
};

}  // namespace

void vet_source(Source& source, bool outermost) {
  const Vetter vet(source.document);
  vet.config(source.config);
  if (outermost) vet.supervision(Supervision::from_config(source.config));
  if (!outermost) vet.inner_config(source.config);
  // A preset that could not be read has been reported.
  const bool explained =
      std::ranges::count(source.document.diagnostics, Severity::refusal, &Diagnostic::severity) > 0;
  if (source.definitions.empty() && !explained)
    vet.refuse("definitions", "", "there is no loop, pipeline or flow to run");
  source.each_loop([&](const Json& loop) { vet.loop(loop); });
  for (const Json& definition : source.definitions) {
    if (definition["kind"] == "flow") vet.flow(definition);
  }
}

Json settle_git(Sources& sources) {
  Source& first = sources.files.front();
  const Vetter vet(first.document);
  Json git = first.config.value("git", Json::object());
  const bool pushes = git.value("push", git.value("openPr", false));
  bool forbidden = !git.value("push", true);
  const auto heed = [&](const Json& owner) {
    forbidden = forbidden || !owner.value("git", Json::object()).value("push", true);
  };
  for (Source& source : sources.files) {
    heed(source.config);
    source.each_loop(heed);
  }
  if (git.value("commit", "") == "never") {
    vet.warn("commit", "never",
             "`commit never`: the result is a commit in the run's own repository, and none in yours");
    forbidden = true;
  }
  if (git.value("isolation", "") == "in-place")
    vet.warn("isolation", "in-place",
             "`work in place`: the work is in the run's own clone, and `promote` brings it to yours");
  const std::string branch = git.value("branch", "");
  if (is_protected_branch(branch)) {
    if (pushes)
      vet.refuse("branch", "", "nothing is ever pushed to " + cite(branch) + "; name another branch");
    if (!pushes) vet.warn("branch", "", "`promote` uses " + cite(branch) + " only if its --to says so");
  }
  if (forbidden && (pushes || git.value("openPr", false))) {
    vet.warn("git", "",
             "nothing is pushed and no pull request is opened, as another `git` line rules it out");
    git["push"] = git["openPr"] = false;
  }
  if (Supervision::from_config(first.config).orchestrated) {
    if (forbidden || is_protected_branch(branch) || !git.value("openPr", true)) {
      vet.warn("mode", "", "`mode: orchestrator` opens no pull request, as a `git` line rules it out");
    } else {
      git["openPr"] = true;
    }
  }
  return git;
}

}  // namespace bulkhead::policy::loopflow
