#include "policy/formats/loopflow/loop_body.h"

#include <algorithm>
#include <array>

#include "policy/formats/loopflow/clauses.h"
#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

// One line of a loop, and all that reading it may need.
struct BodyLine {
  const Statement& statement;
  Json said;  // what its pattern captured
  Block& following;
  Json& loop;
  Document& document;

  std::string text() const { return said["text"]; }
  void set(const std::string& key, const Json& value) const {
    if (loop.contains(key) && loop[key] != value) {
      const bool restricts = key == "git" || key == "@gate";
      document.report(restricts ? Severity::refusal : Severity::warning, "repeated",
                      cite(statement.text) + " replaces an earlier line of its loop; make one of the two",
                      statement.line);
    }
    loop[key] = value;
    document.mark({{key, value}}, statement.line);
  }
  void add(const std::string& key, const Json& value) const {
    loop[key].push_back(value);
    document.mark({{key, value}}, statement.line);
  }
};

struct BodyRule {
  std::string_view pattern;
  void (*read)(const BodyLine&);
  bool wraps = false;  // whether its text may go on in the next line
};

std::string with_continuations(const Statement& first, std::string text, Block& following);

void read_done_when(const BodyLine& line) {
  Json predicate = read_predicate(line.text(), line.statement);
  if (!line.following.empty() && line.following.peek().indent.size() > line.statement.indent.size()) {
    if (const auto bar = match("the bar:_{text}", line.following.peek().text)) {
      const Statement& rubric = line.following.take();
      if (predicate["type"] != "skill")
        throw SyntaxError(rubric,
                          "`the bar:` is for a skill's predicate, and " + cite(line.text()) + " is none");
      predicate["bar"] = with_continuations(rubric, (*bar)["text"], line.following);
    }
  }
  line.add("doneWhen", predicate);
}

void read_context(const BodyLine& line) {
  Json& context = line.loop["context"];
  if (context.is_null()) context = Json::object();
  context.erase("files");
  context.erase("includeLastFailure");
  for (const std::string& listed : split_list(line.text())) {
    const std::string item = match("[and ]{item}", listed).value_or(Json::object()).value("item", listed);
    if (match("the last failure", item)) {
      context["includeLastFailure"] = true;
    } else {
      context["files"].push_back(item);
    }
  }
}

// The IR has the last line's list alone, but what any line names must not change.
void read_knowledge(const BodyLine& line) {
  Json& context = line.loop["context"];
  context["knowledge"] = split_list(line.text());
  for (const std::string& item : split_list(line.text())) context["@knowledge"].push_back(item);
}

// Returns the words that say nothing that it knows.
std::string take_policy(std::string text, Json& policy) {
  const auto add = [&](const char* key, std::string_view classes) {
    for (const std::string& name : split_list(classes, {"and", "or"}))
      policy[key].push_back(action_class(name));
  };
  if (const auto allowed = match("allow {classes} automatically[_{rest}]", text)) {
    add("auto", (*allowed)["classes"].get<std::string>());
    text = allowed->value("rest", "");
  }
  const auto asked = match("[,|;|.]_[but |and ]ask me before {classes}", text);
  if (!asked) return text == "." ? "" : text;
  const std::string classes = (*asked)["classes"];
  add("confirm", classes.substr(0, classes.find('.')));
  const auto next_sentence = classes.find(". ");
  // The IR ends at any full stop, but the person must be asked about `index.html`, not about `index`.
  add("@confirm", classes.substr(0, next_sentence));
  return next_sentence == std::string::npos ? "" : classes.substr(next_sentence + 2);
}

void read_policy(const BodyLine& line) {
  Json& policy = line.loop["policy"];
  if (policy.is_null()) policy = Json::object();
  if (const std::string rest = take_policy(std::string(line.statement.text), policy); !rest.empty()) {
    line.document.report(Severity::refusal, "policy",
                         cite(rest) +
                             " can't be enforced; write `allow CLASSES automatically` or "
                             "`ask me before CLASSES`",
                         line.statement.line);
  }
}

