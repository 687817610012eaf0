#include "policy/formats/loopspec/reader.h"

#include <algorithm>
#include <limits>

#include "policy/formats/loopspec/cron.h"
#include "policy/formats/loopspec/grading.h"
#include "policy/formats/loopspec/idle_keys.h"
#include "policy/formats/loopspec/outlets.h"
#include "policy/formats/loopspec/step_reader.h"

namespace bulkhead::policy::loopspec {
namespace {

using base::Json;

constexpr std::int64_t kLargestCount = 1'000'000'000;

Declarations read_declarations(const Field& map, const std::string& value_key, const base::Strings& keys) {
  Declarations all;
  for (const Field& field : map.members()) {
    field.allow_keys(keys);
    if (!is_identifier(field.key()))
      field.error("bad-name", "must be named with letters, digits and `_`, and start with no digit");
    if (field["description"]) field["description"].text();
    const auto type = Type::parse(field["type"].text());
    if (!type)
      field["type"].error("bad-type", "must be string, int, number, boolean, json, list or enum[a,b]");
    Declaration& declared =
        all[field.key()] = {.type = type.value_or(Type{"json"}), .required = field["required"].flag()};
    const Field value = field[value_key];
    const bool is_state = value_key == "init";
    if (value.json() != nullptr || is_state)
      declared.initial = value ? Value::from_json(*value.json()) : Value(nullptr);
    if ((value || is_state) && !declared.type.admits(declared.initial))
      value.error("bad-init", "must be of the type " + declared.type.text());
  }
  return all;
}

// The parts that describe the loop and steer nothing in a run.
void read_description(const Field& document, Spec& spec) {
  const Field meta = document["meta"];
  meta.allow_keys({"name", "version", "description"});
  Variables members{{"name", Value(spec.id)}, {"version", Value(std::string("0.1.0"))}};
  for (const Field& member : meta.members()) members[member.key()] = Value(member.text());
  spec.meta = Value(Value::Kind::object, {members.begin(), members.end()});

  const Field provenance = document["provenance"];
  provenance.allow_keys({"factory_version", "source", "run_id", "recipe"});
  provenance["recipe"].allow_keys({"name", "version"});
  if (provenance) spec.provenance = Value::from_json(*provenance.json());

  const Field target = document["target"];
  target.allow_keys({"runtime", "emit"});
  if (target["runtime"])
    spec.target =
        target["runtime"].choice({"standalone", "babysitter", "claude-code", "claude-native", "n8n"});
  for (const Field& surface : target["emit"].elements()) {
    if (surface.choice({"cli", "skill", "doctor"}) == "skill") spec.emits_skill = true;
  }
}

void read_schedule(const Field& schedule, Spec& spec) {
  schedule.allow_keys({"mode", "cron"});
  if (schedule["mode"]) spec.schedule = schedule["mode"].choice({"manual", "cron", "watch", "forever"});
  if (!schedule["cron"]) {
    if (spec.schedule == "cron") schedule.error("cron-missing", "has the mode cron, so it needs `cron`");
    return;
  }
  spec.cron = schedule["cron"].text();
  try {
    Cron::parse(spec.cron);
  } catch (const Error& error) {
    schedule["cron"].error("bad-cron", std::string("is not a cron expression: ") + error.what());
  }
}

Json usual_caps(const Spec& spec) {
  const bool polls = spec.pattern == "poll-until" || spec.schedule == "watch" || spec.schedule == "forever";
  const int iterations = polls                                                    ? 288
                         : spec.pattern == "map-reduce" || spec.pattern == "cron" ? 100
                         : spec.pattern == "loop-until-dry"                       ? 50
                                                                                  : 25;
  return {{"max_iterations", iterations},
          {"budget", {{"tokens", 200'000}, {"usd", 5}, {"wallclock", polls ? "24h" : "1h"}}}};
}

Caps read_caps(const Field& field, const StepReader& reader) {
  field.allow_keys({"max_iterations", "no_progress", "budget", "on_cap_exceeded"});
  Caps caps{.max_iterations = static_cast<int>(field["max_iterations"].integer(1, kLargestCount))};
  if (const Field stall = field["no_progress"]) {
    stall.allow_keys({"fingerprint", "max_repeats"});
    if (!stall["fingerprint"]) stall["fingerprint"].text();
    caps.fingerprint = reader.expression(stall["fingerprint"]);
    caps.max_repeats = static_cast<int>(stall["max_repeats"].integer(1, kLargestCount));
  }
  const Field budget = field["budget"];
  budget.allow_keys({"tokens", "usd", "wallclock"});
  if (budget["tokens"]) caps.tokens = budget["tokens"].integer(1, std::numeric_limits<std::int64_t>::max());
  if (budget["usd"]) caps.usd = budget["usd"].amount();
  if (budget["wallclock"]) caps.wallclock = budget["wallclock"].duration();
  if (const Field action = field["on_cap_exceeded"]) {
    const std::string name = action.choice({"fail", "breakpoint", "exit-clean"});
    if (name == "fail") caps.on_exceeded = Caps::Action::fail;
    if (name == "exit-clean") caps.on_exceeded = Caps::Action::exit_clean;
  }
  return caps;
}

void read_terminate(const Field& terminate, StepReader& reader, Spec& spec) {
  if (!terminate) return terminate.error("no-terminate", "is missing: give it a `signal` and an `until`");
  terminate.allow_keys({"signal", "until", "on_exit"});
  spec.signal = terminate["signal"].choice({"oracle", "state-predicate", "llm-judge", "self-assess"});
  if (!terminate["until"]) terminate["until"].text();
  spec.until = reader.expression(terminate["until"]);
  if (terminate["on_exit"])
    spec.on_exit = reader.action(terminate["on_exit"], {"shell", "http", "agent"}, "exit-action");
}

void read_observe(const Field& observe, StepReader& reader, Spec& spec) {
  observe.allow_keys({"trace", "hooks", "notify"});
  spec.traced = !observe["trace"] || observe["trace"].choice({"journal", "none"}) == "journal";
  observe["hooks"].allow_keys({"completed"});
  if (const Field hook = observe["hooks"]["completed"])
    spec.on_completed = reader.action(hook, {"shell", "http"}, kSchemaCode);
  if (observe["notify"])
    observe["notify"].warn("inert-notify", "sends nothing in any runtime; use the top-level `notify`");
}

Spec read_spec(const Field& document, Diagnostics& findings) {
  document.allow_keys({"loopspec", "id", "meta", "pattern", "inputs", "state", "body", "terminate", "caps",
                       "schedule", "retry", "gates", "observe", "target", "provenance", "artifacts",
                       "notify"});
  if (const Field version = document["loopspec"]; !version || *version.json() != 0.1) version.choice({"0.1"});
  Spec spec{.id = read_id(document["id"]),
            .pattern = document["pattern"].choice({"react", "plan-execute-reflect", "evaluator-optimizer",
                                                   "loop-until-dry", "map-reduce", "poll-until", "cron",
                                                   "gauntlet"})};
  read_description(document, spec);
  read_schedule(document["schedule"], spec);
  spec.inputs =
      read_declarations(document["inputs"], "default", {"type", "required", "default", "description"});
  const Field state = document["state"];
  state.allow_keys({"store", "vars"});
  if (state["store"]) state["store"].choice({"journal"});
  spec.state = read_declarations(state["vars"], "init", {"type", "init", "description"});

  StepReader reader(spec, document["gates"]);
  spec.body = reader.body(document["body"]);
  spec.final_gates = reader.final_gates();
  read_terminate(document["terminate"], reader, spec);
  read_observe(document["observe"], reader, spec);
  const Json usual = usual_caps(spec);
  spec.caps = read_caps(document["caps"] ? document["caps"] : Field(usual, nullptr, findings), reader);
  spec.caps.injected = !document["caps"];

  const Field retry = document["retry"];
  retry.allow_keys({"max", "backoff_ms"});
  if (retry["max"]) spec.retries = static_cast<int>(retry["max"].integer(0, 1000));
  if (retry["backoff_ms"]) spec.backoff = Duration(retry["backoff_ms"].integer(0, kLargestCount));
  spec.artifacts = read_artifacts(document["artifacts"]);
  spec.notify = read_notify(document["notify"]);
  return spec;
}

Json with_defaults(Json document, const Spec& spec) {
  document["meta"] = spec.meta.json();
  if (spec.caps.injected) document["caps"] = usual_caps(spec);
  if (document["caps"]["on_cap_exceeded"].is_null()) document["caps"]["on_cap_exceeded"] = "breakpoint";
  document["schedule"]["mode"] = spec.schedule;
  document["target"]["runtime"] = spec.target;
  document["observe"]["trace"] = spec.traced ? "journal" : "none";
  return document;
}

std::function<void(RunSettings&)> lowering(const Spec& spec) {
  const bool names_agents = std::ranges::any_of(spec.steps(), [](const Step* step) {
    return step->kind == Step::Kind::agent && step->harness != "cli" && step->harness != kInternalHarness;
  });
  return [id = spec.id, caps = spec.caps, names_agents](RunSettings& settings) {
    settings.loop.name = id;
    settings.loop.max_iterations = caps.max_iterations;
    if (caps.usd) settings.budget.usd = *caps.usd;
    if (caps.tokens) settings.budget.tokens = caps.tokens;
    // The operator's usual agent is for a file that leaves the choice open.
    if (names_agents) settings.loop.agent = settings.loop.exec = "";
  };
}

}  // namespace

bool recognises(const LoopText& file) {
  if (!file.yaml)
    return file.text.starts_with("loopspec:") || file.text.find("\nloopspec:") != std::string_view::npos;
  return file.yaml->find("loopspec") != nullptr ||
         (file.yaml->find("body") != nullptr && file.yaml->find("pattern") != nullptr);
}

Reading read(const LoopText& file) {
  Reading reading{.diagnostics = file.yaml_errors,
                  .extra = {{"grounding", nullptr}, {"caps", nullptr}, {"score", nullptr}}};
  if (!file.yaml) return reading;
  Diagnostics& findings = reading.diagnostics;
  const Json json = to_json(*file.yaml);
  const Field document(json, &*file.yaml, findings);
  const Spec spec = read_spec(document, findings);
  // Where the shape is wrong, the other findings would mostly be its echoes.
  const auto is_shape = [](const Diagnostic& found) { return found.code == kSchemaCode; };
  if (std::ranges::any_of(findings, is_shape)) {
    std::erase_if(findings, std::not_fn(is_shape));
    return reading;
  }
  const Grade graded = grade(spec, document);
  report_idle_keys(spec, document);
  reading.normalized = with_defaults(json, spec);
  reading.extra["caps"] = reading.normalized["caps"];
  if (document["terminate"]) reading.extra["grounding"] = graded.grounding;
  if (has_errors(findings)) return reading;

  reading.extra.update({{"score", graded.score}, {"grade", std::string(1, graded.letter())}});
  if (spec.caps.usd) reading.requests.push_back({Request::Kind::budget_usd, Value(*spec.caps.usd).text()});
  reading.program = json;
  reading.lower = lowering(spec);
  reading.default_budget = spec.caps.injected;
  return reading;
}

Spec load(const Json& program) {
  Diagnostics findings;
  Spec spec = read_spec(Field(program, nullptr, findings), findings);
  if (has_errors(findings)) {
    throw Halt(HaltReason::workspace_invalid, "this release can't read the run's loop file; start a new run");
  }
  return spec;
}

Spec load(const FrozenFile& file) {
  return load(base::parse_json(file.program).value_or(Json()));
}

}  // namespace bulkhead::policy::loopspec
