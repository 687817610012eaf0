#include "policy/formats/loopspec/step_reader.h"

#include <algorithm>
#include <cctype>

#include "base/json.h"

namespace bulkhead::policy::loopspec {
namespace {

// In the order of Step::Kind.
const base::Strings kStepKinds{"agent", "shell", "http", "breakpoint", "sleep", "reduce"};
const base::Strings kHarnessNames{"llm",          "claude-code", "codex", "opencode", "antigravity",
                                  "cursor-agent", "pi",          "cli",   "internal"};
const base::Strings kRoots{"state", "inputs", "env", "meta", "iteration"};
// Other runtimes compile an alias to a JavaScript name, and a file should mean the same to all.
constexpr std::string_view kReservedAliases =
    " await break case catch class const continue debugger default delete do else enum export extends false "
    "finally for function if implements import in instanceof interface let new null package private "
    "protected public return static super switch this throw true try typeof var void while with yield and or "
    "not ctx spec runtime ";
// The request's own framing, which a header of the file's would contradict.
const base::Strings kFramingHeaders{"host",       "content-length", "transfer-encoding",
                                    "connection", "upgrade",        "expect"};

bool is_listed(const base::Strings& words, const std::string& word) {
  return std::ranges::find(words, word) != words.end();
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

Step::Kind step_kind(const std::string& name) {
  return static_cast<Step::Kind>(std::ranges::find(kStepKinds, name) - kStepKinds.begin());
}

// The mode of every run under LoopSpec's own runtime, unless a program that embeds it names another.
constexpr const char* kRunMode = "nonInteractive";

}  // namespace

std::string read_id(const Field& field) {
  std::string id = field.text();
  if (!is_made_of(id, "_.:-")) field.error("bad-id", "may have only letters, digits and `_.:-`");
  return id;
}

StepReader::StepReader(const Spec& declared, const Field& gates) : declared_(declared) {
  for (const Field& gate : gates.elements())
    unplaced_gates_[gate["after"] ? gate["after"].text() : ""].push_back(gate);
}

std::vector<Step> StepReader::body(const Field& list) {
  std::vector<Step> steps;
  for (const Field& element : list.elements()) steps.push_back(step(element));
  if (steps.empty()) list.error(kSchemaCode, "must list at least one step");
  return steps;
}

Step StepReader::step(const Field& field) {
  Step step{.id = read_id(field["id"]), .when = expression(field["when"])};
  if (!ids_.insert(step.id).second) field["id"].error("dup-id", "repeats " + cite(step.id) + "; rename one");
  if (field["when"].json() != nullptr && !field["when"])
    field["when"].warn("empty-guard",
                       "is empty, so the step always runs; give it an expression, or remove it");
  const std::string kind = field["kind"].choice(kStepKinds);
  if (kind.empty()) return step;
  step.kind = step_kind(kind);
  base::Strings keys = effect(field, step);
  keys.insert(keys.end(), {"id", "kind", "when"});
  if (kind == "agent" || kind == "shell" || kind == "http") {
    keys.insert(keys.end(), {"save", "on_done"});
    bindings(field, step);
  }
  field.allow_keys(keys);
  step.gates = gates_after(step.id);
  return step;
}

Step StepReader::action(const Field& field, const base::Strings& kinds, std::string_view incomplete_code) {
  Step step{.id = field.key()};
  const std::string kind = field["kind"].choice(kinds);
  if (kind.empty()) return step;
  step.kind = step_kind(kind);
  const std::string needed = kind == "shell" ? "cmd" : kind == "http" ? "request" : "prompt";
  if (!field[needed] || *field[needed].json() == base::Json("")) {
    field.error(incomplete_code, "is of the kind " + kind + ", so it needs `" + needed + "`");
    return step;
  }
  step.harness = "llm";
  base::Strings keys = effect(field, step);
  keys.emplace_back("kind");
  field.allow_keys(keys);
  return step;
}

// Returns the keys that the step's kind has.
base::Strings StepReader::effect(const Field& field, Step& step) {
  switch (step.kind) {
    case Step::Kind::agent:
      if (field["harness"] || step.harness.empty()) step.harness = field["harness"].choice(kHarnessNames);
      step.prompt = text(field["prompt"]);
      if (field["allowed-tools"]) step.allowed_tools = field["allowed-tools"].texts();
      if (step.harness == kInternalHarness)
        field["harness"].warn("no-effect",
                              "is `internal`, so no agent reads the prompt, and the result is `{}`");
      return {"harness", "prompt", "allowed-tools"};
    case Step::Kind::shell:
      shell(field, step);
      return {"cmd", "args"};
    case Step::Kind::http:
      step.request = request(field["request"]);
      step.envelope = field["envelope"].flag();
      return {"request", "envelope"};
    case Step::Kind::breakpoint:
      step.breakpoint = gate(field);
      return {"ask", "strategy", "auto_approve_in"};
    case Step::Kind::sleep:
      if (!field["for"] == !field["until"])
        field.error("sleep-shape", "needs exactly one of `for` and `until`");
      if (field["for"]) step.length = field["for"].duration();
      step.subject = expression(field["until"]);
      return {"for", "until"};
    case Step::Kind::reduce:
      break;
  }
  reduce(field, step);
  return {"over", "as", "body"};
}

void StepReader::reduce(const Field& field, Step& step) {
  if (!field["over"]) field["over"].text();
  step.subject = expression(field["over"]);
  const std::string& alias = step.alias = field["as"] ? field["as"].text() : "item";
  const bool taken = is_listed(kRoots, alias) || declared_.state.contains(alias) ||
                     declared_.inputs.contains(alias) ||
                     kReservedAliases.find(" " + alias + " ") != std::string_view::npos;
  if (field["as"] && (taken || !is_identifier(alias)))
    field["as"].error("bad-alias", "must be a plain name that is no keyword, root, input or state variable");
  aliases_.push_back(alias);
  step.body = body(field["body"]);
  aliases_.pop_back();
}

void StepReader::shell(const Field& field, Step& step) const {
  std::optional<std::vector<Template>> args;
  if (field["args"]) args.emplace();
  for (const Field& argument : field["args"].elements()) args->push_back(text(argument));
  try {
    step.command = Command(text(field["cmd"]), std::move(args));
  } catch (const Error& error) {
    field["cmd"].error("bad-expr", std::string("can't be run: ") + error.what());
  }
}

RequestTemplate StepReader::request(const Field& field) const {
  field.allow_keys({"method", "url", "headers", "body"});
  RequestTemplate request{.method = field["method"].choice({"GET", "POST", "PUT", "PATCH", "DELETE"}),
                          .url = text(field["url"])};
  for (const Field& header : field["headers"].members()) {
    const std::string name = base::to_lower(header.key());
    if (!is_made_of(name, "!#$%&'*+-.^_`|~") || is_listed(kFramingHeaders, name))
      header.error("bad-header", "is not a header that a loop may set; remove it");
    request.headers[name] = text(header);
  }
  if (field["body"]) request.body = data(field["body"], /*in_request=*/true);
  if (request.body && request.method == "GET") field["body"].error(kSchemaCode, "can't be sent with a GET");
  return request;
}

void StepReader::bindings(const Field& field, Step& step) const {
  for (const Field& save : field["save"].members()) {
    check_target(save, save.key(), {});
    const std::string path = save.text();
    const auto& keys = step.save.emplace_back(save.key(), parse_json_path(path)).second;
    if (!keys) save.warn("jsonpath", "can never match: write keys between dots, each with at most one `[N]`");
    if (keys && !path.starts_with('$')) save.warn("jsonpath", "should start with `$`");
  }
  const Field done = field["on_done"];
  done.allow_keys({"incr", "set", "append"});
  if (done["incr"]) {
    step.increment = done["incr"].text();
    check_target(done["incr"], step.increment, {"int", "number"});
  }
  for (const Field& set : done["set"].members()) {
    check_target(set, set.key(), {});
    check_constant(set, step.set.emplace_back(set.key(), mutation(set)).second);
  }
  for (const Field& append : done["append"].members()) {
    check_target(append, append.key(), {"list"});
    step.append.emplace_back(append.key(), mutation(append));
  }
}

Gate StepReader::gate(const Field& field) const {
  if (field["strategy"] && field["strategy"].choice({"single", "first-wins", "quorum"}) == "quorum")
    field["strategy"].warn("gate-strategy", "names no number of people, so the first answer decides");
  const Field modes = field["auto_approve_in"];
  const base::Strings listed = modes.texts();
  const bool automatic = is_listed(listed, kRunMode);
  if (automatic)
    modes.warn("auto-approval", "lists `nonInteractive`, so the gate passes and nobody is asked");
  if (!automatic && !listed.empty())
    modes.warn("no-auto-approval",
               "has no effect: every run's mode is `nonInteractive`, so the gate waits for a person");
  return {.ask = text(field["ask"]), .automatic = automatic};
}

std::vector<Gate> StepReader::gates_after(const std::string& id) {
  std::vector<Gate> gates;
  const auto found = unplaced_gates_.extract(id);
  if (!found) return gates;
  for (const Field& field : found.mapped()) {
    field.allow_keys({"after", "when", "ask", "strategy", "auto_approve_in"});
    gates.push_back(gate(field));
    gates.back().when = expression(field["when"]);
  }
  return gates;
}

std::vector<Gate> StepReader::final_gates() {
  std::vector<Gate> gates = gates_after("");
  for (const auto& [id, fields] : unplaced_gates_) {
    for (const Field& gate : fields)
      gate["after"].error("gate-ref", "names " + cite(id) + ", which is no step");
  }
  return gates;
}

std::optional<Expression> StepReader::expression(const Field& field) const {
  if (!field) return std::nullopt;
  try {
    Expression parsed = Expression::parse(field.text());
    check_references(field, parsed.references());
    return parsed;
  } catch (const Error& error) {
    field.error("bad-expr", std::string("is not one expression: ") + error.what());
    return std::nullopt;
  }
}

Template StepReader::text(const Field& field) const {
  try {
    Template parsed = Template::parse(field.text());
    check_references(field, parsed.references());
    return parsed;
  } catch (const Error& error) {
    field.error("bad-expr", std::string("has a bad `${...}`: ") + error.what());
    return {};
  }
}

Data StepReader::mutation(const Field& field) const {
  return field.json()->is_string() ? Data{.text = text(field)} : data(field, /*in_request=*/false);
}

// Within a request's body, every text is a template. Within a mutation, only `$expr` is more than data.
Data StepReader::data(const Field& field, bool in_request) const {
  const base::Json& json = *field.json();
  if (json.is_string() && in_request) return {.text = text(field)};
  if (!json.is_structured()) return {.constant = Value::from_json(json)};
  if (json.contains("$expr") && !in_request) {
    if (json.size() > 1 || !field["$expr"])
      field.error("bad-expr", "must have one expression as `$expr`, and no other key");
    return {.expression = expression(field["$expr"])};
  }
  Data whole{.constant = Value(json.is_array() ? Value::Kind::list : Value::Kind::object, {})};
  for (const Field& part : json.is_array() ? field.elements() : field.members()) {
    whole.names.push_back(part.key());
    whole.parts.push_back(data(part, in_request));
  }
  return whole;
}

// LoopSpec defines what these store, whatever the variable's type, so a misfit is no error.
void StepReader::check_constant(const Field& field, const Data& written) const {
  const auto found = declared_.state.find(field.key());
  if (found == declared_.state.end() || written.expression) return;
  const Type& type = found->second.type;
  if (written.text && !written.text->holes.empty()) {
    if (type.is_text() || type.name == "json") return;
    field.warn("type-mismatch", "stores text, as a template always does, in a variable of the type " +
                                    type.text() + "; write `{$expr: ...}` to keep the value's type");
  } else if (!type.admits(Value::from_json(*field.json()))) {
    field.warn("type-mismatch", "is not of the type " + type.text());
  }
}

void StepReader::check_references(const Field& field, const std::vector<Reference>& references) const {
  for (const Reference& reference : references) {
    const std::string& root = reference.front();
    const std::string reads = "reads " + cite(base::join(reference, "."));
    if (root == "state" || root == "inputs") {
      const Declarations& declared = root == "state" ? declared_.state : declared_.inputs;
      if (reference.size() == 1 || !declared.contains(reference[1]))
        field.error("bad-ref", reads + ", which is not declared under `" +
                                   (root == "state" ? "state.vars`" : "inputs`"));
    } else if (!is_listed(kRoots, root) && !is_listed(aliases_, root)) {
      field.error("bad-ref",
                  reads + ", but a name starts with " + base::join(kRoots, ", ") +
                      " or the item of an enclosing reduce; write a shell's variable without braces");
    }
  }
}

void StepReader::check_target(const Field& field, const std::string& name, const base::Strings& types) const {
  const auto found = declared_.state.find(name);
  if (found == declared_.state.end()) {
    field.error("bad-binding", "writes " + cite(name) + ", which is not declared under `state.vars`");
  } else if (!types.empty() && !is_listed(types, found->second.type.name)) {
    field.error("bad-binding", "needs " + cite(name) + " to be of the type " + base::join(types, " or "));
  }
}

}  // namespace bulkhead::policy::loopspec