void read_rule(const BodyLine& line) {
  Json rule = line.said.contains("threshold")
                  ? Json{{"on", "attempts"}, {"threshold", line.said["threshold"]}}
                  : read_condition(line.said["condition"].get<std::string>(), line.statement);
  rule["do"] = read_actions(line.text(), line.statement);
  line.add("transitions", rule);
}

void read_hooks(const BodyLine& line) {
  for (Block hooks = line.following.require_children(line.statement); !hooks.empty();)
    line.add("hooks", read_hook(hooks.take()));
}

using Line = const BodyLine&;
constexpr auto kBodyRules = std::to_array<BodyRule>({
    {"goal:_{text}", [](Line line) { line.set("goal", line.text()); }, true},
    {"done when {text}", read_done_when},
    {"(check|verify):_{text}",
     [](Line line) { line.add("doneWhen", read_check(line.text(), line.statement)); }},
    {"(look at|look in|in|files|context):_{text}", read_context, true},
    {"knowledge:_{text}", read_knowledge, true},
    {"example[s]:_{text}", [](Line line) { line.loop["context"]["examples"] = split_list(line.text()); },
     true},
    {"(allow|ask me before)[ {text}]", read_policy},
    {"[then ]each cycle:_{text}",
     [](Line line) { line.set("cycle", read_cycle(line.text(), line.statement)); }},
    {"also[ do]:_{text}", [](Line line) { line.set("also", split_list(line.text())); }, true},
    {"use skill[s]:_{text}", [](Line line) { line.set("skills", split_list(line.text(), {"and"})); }},
    {R"(use tools from [the ]"{text}"[ server])", [](Line line) { line.add("tools", line.text()); }},
    {R"((remember|keep a memory) in "{file}")", [](Line line) { line.set("memory", line.said); }},
    {R"(plan from "{text}")",
     [](Line line) { line.set("planSource", {{"type", "file"}, {"path", line.text()}}); }},
    {"a human approves the plan first", [](Line line) { line.set("humanPlan", true); }},
    {"a human reviews before stopping", [](Line line) { line.set("humanReviewBeforeStop", true); }},
    {"a human approves before {text}", [](Line line) { line.set("@gate", "approve before " + line.text()); }},
    {"when {condition}:_{text}", read_rule},
    {"after {#threshold} tries:_{text}", read_rule},
    {"hooks[:]", read_hooks},
    {"git[:]",
     [](Line line) {
       line.set("git", read_git(line.following.require_children(line.statement), line.document));
     }},
    {"models:_{text}",
     [](Line line) { line.set("models", read_models(line.text(), line.statement, line.document)); }},
});

const BodyRule* find_rule(const Statement& statement) {
  const auto* found = std::ranges::find_if(
      kBodyRules, [&](const BodyRule& rule) { return match(rule.pattern, statement.text).has_value(); });
  return found == kBodyRules.end() ? nullptr : found;
}

// Only a line that starts exactly beneath the text goes on with it, so a mistyped statement stays an error.
std::string with_continuations(const Statement& first, std::string text, Block& following) {
  const std::size_t column = first.indent.size() + first.text.size() - text.size();
  while (!following.empty() && following.peek().indent.size() == column &&
         find_rule(following.peek()) == nullptr)
    text.append(" ").append(following.take().text);
  return text;
}

}  // namespace

Json read_loop_body(const Statement& header, Block body, const Json& config, Document& document) {
  Json loop{{"kind", "loop"}, {"name", nullptr}};
  const Statement& first = body.empty() ? header : body.peek();
  while (!body.empty()) {
    const Statement& statement = body.take();
    const BodyRule* rule = find_rule(statement);
    if (rule == nullptr) {
      not_understood(statement,
                     "a loop's line, such as `goal:`, `done when`, `when it fails:` or `after N tries:`");
    }
    Json said = *match(rule->pattern, statement.text);
    if (rule->wraps) said["text"] = with_continuations(statement, said["text"], body);
    rule->read({statement, std::move(said), body, loop, document});
  }
  if (!loop.contains("goal")) throw SyntaxError(first, cite(header.text) + " needs a `goal:` line");
  if (!loop.contains("cycle")) loop["cycle"] = config.value("cycle", Json{"plan", "act", "observe"});
  apply_rigor(config.value("rigor", ""), loop);
  return loop;
}

}  // namespace bulkhead::policy::loopflow
