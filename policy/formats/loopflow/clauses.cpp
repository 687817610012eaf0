#include "policy/formats/loopflow/clauses.h"

#include <array>
#include <map>

#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr auto kPredicateForms = std::to_array<Form>({
    {R"(the test "{target}" passes[ {#runs} time[s]])", R"({"type": "test"})"},
    {R"("{command}" (passes|succeeds)[ {#runs} time[s]])", R"({"type": "command", "expect": "exit-zero"})"},
    {R"("{command}" finds nothing[ {#runs} time[s]])", R"({"type": "command", "expect": "empty"})"},
    {R"(a human confirms "{description}")", R"({"type": "human"})"},
    {R"(the skill "{skill}" (approves|scores {#minScore}[ or more]))"
     "[ on the {subject=output|trajectory}][ by {#judges} judge[s]]",
     R"({"type": "skill", "expect": "approve"})"},
});

constexpr auto kConditionForms = std::to_array<Form>({
    {"it passes and [the ]goal is met", R"({"on": "pass", "requireGoalMet": true})"},
    {"it passes", R"({"on": "pass"})"},
    {"it (fails|breaks)", R"({"on": "fail"})"},
    {"[it is |it gets ](blocked|stuck)", R"({"on": "blocked"})"},
});

constexpr auto kActionForms = std::to_array<Form>({
    {R"(stop[ and warn "{warn}"])", R"({"action": "stop"})"},
    {"reflect[ on {focus}]", R"({"action": "reflect"})"},
    {"(plan[ again]|replan)", R"({"action": "plan"})"},
    {"act[ again]", R"({"action": "act"})"},
    {"observe", R"({"action": "observe"})"},
    {"ask [a |the ]human", R"({"action": "ask-human"})"},
});

constexpr auto kHookForms = std::to_array<Form>({
    {"before each cycle:_{predicate}", R"({"at": "before-cycle"})"},
    {"after plan:_{predicate}", R"({"at": "after-plan"})"},
    {"after act:_{predicate}", R"({"at": "after-act"})"},
    {"after observe:_{predicate}", R"({"at": "after-observe"})"},
    {"on commit:_{predicate}", R"({"at": "on-commit"})"},
    {"on push:_{predicate}", R"({"at": "on-push"})"},
    {"on stop:_{predicate}", R"({"at": "on-stop"})"},
});

constexpr auto kGitForms = std::to_array<Form>({
    {"work in place", R"({"isolation": "in-place"})"},
    {R"(work on a branch[ "{branch}"])", R"({"isolation": "branch"})"},
    {R"(work in a worktree[ "{branch}"])", R"({"isolation": "worktree"})"},
    {"commit when (the goal is met|done)", R"({"commit": "done"})"},
    {"commit each {commit=cycle|story}"},
    {"(commit never|do not commit)", R"({"commit": "never"})"},
    {"push[ when done]", R"({"push": true})"},
    {"do not push", R"({"push": false})"},
    {"open a (pull request|pr)", R"({"openPr": true})"},
});

constexpr auto kObserveForms = std::to_array<Form>({
    {"trace[ every cycle]", R"({"trace": true})"},
    {"meter (tokens and cost|tokens|cost)", R"({"meter": true})"},
    {R"(stop and warn if cost exceeds ("{costCap}"|{costCap}))"},
});

constexpr auto kCapForms = std::to_array<Form>({
    {"[cap ]cpu[ at] {cpu}[_core[s]]"},
    {"[cap ]memory[ at] {memory}"},
    {"[cap ]time[ at] {time}"},
});

Json require_form(std::span<const Form> forms, std::string_view text, const Statement& at,
                  std::string_view expected) {
  auto meaning = match_any(forms, text);
  if (!meaning) not_understood({.line = at.line, .text = text}, expected);
  return std::move(*meaning);
}

Json read_form_block(std::span<const Form> forms, Block lines, Document& document,
                     std::string_view expected) {
  Json block = Json::object();
  while (!lines.empty()) {
    const Statement& statement = lines.take();
    const Json members = require_form(forms, statement.text, statement, expected);
    document.mark(members, statement.line);
    block.update(members);
  }
  return block;
}

}  // namespace

Json read_predicate(std::string_view text, const Statement& at) {
  Json predicate =
      require_form(kPredicateForms, text, at,
                   R"(`"CMD" passes`, `"CMD" finds nothing`, `the test "T" passes`, )"
                   R"(`the skill "S" approves` or `a human confirms "D"`, with no " in a string)");
  for (const char* count : {"runs", "judges"}) {
    if (predicate.value(count, 0) <= 1) predicate.erase(count);
  }
  return predicate;
}

Json read_check(std::string_view text, const Statement& at) {
  if (match("(the test|the skill|a human)[ {rest}]", text) ||
      (text.starts_with('"') && match("{command} (passes|succeeds|finds nothing)[ {#runs} time[s]]", text))) {
    return read_predicate(text, at);
  }
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) text = text.substr(1, text.size() - 2);
  return {{"type", "command"}, {"command", text}, {"expect", "exit-zero"}};
}

