#include "runner/outlets/orchestrators/n8n.h"

#include <chrono>

#include <fmt/format.h>

#include "base/crypto.h"
#include "base/json.h"
#include "policy/formats/loopspec/cron.h"

namespace bulkhead::runner {
namespace {

using base::Json;
using policy::loopspec::Spec;

// A workflow's nodes, on a grid, and the wires between them.
class Canvas {
 public:
  struct Node {
    std::string name;
    std::string type;
    double version = 1;
    int column = 0;
    int row = 0;
  };

  Json& add(const Node& node, Json parameters) {
    constexpr int kSpacing = 220;
    nodes_.push_back({{"name", node.name},
                      {"type", "n8n-nodes-base." + node.type},
                      {"typeVersion", node.version},
                      {"position", {node.column * kSpacing, node.row * kSpacing}},
                      {"parameters", std::move(parameters)}});
    return nodes_.back();
  }

  // Each call wires the next output of `from`.
  void wire(const std::string& from, const std::string& to) {
    const Json input{{"node", to}, {"type", "main"}, {"index", 0}};
    wires_[from]["main"].push_back(Json::array({input}));
  }

  Json workflow(const std::string& id, const std::string& name) const {
    return {{"id", id},        {"name", name},          {"active", false},
            {"nodes", nodes_}, {"connections", wires_}, {"settings", {{"executionOrder", "v1"}}}};
  }

