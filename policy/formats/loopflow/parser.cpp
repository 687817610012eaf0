#include "policy/formats/loopflow/parser.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "policy/formats/loopflow/characters.h"
#include "policy/formats/loopflow/clauses.h"
#include "policy/formats/loopflow/loop_body.h"
#include "policy/formats/loopflow/phrase.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr auto kConfigForms = std::to_array<Form>({
    {"use [the ]{use}[ method]"},
    {"(run with|runner) {runner}"},
    {"schedule:_{schedule}"},
    {"target:_{target}"},
    {"notify:_{notify}"},
    {"runs as:_{runsAs}"},
    {"live_=_true", R"({"live": true})"},
    {"live_=_false", R"({"live": false})"},
    {"rigor:_{rigor=vibe coding|structured ai-assisted|agentic engineering}"},
    {"mode:_{mode=conductor|orchestrator}"},
});

std::optional<std::string> first_string(std::string_view text) {
  const auto parts = base::split(text, '"');
  return parts.size() < 3 ? std::nullopt : std::optional<std::string>(parts[1]);
}

std::string hyphenated(std::string_view name) {
  base::Strings words;
  for (const std::string_view word : base::split(name, ' ')) {
    if (!word.empty()) words.push_back(base::to_lower(word));
  }
  return base::join(words, "-");
}

// The message of a flow step's gate, if the line is one.
std::optional<std::string> step_gate(const Statement& statement, const std::string& step) {
  const auto gate = match("a human approves[ [the plan ]first| before {what}]", statement.text);
  return gate ? std::optional("approve before " + gate->value("what", step)) : std::nullopt;
}

class Parser {
 public:
  Parser(Document& document, Json config) : document_(document), config_(std::move(config)) {}

  Json file(Block lines) {
    Json definitions = Json::array();
    while (!lines.empty()) {
      const Statement& statement = lines.take();
      if (!statement.indent.empty())
        throw SyntaxError(statement, cite(statement.text) + " is indented, but is within no block");
      if (const auto header =
              match(R"({kind=loop|pipeline|flow}(_[:]| {name}[_:]|"{name}"_[:]))", statement.text)) {
        definitions.push_back(definition(*header, statement, lines));
      } else {
        const Json members = setting(statement, lines);
        for (const auto& [key, value] : members.items()) {
          note_setting(key, statement);
          document_.mark({{key, value.is_object() ? Json() : value}}, statement.line);
        }
        config_.update(members);
      }
    }
    return {{"loopVersion", kIrVersion},
            {"config", config_.empty() ? Json() : config_},
            {"definitions", std::move(definitions)}};
  }

 private:
  // A later setting replaces an earlier one whole, which must not lift a restriction unseen.
  void note_setting(const std::string& key, const Statement& statement) {
    const int earlier = std::exchange(setting_lines_[key], statement.line);
    // These two hold for the definitions that follow them.
    if (earlier == 0 || key == "cycle" || key == "rigor") return;
    const bool restricts = key == "sandbox" || key == "observe" || key == "git";
    document_.report(
        restricts ? Severity::refusal : Severity::warning, "repeated",
        cite(statement.text) + " replaces line " + std::to_string(earlier) + "; make one of the two",
        statement.line);
  }

  Json setting(const Statement& statement, Block& following) {
    const std::string_view text = statement.text;
    if (match("git[:]", text)) return {{"git", read_git(following.require_children(statement), document_)}};
    if (match("observe[:]", text))
      return {{"observe", read_observe(following.take_children(statement), document_)}};
    if (match("sandbox[:]", text))
      return {{"sandbox", read_sandbox(following.take_children(statement), document_)}};
    if (const auto said = match("each cycle:_{steps}", text))
      return {{"cycle", read_cycle((*said)["steps"].get<std::string>(), statement)}};
    if (const auto said = match("models:_{clauses}", text))
      return {{"models", read_models((*said)["clauses"].get<std::string>(), statement, document_)}};
    if (auto members = match_any(kConfigForms, text)) {
      if (members->contains("runner")) (*members)["runner"] = hyphenated(members->value("runner", ""));
      return std::move(*members);
    }
    if (match("rigor:_[{level}]", text))
      not_understood(statement, "`vibe coding`, `structured ai-assisted` or `agentic engineering`");
    if (match("mode:_[{mode}]", text)) not_understood(statement, "`conductor` or `orchestrator`");
    not_understood(statement, "`loop`, `pipeline`, `flow` or a setting; a loop's own lines are indented");
  }

