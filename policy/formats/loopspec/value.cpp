#include "policy/formats/loopspec/value.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace bulkhead::policy::loopspec {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kLargestExactInteger = 9007199254740992.0;

void require_within_limit(std::size_t size) {
  if (size > kValueSizeLimit)
    throw Error(fmt::format("a value is larger than {} MiB", kValueSizeLimit >> 20));
}

// The shortest digits that read back the same, with an exponent only below 1e-6 and from 1e21.
std::string number_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (number == 0) return "0";
  if (number < 0) return "-" + number_text(-number);
  if (std::isinf(number)) return "Infinity";
  std::string digits(32, '\0');
  std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::scientific);
  const int exponent = std::stoi(digits.substr(digits.find('e') + 1));
  digits.resize(digits.find('e'));
  if (exponent < -6 || exponent > 20) return fmt::format("{}e{:+}", digits, exponent);
  std::erase(digits, '.');
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  const std::size_t whole = exponent + 1;
  return digits.size() > whole ? digits.insert(whole, ".") : digits.append(whole - digits.size(), '0');
}

double text_number(std::string_view written) {
  const std::string text(base::trim(written));
  if (text.empty()) return 0;
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const bool infinite = text == "Infinity" || text == "+Infinity" || text == "-Infinity";
  const std::size_t stray = hexadecimal ? text.find_first_not_of("0123456789abcdefABCDEF", 2)
                                        : text.find_first_not_of("0123456789+-.eE");
  if (!infinite && stray != std::string::npos) return kNotANumber;
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? number : kNotANumber;
}

double utf16_length(std::string_view text) {
  double units = 0;
  for (const unsigned char byte : text) units += byte >= 0xf0 ? 2 : (byte & 0xc0) == 0x80 ? 0 : 1;
  return units;
}

}  // namespace

// Size and depth count a shared member each time that it appears, as writing the value out would.
struct Value::Collection {
  Kind kind = Kind::list;
  Members members;
  std::size_t size = 0;
  std::size_t depth = 1;

  void count(const std::string& name, const Value& value) {
    size += name.size() + sizeof(double) + value.size();
    if (const Collection* inner = value.collection()) depth = std::max(depth, inner->depth + 1);
    require_within_limit(size);
    if (depth > kValueDepthLimit)
      throw Error(fmt::format("a value is nested over {} deep", kValueDepthLimit));
  }
};

Value::Value(std::string text) {
  require_within_limit(text.size());
  data_ = std::move(text);
}

Value::Value(Kind kind, Members members) {
  auto made = std::make_shared<Collection>();
  made->kind = kind;
  for (const auto& [name, value] : members) made->count(name, value);
  made->members = std::move(members);
  data_ = std::move(made);
}

Value Value::from_json(const base::Json& json) {
  if (json.is_boolean()) return Value(json.get<bool>());
  if (json.is_number()) return Value(json.get<double>());
  if (json.is_string()) return Value(json.get<std::string>());
  if (!json.is_structured()) return Value(nullptr);
  Members members;
  members.reserve(json.size());
  for (auto member = json.begin(); member != json.end(); ++member)
    members.emplace_back(json.is_object() ? member.key() : "", from_json(*member));
  return {json.is_object() ? Kind::object : Kind::list, std::move(members)};
}

const Value::Collection* Value::collection() const {
  const auto* shared = std::get_if<std::shared_ptr<Collection>>(&data_);
  return shared == nullptr ? nullptr : shared->get();
}

Value::Kind Value::kind() const {
  const Collection* whole = collection();
  return whole == nullptr ? static_cast<Kind>(data_.index()) : whole->kind;
}

const Value::Members& Value::members() const {
  static const Members none;
  const Collection* whole = collection();
  return whole == nullptr ? none : whole->members;
}

Value Value::member(std::string_view name) const {
  const Members& all = members();
  if (is(Kind::object)) {
    const auto found = std::ranges::find(all, name, &Members::value_type::first);
    return found == all.end() ? Value() : found->second;
  }
  if (name == "length" && is(Kind::text)) return Value(utf16_length(std::get<std::string>(data_)));
  if (name == "length" && is(Kind::list)) return Value(static_cast<double>(all.size()));
  const auto index = base::parse_number<std::size_t>(name);
  return index && *index < all.size() ? all[*index].second : Value();
}

void Value::append(Value element) {
  auto& list = std::get<std::shared_ptr<Collection>>(data_);
  if (list.use_count() > 1) list = std::make_shared<Collection>(*list);
  list->count("", element);
  list->members.emplace_back("", std::move(element));
}

std::size_t Value::size() const {
  if (const auto* text = std::get_if<std::string>(&data_)) return text->size();
  const Collection* whole = collection();
  return whole == nullptr ? 0 : whole->size;
}

bool Value::truthy() const {
  if (const auto* text = std::get_if<std::string>(&data_)) return !text->empty();
  if (collection() != nullptr) return true;
  return number() != 0 && !std::isnan(number());
}

double Value::number() const {
  switch (kind()) {
    case Kind::null:
      return 0;
    case Kind::boolean:
      return std::get<bool>(data_) ? 1 : 0;
    case Kind::number:
      return std::get<double>(data_);
    case Kind::text:
    case Kind::list:
      return text_number(text());
    default:
      return kNotANumber;
  }
}

std::string Value::text() const {
  switch (kind()) {
    case Kind::undefined:
      return "undefined";
    case Kind::number:
      return number_text(number());
    case Kind::text:
      return std::get<std::string>(data_);
    case Kind::list:
      break;
    default:
      return base::to_text(json());
  }
  base::Strings parts;
  for (const auto& [name, element] : members())
    parts.push_back(element.is(Kind::null) || element.is(Kind::undefined) ? "" : element.text());
  return base::join(parts, ",");
}

base::Json Value::json() const {
  if (is(Kind::boolean)) return truthy();
  if (is(Kind::text)) return text();
  if (is(Kind::number) && std::isfinite(number())) {
    const bool whole = std::trunc(number()) == number() && std::abs(number()) <= kLargestExactInteger;
    return whole ? base::Json(static_cast<std::int64_t>(number())) : base::Json(number());
  }
  if (collection() == nullptr) return nullptr;
  base::Json json = is(Kind::list) ? base::Json::array() : base::Json::object();
  for (const auto& [name, value] : members()) {
    if (is(Kind::list)) {
      json.push_back(value.json());
    } else if (!value.is(Kind::undefined)) {
      // The names are distinct, so the search that operator[] makes for each is not needed.
      json.get_ref<base::Json::object_t&>().emplace_back(name, value.json());
    }
  }
  return json;
}

void extend(std::string& text, std::string_view more) {
  require_within_limit(text.size() + more.size());
  text += more;
}

}  // namespace bulkhead::policy::loopspec
