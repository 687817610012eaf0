#include "policy/formats/loop_yml/value_type.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "policy/units.h"

namespace bulkhead::policy {
namespace {

using base::Json;
using ValueKind = ValueType::Kind;

// Where only a boolean can be meant, YAML 1.1's spellings are no risk.
std::optional<bool> typed_boolean(const YamlNode& node) {
  const std::string word = base::to_lower(node.text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool is_same_value(const YamlNode& node, const Json& only) {
  if (only.is_array()) {
    base::Strings items;
    if (node.kind != YamlNode::Kind::list) items.push_back(node.text);
    for (const auto& item : node.items) items.push_back(item.text);
    return std::ranges::is_permutation(items, only.get<base::Strings>());
  }
  if (only.is_null()) return node.kind == YamlNode::Kind::null;
  if (only.is_boolean()) return typed_boolean(node) == only.get<bool>();
  if (only.is_number()) return node.number() == only.get<double>();
  return node.text == only.get<std::string>();
}

// Null when the node is no such value.
Json read_scalar(const ValueType& type, const YamlNode& node) {
  if (!node.is_scalar() || node.kind == YamlNode::Kind::null) return nullptr;
  if (std::ranges::find(type.words, node.text) != type.words.end()) return node.text;
  const double number = node.number().value_or(type.least - 1);
  const bool in_range = number >= type.least && number <= type.most;
  switch (type.kind) {
    case ValueKind::boolean:
      return typed_boolean(node).has_value() ? Json(typed_boolean(node) == true) : Json();
    case ValueKind::integer:
      return in_range && number == std::floor(number) ? Json(static_cast<std::int64_t>(number)) : Json();
    case ValueKind::number:
      return in_range ? Json(number) : Json();
    case ValueKind::text:
      return base::trim(node.text).empty() || node.text.find('\0') != std::string::npos ? Json()
                                                                                        : Json(node.text);
    case ValueKind::duration:
      return parse_duration(node.text) > Duration::zero() ? Json(node.text) : Json();
    default:
      return nullptr;
  }
}

std::string as_written(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::map) return "a block of keys";
  if (node.kind == YamlNode::Kind::list) return "this list";
  return base::trim(node.text).empty() ? "an empty value" : cite(node.text);
}

std::string hint_for(const ValueType& type, const YamlNode& wrong) {
  if (type.list && wrong.kind == YamlNode::Kind::map) return "; put quotes around text that has `: `";
  if ((type.list || type.only.is_array()) && wrong.text.find(',') != std::string::npos)
    return "; put the list in brackets, as in " + cite("[" + wrong.text + "]");
  return wrong.text.empty() ? "" : did_you_mean(wrong.text, type.words);
}

std::string as_yaml(const Json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  return "[" + base::join(value.get<base::Strings>(), ", ") + "]";
}

Json scalar_schema(const ValueType& type) {
  switch (type.kind) {
    case ValueKind::boolean:
      return {{"type", "boolean"}};
    case ValueKind::integer:
      return {{"type", "integer"},
              {"minimum", static_cast<std::int64_t>(type.least)},
              {"maximum", static_cast<std::int64_t>(type.most)}};
    case ValueKind::number:
      return {{"type", "number"}, {"minimum", type.least}, {"maximum", type.most}};
    case ValueKind::word:
      return {{"enum", type.words}};
    case ValueKind::fixed:
      if (!type.only.is_array() || type.only.empty()) return {{"const", type.only}};
      return {{"type", "array"},
              {"items", {{"enum", type.only}}},
              {"minItems", type.only.size()},
              {"uniqueItems", true}};
    default:
      return {{"type", "string"}, {"minLength", 1}};
  }
}

}  // namespace

ValueType ValueType::many() const {
  ValueType type = *this;
  type.list = true;
  return type;
}

ValueType ValueType::or_null() const {
  ValueType type = *this;
  type.nullable = true;
  return type;
}

ValueType ValueType::or_word(const std::string& word) const {
  ValueType type = *this;
  type.words.push_back(word);
  return type;
}

Json ValueType::read(const YamlNode& node) const {
  const auto mismatch = [this](const YamlNode& wrong) {
    return UsageError("takes " + describe() + ", not " + as_written(wrong) + hint_for(*this, wrong));
  };
  const auto one = [&](const YamlNode& item) {
    Json value = read_scalar(*this, item);
    if (value.is_null()) throw mismatch(item);
    return value;
  };
  if (kind == Kind::fixed) {
    if (!is_same_value(node, only)) throw mismatch(node);
    return only;
  }
  if (nullable && node.kind == YamlNode::Kind::null) return nullptr;
  if (!list) return one(node);
  Json values = Json::array();
  if (node.kind != YamlNode::Kind::list) {
    values.push_back(one(node));
    return values;
  }
  for (const auto& item : node.items) values.push_back(one(item));
  return values;
}

std::string ValueType::describe() const {
  base::Strings choices;
  if (kind == Kind::block)
    return shorthand.empty() ? "a block of keys" : "a block of keys, or its `" + shorthand + "`";
  if (kind == Kind::fixed) return "only `" + as_yaml(only) + "`";
  if (kind == Kind::boolean) choices = {"`true`", "`false`"};
  if (kind == Kind::integer) choices = {fmt::format("a whole number from {:.0f} to {:.0f}", least, most)};
  if (kind == Kind::number) choices = {fmt::format("a number from {} to {}", least, most)};
  if (kind == Kind::text) choices = {"text"};
  if (kind == Kind::duration) choices = {"a duration such as `90s`, `30m` or `8h`"};
  for (const auto& word : words) choices.push_back("`" + word + "`");
  if (nullable) choices.emplace_back("`null`");
  if (list) return "a list of " + base::join(choices, ", ");
  const std::string last = choices.back();
  choices.pop_back();
  return choices.empty() ? last : base::join(choices, ", ") + " or " + last;
}

Json ValueType::schema() const {
  Json choices = Json::array({scalar_schema(*this)});
  if (list) choices.push_back({{"type", "array"}, {"items", scalar_schema(*this)}});
  if (kind != Kind::word && !words.empty()) choices.push_back({{"enum", words}});
  if (nullable) choices.push_back({{"type", "null"}});
  return choices.size() == 1 ? choices[0] : Json{{"anyOf", choices}};
}

namespace takes {

ValueType block(const std::string& shorthand) {
  return {.kind = ValueKind::block, .shorthand = shorthand};
}

ValueType boolean() {
  return {.kind = ValueKind::boolean};
}

ValueType integer(double least, double most) {
  return {.kind = ValueKind::integer, .least = least, .most = most};
}

ValueType number(double least, double most) {
  return {.kind = ValueKind::number, .least = least, .most = most};
}

ValueType text() {
  return {.kind = ValueKind::text};
}

ValueType word(const base::Strings& words) {
  return {.kind = ValueKind::word, .words = words};
}

ValueType duration() {
  return {.kind = ValueKind::duration};
}

ValueType dollars() {
  return number(0.000001, 1e9);
}

ValueType only(const Json& value) {
  ValueType type{.kind = ValueKind::fixed};
  type.only = value;
  return type;
}

}  // namespace takes
}  // namespace bulkhead::policy