  Json definition(const Json& said, const Statement& header, Block& following) {
    const auto quoted = first_string(header.text);
    const auto parts = base::split(header.text, '"');
    if (quoted && (parts.size() > 3 || match("[{words}]_:_{statement}", parts[2])))
      throw SyntaxError(header, "put what follows the name on an indented line of its own");
    if (said["kind"] == "loop") {
      Json loop = read_loop_body(header, following.take_children(header), config_, document_);
      if (quoted) loop["name"] = *quoted;
      return loop;
    }
    Json whole{{"kind", said["kind"]}, {"name", quoted.value_or(said.value("name", ""))}};
    Block body = following.require_children(header);
    if (said["kind"] == "pipeline") whole["stages"] = stages(body);
    while (said["kind"] == "flow" && !body.empty()) whole["steps"].push_back(flow_step(body));
    return whole;
  }

  Json stages(Block body) {
    Json list = Json::array();
    for (int groups = 0; !body.empty();) {
      if (!match("stages in parallel[:]", body.peek().text)) {
        list.push_back(stage(body));
        continue;
      }
      const Statement& header = body.take();
      body.require_plain_nesting(header);
      ++groups;
      for (Block group = body.require_children(header); !group.empty();)
        list.emplace_back(stage(group))["parallelGroup"] = groups;
    }
    return list;
  }

  Json stage(Block& lines) {
    const Statement& header = lines.take();
    const auto said = match("stage {name}_:", header.text);
    if (!said) not_understood(header, "`stage NAME:`");
    Json loop = read_loop_body(header, lines.require_children(header), config_, document_);
    const Json gate = loop.contains("@gate") ? Json{{"message", loop["@gate"]}} : Json();
    loop.erase("@gate");
    return {{"name", first_string(header.text).value_or(said->value("name", ""))},
            {"gate", gate},
            {"loop", std::move(loop)}};
  }

  Json flow_step(Block& lines) {
    const Statement& header = lines.take();
    Json step = flow_step_header(header);
    for (Block children = lines.take_children(header); !children.empty();) {
      const Statement& child = children.take();
      const auto run = step.contains("forEach") ? match(R"(run "{ref}")", child.text) : std::nullopt;
      if (const auto gate = step_gate(child, step["name"])) {
        step["gate"] = {{"message", *gate}};
      } else if (run && !step.contains("ref")) {
        step.update(*run);
      } else {
        not_understood(child, R"(`a human approves first` or, beneath `for each`, one `run "FILE"`)");
      }
    }
    if (!step.contains("ref"))
      throw SyntaxError(header, R"(`for each` needs `run "FILE"` indented beneath it)");
    document_.mark(step, header.line);
    return step;
  }

  static Json flow_step_header(const Statement& header) {
    if (const auto each = match(R"([then ]for each {var} in "{source}"[:])", header.text))
      return {{"name", (*each)["var"]}, {"forEach", *each}};
    auto step = match(R"([then ]run "{ref}"[ with the result of {fromStep}]_[:])", header.text);
    if (!step) not_understood(header, R"(`run "FILE"` or `for each NAME in "FILE":`)");
    const std::string ref = (*step)["ref"];
    const std::string file = ref.substr(ref.rfind('/') + 1);
    (*step)["name"] = match("{name}.loop", file).value_or(Json::object()).value("name", file);
    return std::move(*step);
  }

  Document& document_;
  Json config_;
  std::map<std::string, int> setting_lines_;
};

}  // namespace

Document parse_text(std::string_view text, const Json& project) {
  Document document;
  const std::string plain = with_plain_spaces(text);
  try {
    const std::vector<Statement> statements = read_statements(plain, document);
    document.ir = Parser(document, project).file(Block(statements));
  } catch (const SyntaxError& error) {
    document.report(Severity::error, "syntax", error.what(), error.line());
  }
  return document;
}

}  // namespace bulkhead::policy::loopflow