 private:
  Json nodes_ = Json::array();
  Json wires_ = Json::object();
};

// n8n evaluates a parameter that starts with `=`. What that yields is not evaluated again.
std::string n8n_expression(std::string_view code) {
  return "={{ " + std::string(code) + " }}";
}

// A brace could end the expression around it.
std::string n8n_literal(const std::string& text) {
  std::string literal;
  for (const char letter : base::to_text(Json(text))) {
    literal += letter == '{' ? "\\u007b" : letter == '}' ? "\\u007d" : std::string(1, letter);
  }
  return literal;
}

// `words` is the code of the script's further arguments. Each reaches the shell in single quotes.
Json step_command(const base::Path& script, const std::string& words) {
  constexpr std::string_view kQuoted =
      R"(.map(word => `'` + String(word).split(`'`).join(`'"'"'`) + `'`).join(" "))";
  return {{"command", n8n_expression(fmt::format(R"(["sh", {}, 0, {}]{})", n8n_literal(script.string()),
                                                 words, kQuoted))}};
}

Json start_command(const Spec& spec, const base::Path& script) {
  // `--input` reads text as it is, except for these.
  Json json_inputs = Json::array();
  for (const auto& [name, input] : spec.inputs) {
    if (input.type.name == "json") json_inputs.push_back(name);
  }
  return step_command(script,
                      fmt::format(R"("{}", "n8n-" + $execution.id + "-" + $now.toMillis(), )"
                                  R"(...Object.entries($json).filter(input => input[1] !== null))"
                                  R"(.flatMap(input => ["--input", input[0] + "=" + )"
                                  R"((typeof input[1] === "string" && !{}.includes(input[0]) )"
                                  R"(? input[1] : JSON.stringify(input[1]))]))",
                                  spec.schedule == "manual" ? "start" : "fire", base::to_text(json_inputs)));
}

// The operator fills these in. A null leaves an input to its default.
Json input_fields(const Spec& spec) {
  Json inputs = Json::object();
  for (const auto& [name, input] : spec.inputs) inputs[name] = nullptr;
  return {{"mode", "raw"}, {"jsonOutput", base::to_text(inputs, 2)}};
}

// n8n's intervals are whole units within the next larger one.
Json schedule_rule(const Spec& spec) {
  using namespace std::chrono;
  if (!spec.cron.empty())
    return {{"field", "cronExpression"}, {"expression", policy::loopspec::Cron::parse(spec.cron).text()}};
  const auto every = [](const std::string& unit, auto length) {
    return Json{{"field", unit}, {unit + "Interval", length.count()}};
  };
  const policy::Duration pause = spec.cadence();
  if (pause <= seconds(59)) return every("seconds", ceil<seconds>(pause));
  if (pause <= minutes(59)) return every("minutes", ceil<minutes>(pause));
  if (pause <= hours(23)) return every("hours", ceil<hours>(pause));
  return every("days", ceil<days>(pause));
}

Json gate_fields() {
  const auto field = [](const char* name, std::string_view code) {
    return Json{{"id", name}, {"name", name}, {"type", "string"}, {"value", n8n_expression(code)}};
  };
  const Json fields = Json::array({
      field("run_id", "$json.run.run_id"),
      field("gate", "String($json.run.gate ? $json.run.gate.gate : 0)"),
      field("question",
            R"($json.run.gate ? $json.run.gate.question : $json.run.message + ". Resume the run?")"),
      field("form", "$execution.resumeFormUrl"),
  });
  return {{"assignments", {{"assignments", fields}}}};
}

Json gate_form() {
  const Json answers = Json::array({Json{{"option", "Approve"}}, Json{{"option", "Reject"}}});
  const Json fields = Json::array({
      // All of an execution's gates have one address, and a page left open must not answer a later one.
      Json{{"fieldType", "hiddenField"},
           {"fieldName", "Gate"},
           {"fieldValue", n8n_expression("$('Gate').last().json.gate")}},
      Json{{"fieldLabel", "Answer"},
           {"fieldType", "dropdown"},
           {"fieldOptions", {{"values", answers}}},
           {"requiredField", true}},
      Json{{"fieldLabel", "Name"}, {"requiredField", true}},
      Json{{"fieldLabel", "Note"}, {"fieldType", "textarea"}},
  });
  // The description is HTML.
  constexpr std::string_view kQuestion =
      R"($('Gate').last().json.question.split("&").join("&amp;").split("<").join("&lt;"))";
  return {{"resume", "form"},
          {"formTitle", n8n_expression(R"("bulkhead run " + $('Gate').last().json.run_id + " asks")")},
          {"formDescription", n8n_expression(kQuestion)},
          {"formFields", {{"values", fields}}},
          {"options", {{"appendAttribution", false}}}};
}

void add_start(Canvas& canvas, const Spec& spec, const base::Path& script) {
  canvas.add({"By hand", "manualTrigger", 1, 0, 0}, Json::object());
  canvas.wire("By hand", "Inputs");
  if (spec.schedule != "manual") {
    canvas.add({"Schedule", "scheduleTrigger", 1.2, 0, 1},
               {{"rule", {{"interval", Json::array({schedule_rule(spec)})}}}});
    canvas.wire("Schedule", "Inputs");
  }
  canvas.add({"Inputs", "set", 3.4, 1, 0}, input_fields(spec));
  canvas.wire("Inputs", "Run");
  canvas.add({"Run", "executeCommand", 1, 2, 0}, start_command(spec, script));
  canvas.wire("Run", "Status");
}

void add_outcomes(Canvas& canvas) {
  const Json status{{"id", "run"},
                    {"name", "run"},
                    {"type", "object"},
                    {"value", n8n_expression("JSON.parse($json.stdout)")}};
  canvas.add({"Status", "set", 3.4, 3, 0}, {{"assignments", {{"assignments", Json::array({status})}}}});
  canvas.wire("Status", "Outcome");
  constexpr std::string_view kOutput =
      R"($json.run.exit_status === 0 ? 0 : $json.run.exit_status === 11 ? 3 : )"
      R"($json.run.phase === "skipped" ? 2 : 1)";
  canvas.add({"Outcome", "switch", 3.2, 4, 0},
             {{"mode", "expression"}, {"numberOutputs", 4}, {"output", n8n_expression(kOutput)}});
  for (const char* next : {"Done", "Failed", "Already running", "Gate"}) canvas.wire("Outcome", next);
  canvas.add({"Done", "noOp", 1, 5, -2}, Json::object());
  constexpr std::string_view kFailure =
      R"(["bulkhead", $json.run.run_id, $json.run.halt_reason || $json.run.phase, )"
      R"($json.run.message || ($json.run.errors || []).join("; ")].filter(part => part).join(": "))";
  canvas.add({"Failed", "stopAndError", 1, 5, -1}, {{"errorMessage", n8n_expression(kFailure)}});
  canvas.add({"Already running", "noOp", 1, 5, 0}, Json::object());
}

void add_gate(Canvas& canvas, const base::Path& script, const std::string& id) {
  canvas.add({"Gate", "set", 3.4, 5, 1}, gate_fields());
  canvas.wire("Gate", "Wait");
  canvas.add({"Wait", "wait", 1.1, 6, 1}, gate_form())["webhookId"] = id;
  canvas.wire("Wait", "Answer");
  canvas.add({"Answer", "executeCommand", 1, 7, 1},
             step_command(script, R"($json.Answer === "Approve" ? "yes" : "no", )"
                                  R"($('Gate').last().json.run_id, $json.Gate || "none", )"
                                  R"js(($json.Name || "nobody") + " (n8n)", $json.Note || "")js"));
  canvas.wire("Answer", "Status");
}

}  // namespace

std::string n8n_workflow(const Spec& spec, const base::Path& step_script) {
  // The same at each compilation, so that an import replaces the workflow's earlier version.
  const std::string id = base::sha256_hex(step_script.string()).substr(0, 16);
  Canvas canvas;
  add_start(canvas, spec, step_script);
  add_outcomes(canvas);
  add_gate(canvas, step_script, id);
  return base::to_text(canvas.workflow(id, "bulkhead " + spec.id.substr(0, 64)), 2) + "\n";
}

}  // namespace bulkhead::runner
