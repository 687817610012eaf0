#include "policy/formats/loopspec/spec.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/json.h"
#include "policy/formats/loop_file/diagnostic.h"

namespace bulkhead::policy::loopspec {
namespace {

void collect_steps(const std::vector<Step>& body, std::vector<const Step*>& all) {
  for (const Step& step : body) {
    all.push_back(&step);
    collect_steps(step.body, all);
  }
}

// Text is taken as it is, and any other type as JSON.
Value input_value(const std::string& name, const Type& type, const std::string& text) {
  const std::string wrong = fmt::format("--input {} takes a value of the type {}", name, type.text());
  if (type.is_text()) {
    if (!type.admits(Value(text))) throw UsageError(wrong);
    return Value(text);
  }
  const auto json = base::parse_json(text);
  try {
    if (Value value = json ? Value::from_json(*json) : Value(); type.admits(value)) return value;
  } catch (const Error& error) {
    throw UsageError("--input " + name + ": " + error.what());
  }
  throw UsageError(wrong + ", written as JSON");
}

}  // namespace

std::optional<Type> Type::parse(std::string_view text) {
  text = base::trim(text);
  for (const char* name : {"string", "int", "number", "boolean", "json", "list"}) {
    if (text == name) return Type{name};
  }
  if (!text.starts_with("enum[") || !text.ends_with(']')) return std::nullopt;
  std::string listed(text.substr(5, text.size() - 6));
  std::ranges::replace(listed, '|', ',');
  Type type{"enum"};
  for (const std::string_view choice : base::split(listed, ',')) {
    if (!base::trim(choice).empty()) type.choices.emplace_back(base::trim(choice));
  }
  return type.choices.empty() ? std::nullopt : std::optional(type);
}

bool Type::admits(const Value& value) const {
  switch (value.kind()) {
    case Value::Kind::undefined:
      return false;
    case Value::Kind::null:
      return name != "list";
    case Value::Kind::boolean:
      return name == "json" || name == "boolean";
    case Value::Kind::list:
      return name == "json" || name == "list";
    case Value::Kind::object:
      return name == "json";
    case Value::Kind::text:
      return name == "json" || name == "string" || std::ranges::count(choices, value.text()) > 0;
    case Value::Kind::number:
      break;
  }
  return name == "json" || name == "number" ||
         (name == "int" && std::trunc(value.number()) == value.number());
}

std::optional<Value> Type::adopt(const Value& value) const {
  if (value.is(Value::Kind::undefined) || admits(value)) return value;
  if (value.is(Value::Kind::list) || value.is(Value::Kind::object)) return std::nullopt;
  const std::string written(base::trim(value.text()));
  Value read(written);
  if (!is_text()) {
    const auto json = base::parse_json(written);
    read = json && !json->is_null() ? Value::from_json(*json) : Value();
  }
  return admits(read) ? std::optional(read) : std::nullopt;
}

std::string Type::text() const {
  return choices.empty() ? name : "enum[" + base::join(choices, ",") + "]";
}

std::vector<const Step*> Spec::steps() const {
  std::vector<const Step*> all;
  collect_steps(body, all);
  if (on_exit) all.push_back(&*on_exit);
  if (on_completed) all.push_back(&*on_completed);
  return all;
}

bool Spec::watches() const {
  if (schedule == "cron") return pattern == "poll-until" || pattern == "cron";
  return schedule != "manual";
}

Duration Spec::cadence() const {
  const auto all = steps();
  const auto nap = std::ranges::find_if(all, [](const Step* step) { return step->length.count() > 0; });
  return nap == all.end() ? std::chrono::minutes(15) : (*nap)->length;
}

Value Spec::bind_inputs(const base::Strings& given) const {
  base::Strings names;
  Variables values;
  for (const auto& [name, input] : inputs) {
    names.push_back(name);
    if (!input.initial.is(Value::Kind::undefined)) values[name] = input.initial;
  }
  for (const std::string& setting : given) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw UsageError("write --input NAME=VALUE");
    const std::string name = setting.substr(0, equals);
    if (!inputs.contains(name))
      throw UsageError("the loop file has no input " + cite(name) + did_you_mean(name, names));
    values[name] = input_value(name, inputs.at(name).type, setting.substr(equals + 1));
  }
  base::Strings missing;
  for (const auto& [name, input] : inputs) {
    if (input.required && !values.contains(name)) missing.push_back("--input " + name + "=VALUE");
  }
  if (!missing.empty()) throw UsageError("the loop file requires " + base::join(missing, " "));
  return {Value::Kind::object, {values.begin(), values.end()}};
}

}  // namespace bulkhead::policy::loopspec
