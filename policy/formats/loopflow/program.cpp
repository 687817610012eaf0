#include "policy/formats/loopflow/program.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "policy/formats/loopflow/phrase.h"
#include "policy/halt.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

// A member that is missing or null reads as an object with nothing in it.
const Json& part(const Json& object, const char* key) {
  static const Json nothing = Json::object();
  return object.contains(key) && !object[key].is_null() ? object[key] : nothing;
}

base::Strings texts(const Json& object, const char* key) {
  base::Strings items = object.value(key, base::Strings());
  for (std::string& item : items) {
    if (item.starts_with("and ")) item.erase(0, 4);
  }
  return items;
}

// Also reads phrases such as "I migrate" and "deleting files" as the classes that they name.
base::Strings classes(const Json& policy, const char* key) {
  base::Strings names;
  for (const std::string& phrase : texts(policy, key)) {
    const auto known = match(
        "[i |you |any |all |file ]{class=edit|delet|push|migrat|deploy}"
        "[e|s|es|ing|ion[s]|ment[s]][ files| anything]",
        phrase);
    std::string name = known ? known->value("class", "") : phrase;
    if (name == "delet" || name == "migrat") name += 'e';
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

std::string gate_of(const Json& owner) {
  if (!owner.contains("gate") || owner["gate"].is_null()) return "";
  const std::string message = owner["gate"].value("message", "");
  return message.empty() ? "approve before " + owner.value("name", "") : message;
}

// A scanner that fails has not found nothing. Only grep is known to say "no match" with status 1.
std::string finding_nothing(const std::string& command) {
  const bool is_grep = match("[git ](grep|egrep|fgrep|rg) {arguments}", command).has_value();
  return fmt::format(R"(found=$(sh -c {} 2>&1); status=$?; printf %s "$found"; )"
                     R"([ $status -le {} ] || exit $status; case $found in *[![:space:]]*) exit 1; esac)",
                     base::shell_quote(command), is_grep ? 1 : 0);
}

Command command_from_ir(const Json& predicate) {
  const std::string written = predicate["type"] == "test"
                                  ? "npm test -- " + base::shell_quote(predicate.value("target", ""))
                                  : predicate.value("command", "");
  return {.written = written,
          .script = predicate.value("expect", "") == "empty" ? finding_nothing(written) : written,
          .runs = std::max(1, predicate.value("runs", 1))};
}

void add_predicate(Loop& loop, const Json& predicate) {
  if (predicate["type"] == "human") {
    loop.confirmations.push_back(predicate["description"]);
  } else if (predicate["type"] == "skill") {
    SkillReview review{.skill = predicate["skill"],
                       .bar = predicate.value("bar", ""),
                       .of_trajectory = predicate.value("subject", "") == "trajectory",
                       .judges = std::max(1, predicate.value("judges", 1))};
    if (predicate.contains("minScore")) review.min_score = predicate["minScore"].get<int>();
    loop.reviews.push_back(std::move(review));
  } else {
    loop.commands.push_back(command_from_ir(predicate));
  }
}

Rule rule_from_ir(const Json& ir) {
  Rule rule{.on = ir.value("requireGoalMet", false) ? "met" : ir.value("on", ""),
            .threshold = ir.value("threshold", 0)};
  for (const Json& action : ir["do"]) {
    if (action["action"] == "stop") rule.actions.push_back({Action::Kind::stop, action.value("warn", "")});
    if (action["action"] == "reflect")
      rule.actions.push_back({Action::Kind::reflect, action.value("focus", "")});
    if (action["action"] == "ask-human") rule.actions.push_back({Action::Kind::ask_human, ""});
  }
  return rule;
}

std::map<std::string, std::string> models_by_phase(const Json& of_file, const Json& of_loop) {
  Json models = of_file;
  models.update(of_loop, /*merge_objects=*/true);
  std::map<std::string, std::string> chosen;
  for (const std::string phase : {"plan", "act", "reflect", "also"}) {
    const std::string tier = part(models, "phases").value(phase, phase == "act" ? "strong" : "fast");
    chosen[phase] = part(models, "tiers").value(tier, "");
  }
  return chosen;
}

// A plan that must be read or approved needs a step before the first act, and a predicate needs one to be
// observed in.
void complete_cycle(Loop& loop) {
  base::Strings& cycle = loop.cycle;
  const bool plans_first = std::ranges::find(cycle, "plan") < std::ranges::find(cycle, "act");
  if ((loop.human_plan || !loop.plan_file.empty()) && !plans_first) cycle.insert(cycle.begin(), "plan");
  if (loop.has_predicate() && std::ranges::count(cycle, "observe") == 0) cycle.emplace_back("observe");
}

Pipeline pipeline_from_ir(const Json& ir, const Json& config, const Json& git) {
  Pipeline pipeline{.name = ir["name"]};
  Json group;
  for (const Json& stage : ir["stages"]) {
    const Json previous = std::exchange(group, stage.value("parallelGroup", Json()));
    if (group.is_null() || group != previous) pipeline.groups.emplace_back();
    Loop& loop = pipeline.groups.back().emplace_back(loop_from_ir(stage["loop"], config, git));
    loop.name = stage["name"];
    loop.gate = gate_of(stage);
  }
  return pipeline;
}

Definition definition_from_ir(const Json& ir, const Json& config, const Json& git) {
  if (ir["kind"] == "loop") return loop_from_ir(ir, config, git);
  if (ir["kind"] == "pipeline") return pipeline_from_ir(ir, config, git);
  Flow flow{.name = ir["name"]};
  for (const Json& step : ir["steps"]) {
    // The reader has refused it, and only `validate` goes on.
    if (!step.contains("@file")) continue;
    flow.steps.push_back({.name = step["name"],
                          .gate = gate_of(step),
                          .from_step = step.value("fromStep", ""),
                          .source = part(step, "forEach").value("source", ""),
                          .file = step["@file"]});
  }
  return flow;
}

// These had no effect in version 1, and a run that is resumed must do as its journal says that it did.
void forget_later_keys(Json& ir) {
  if (!ir.is_structured()) return;
  if (ir.is_object()) {
    for (const char* key : {"requireGoalMet", "trace", "meter"}) ir.erase(key);
  }
  for (Json& member : ir) forget_later_keys(member);
}

}  // namespace

bool Rule::stops() const {
  return std::ranges::count(actions, Action::Kind::stop, &Action::kind) > 0;
}

const std::string& Program::name() const {
  return std::visit([](const auto& first) -> const std::string& { return first.name; },
                    files.front().definitions.front());
}

void Program::each_loop(const std::function<void(const Loop&)>& visit) const {
  for (const File& file : files) {
    for (const Definition& definition : file.definitions) {
      if (const auto* loop = std::get_if<Loop>(&definition)) visit(*loop);
      if (const auto* pipeline = std::get_if<Pipeline>(&definition)) {
        for (const auto& group : pipeline->groups) std::ranges::for_each(group, visit);
      }
    }
  }
}

Loop loop_from_ir(const Json& ir, const Json& config, const Json& git) {
  const Json& context = part(ir, "context");
  const Json& policy = part(ir, "policy");
  const std::string cadence = part(config, "git").value("commit", git.value("commit", ""));
  Loop loop{.name = ir.value("name", Json()).is_string() ? ir.value("name", "") : "loop",
            .goal = ir["goal"],
            .gate = ir.value("@gate", ""),
            .cycle = ir["cycle"],
            .human_plan = ir.value("humanPlan", false),
            .human_review = ir.value("humanReviewBeforeStop", false),
            .allowed = classes(policy, "auto"),
            .asked = classes(policy, policy.contains("@confirm") ? "@confirm" : "confirm"),
            .look_at = texts(context, "files"),
            .looks_at_last_failure = context.value("includeLastFailure", false),
            .knowledge = texts(context, context.contains("@knowledge") ? "@knowledge" : "knowledge"),
            .examples = texts(context, "examples"),
            .also = texts(ir, "also"),
            .skills = texts(ir, "skills"),
            .tools = texts(ir, "tools"),
            .memory_file = part(ir, "memory").value("file", ""),
            .plan_file = part(ir, "planSource").value("path", ""),
            .models = models_by_phase(part(config, "models"), part(ir, "models")),
            .commits_each_cycle = part(ir, "git").value("commit", cadence) == "cycle",
            .traced = part(config, "observe").value("trace", false),
            .metered = part(config, "observe").value("meter", false)};
  for (std::string& document : texts(context, "docs")) loop.look_at.push_back(std::move(document));
  for (const Json& predicate : part(ir, "doneWhen")) add_predicate(loop, predicate);
  for (const Json& hook : part(ir, "hooks"))
    loop.hooks.push_back({hook["at"], command_from_ir(hook["predicate"])});
  for (const Json& rule : part(ir, "transitions")) loop.rules.push_back(rule_from_ir(rule));
  complete_cycle(loop);
  return loop;
}

Program program_from_json(const Json& frozen) {
  if (frozen["version"] > kProgramVersion)
    throw Halt(HaltReason::workspace_invalid, "another release started this run; resume it with that one");
  Json files = frozen["files"];
  if (frozen["version"] == 1) forget_later_keys(files);
  const Json& git = frozen["git"];
  const bool pull_request = git.value("openPr", false);
  Program program{.texts = frozen["texts"],
                  .loops = frozen["loops"],
                  .git = {.branch = git.value("branch", ""),
                          .commits_each_story = git.value("commit", "") == "story",
                          .push = git.value("push", pull_request),
                          .pull_request = pull_request},
                  .supervision = Supervision::from_config(files.front()["config"]),
                  .runs_as = frozen["declared"].value("runsAs", ""),
                  .unreachable = texts(part(frozen["declared"], "sandbox"), "unreachable"),
                  .declared = frozen["declared"]};
  for (const Json& file : files) {
    const Json& config = file["config"];
    program.files.push_back({.folder = file["folder"], .target = config.value("target", "")});
    for (const Json& definition : file["definitions"])
      program.files.back().definitions.push_back(definition_from_ir(definition, config, git));
  }
  return program;
}

bool is_protected_branch(std::string_view branch) {
  return match("(main|master|head|{kind=fetch_head|orig_head|merge_head}|@)", branch) ||
         match("(-|refs/|heads/|tags/|remotes/|origin/|upstream/){rest}", branch);
}

}  // namespace bulkhead::policy::loopflow
