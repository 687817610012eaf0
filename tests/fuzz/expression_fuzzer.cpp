// Reads each input as a LoopSpec expression, a template, a command, a request, a path and a cron line. Each
// must give a result or an Error, and no value may end up in a script's text.

#include "base/json.h"
#include "policy/formats/loopspec/command.h"
#include "policy/formats/loopspec/cron.h"
#include "policy/formats/loopspec/request_template.h"
#include "tests/fuzz/fuzzing.h"

void bulkhead::fuzz(std::string_view input) {
  using namespace policy::loopspec;
  const Value object = Value::from_json(base::Json::parse(R"({"a": [1, "é", null], "b": {"c": 0.5}})"));
  const Scope scope{.state = {{"o", object}, {"n", Value(3.0)}, {"s", Value(std::string("'\"$(x)"))}}};
  const Scope other{.state = {{"n", Value(4.0)}, {"s", Value(std::string("y"))}}};
  const auto attempt = [](const auto& work) {
    try {
      work();
    } catch (const Error&) {
      return;
    }
  };
  attempt([&] {
    require(base::parse_json(base::to_text(Expression::parse(input).evaluate(scope).json())).has_value());
  });
  attempt([&] {
    const Command command(Template::parse(input), std::nullopt);
    require(command.render(scope).argv.back().ends_with(command.render(other).argv.back()));
  });
  attempt([&] {
    const Template text = Template::parse(input);
    const RequestTemplate request{.method = "POST", .url = text, .body = Data{.text = text}};
    require(request.render(scope).url.find_first_of(" \r\n") == std::string::npos);
  });
  attempt([&] { require(!cron_to_calendar(input).empty()); });
  if (const auto path = parse_json_path(input)) require(!follow_path(object, *path).is(Value::Kind::null));
}