Json read_condition(std::string_view text, const Statement& at) {
  return require_form(kConditionForms, text, at, "`it passes`, `it fails` or `blocked`");
}

Json read_actions(std::string_view text, const Statement& at) {
  constexpr std::string_view kExpected = "stop, reflect, plan, act, observe or `ask a human`";
  Json actions = Json::array();
  for (const std::string& action : split_list(text, {"then"}))
    actions.push_back(require_form(kActionForms, action, at, kExpected));
  if (actions.empty()) not_understood(at, kExpected);
  return actions;
}

Json read_cycle(std::string_view text, const Statement& at) {
  constexpr std::string_view kExpected = "plan, act or observe";
  constexpr std::array kStep{Form{"{step=plan|act|observe}"}};
  Json cycle = Json::array();
  for (const std::string& step : split_list(text, {"then"}))
    cycle.push_back(require_form(kStep, step, at, kExpected)["step"]);
  if (cycle.empty()) not_understood(at, kExpected);
  return cycle;
}

Json read_models(std::string_view text, const Statement& at, Document& document) {
  constexpr std::string_view kExpected = "`fast MODEL`, `strong MODEL`, or a phase and one of those tiers";
  constexpr auto kClauses = std::to_array<Form>({
      {"{tier=fast|strong} {model}"},
      {"{phase=plan|act|reflect|also|all} {tier=fast|strong}"},
      {"observe[ {unused}]"},
  });
  Json models = Json::object();
  Json for_all;
  for (const std::string& clause : split_list(text)) {
    const Json said = require_form(kClauses, clause, at, kExpected);
    const std::string phase = said.value("phase", "");
    const std::string model = said.value("model", "");
    if (phase.empty() && model.empty()) {
      document.report(Severity::warning, "models",
                      cite(clause) + " has no effect: checks call no model, and judges use that of `act`",
                      at.line);
    }
    if (model.find_first_of(" \t") != std::string::npos) not_understood({at.line, "", clause}, kExpected);
    if (!model.empty()) models["tiers"][said["tier"].get<std::string>()] = model;
    if (!phase.empty()) (phase == "all" ? for_all : models["phases"][phase]) = said["tier"];
  }
  for (const char* phase : {"plan", "act", "reflect", "also"}) {
    if (!for_all.is_null() && !models["phases"].contains(phase)) models["phases"][phase] = for_all;
  }
  return models;
}

Json read_hook(const Statement& statement) {
  Json hook = require_form(kHookForms, statement.text, statement,
                           "`before each cycle:`, `after plan:`, `after act:`, `after observe:`, "
                           "`on commit:`, `on push:` or `on stop:`");
  hook["predicate"] = read_predicate(hook["predicate"].get<std::string>(), statement);
  if (const Json& type = hook["predicate"]["type"]; type != "command" && type != "test")
    throw SyntaxError(statement,
                      "a hook must be a command or a test; put other predicates under `done when`");
  return hook;
}

std::string action_class(std::string_view word) {
  static const std::map<std::string, std::string> classes{
      {"edits", "edit"},         {"editing", "edit"},   {"migration", "migrate"}, {"migrations", "migrate"},
      {"pushes", "push"},        {"pushing", "push"},   {"deploys", "deploy"},    {"deployment", "deploy"},
      {"deployments", "deploy"}, {"deletes", "delete"}, {"deletion", "delete"},   {"deletions", "delete"}};
  if (word.ends_with('.')) word.remove_suffix(1);
  const auto found = classes.find(base::to_lower(word));
  return found == classes.end() ? base::to_lower(word) : found->second;
}

Json read_git(Block lines, Document& document) {
  return read_form_block(kGitForms, lines, document,
                         "`work on a branch`, `commit when done`, `push`, `open a pull request` or the like");
}

Json read_observe(Block lines, Document& document) {
  return read_form_block(kObserveForms, lines, document,
                         "`trace`, `meter tokens and cost` or `stop and warn if cost exceeds $N`");
}

Json read_sandbox(Block lines, Document& document) {
  Json sandbox = Json::object();
  while (!lines.empty()) {
    const Statement& statement = lines.take();
    Json members = Json::object();
    if (match("no network[ access]", statement.text)) {
      members["network"] = "none";
    } else if (const auto allowed = match(R"(allow egress to "{egress}"[ only])", statement.text)) {
      members["network"] = "allowlist";
      sandbox["egress"].push_back((*allowed)["egress"]);
      document.mark(*allowed, statement.line);
    } else if (const auto denied = match("cannot reach {@unreachable}", statement.text)) {
      sandbox["@unreachable"].push_back((*denied)["@unreachable"]);
      document.mark(*denied, statement.line);
    } else if (match("cap {caps}", statement.text)) {
      for (const std::string& cap : split_list(statement.text, {"and"}))
        members.update(
            require_form(kCapForms, cap, statement, "`cpu at 2 cores`, `memory at 4g` or `time at 10m`"));
    } else {
      not_understood(statement, R"(`no network`, `allow egress to "HOST"`, `cap ...` or `cannot reach ...`)");
    }
    document.mark(members, statement.line);
    sandbox.update(members);
  }
  return sandbox;
}

}  // namespace bulkhead::policy::loopflow
