#include "policy/formats/loopspec/template.h"

namespace bulkhead::policy::loopspec {
namespace {

// The length of the `${...}` that starts the text. A brace in quotes does not close it.
std::size_t hole_length(std::string_view text) {
  char quote = 0;
  for (std::size_t at = 2; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && letter == '}') return at + 1;
    if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (quote != 0 && letter == '\\') {
      ++at;
    } else if (letter == quote) {
      quote = 0;
    }
  }
  throw Error("a `${` is never closed");
}

void add_references(std::vector<Reference>& all, const auto& part) {
  for (auto& reference : part.references()) all.push_back(std::move(reference));
}

}  // namespace

Template Template::parse(std::string_view text) {
  Template parsed;
  for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    parsed.pieces.back() += text.substr(0, start);
    text.remove_prefix(start);
    const std::size_t length = hole_length(text);
    Expression hole = Expression::parse(text.substr(0, length));
    text.remove_prefix(length);
    if (hole.literal == Value(std::string("${"))) {
      parsed.pieces.back() += "${";
    } else {
      parsed.holes.push_back(std::move(hole));
      parsed.pieces.emplace_back();
    }
  }
  parsed.pieces.back() += text;
  return parsed;
}

std::string Template::fill(const Filler& filler) const {
  std::string text = pieces.front();
  for (std::size_t index = 0; index < holes.size(); ++index) {
    extend(text, filler(text, holes[index]));
    text += pieces[index + 1];
  }
  return text;
}

std::string Template::render(const Scope& scope) const {
  return fill([&](std::string_view, const Expression& hole) { return hole.evaluate(scope).text(); });
}

std::vector<Reference> Template::references() const {
  std::vector<Reference> all;
  for (const auto& hole : holes) add_references(all, hole);
  return all;
}

Value Data::evaluate(const Scope& scope) const {
  if (expression) return expression->evaluate(scope);
  if (text) return Value(text->render(scope));
  if (!constant.is(Value::Kind::list) && !constant.is(Value::Kind::object)) return constant;
  Value::Members members;
  for (std::size_t index = 0; index < parts.size(); ++index)
    members.emplace_back(names[index], parts[index].evaluate(scope));
  return {constant.kind(), std::move(members)};
}

std::vector<Reference> Data::references() const {
  std::vector<Reference> all;
  if (expression) add_references(all, *expression);
  if (text) add_references(all, *text);
  for (const auto& part : parts) add_references(all, part);
  return all;
}

std::optional<base::Strings> parse_json_path(std::string_view path) {
  path = base::trim(path);
  if (path.starts_with('$')) path.remove_prefix(1);
  base::Strings keys;
  for (const std::string_view segment : base::split(path, '.')) {
    const std::size_t bracket = segment.find('[');
    const std::string_view key = segment.substr(0, bracket);
    if (key == "*") return std::nullopt;
    if (!key.empty()) keys.emplace_back(key);
    if (bracket == std::string_view::npos) continue;
    const std::string_view index = segment.substr(bracket + 1, segment.size() - bracket - 2);
    if (!segment.ends_with(']') || !base::parse_number<std::size_t>(index)) return std::nullopt;
    keys.emplace_back(index);
  }
  return keys;
}

Value follow_path(Value value, const base::Strings& keys) {
  for (const auto& key : keys) value = value.member(key);
  return value.is(Value::Kind::null) ? Value() : value;
}

}  // namespace bulkhead::policy::loopspec
