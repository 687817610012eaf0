#pragma once

#include <algorithm>
#include <span>

#include "runner/record/field.h"
#include "runner/record/records.h"

// Turns a struct that has STORED_MEMBERS into JSON, and back.
namespace bulkhead::runner::codec {

// An enum's stored names, in the order of its values.
std::span<const std::string_view> names_of(policy::Zone);
std::span<const std::string_view> names_of(policy::Limit);
std::span<const std::string_view> names_of(zones::Ending);
std::span<const std::string_view> names_of(records::CheckKind);
std::span<const std::string_view> names_of(records::Examination::Finding);

// Takes the first name off a list such as "role, stdin_".
std::string next_name(std::string_view& names);

template <typename Value>
concept Optional = requires(Value value) { value.has_value(); };

template <typename Value>
bool is_empty(const Value& value) {
  if constexpr (Optional<Value>) {
    return !value;
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (std::is_scalar_v<Value>) {
    return value == Value{};
  } else {
    return false;
  }
}

template <typename Value>
base::Json to_json(const Value& value) {
  if constexpr (std::is_same_v<Value, policy::HaltReason>) {
    return policy::name(value);
  } else if constexpr (std::is_enum_v<Value>) {
    return names_of(value)[static_cast<std::size_t>(value)];
  } else if constexpr (Optional<Value>) {
    return value ? to_json(*value) : base::Json();
  } else if constexpr (std::is_scalar_v<Value> || std::is_same_v<Value, std::string> ||
                       std::is_same_v<Value, base::Json>) {
    return value;
  } else if constexpr (std::ranges::range<Value>) {
    base::Json list = base::Json::array();
    for (const auto& item : value) list.push_back(to_json(item));
    return list;
  } else {
    base::Json object = base::Json::object();
    if constexpr (!std::is_empty_v<Value>) {
      bool sparse = false;
      const auto put = [&](const std::string& name, const auto& member) {
        if constexpr (requires { Value::kSparseFrom; }) sparse = sparse || name == Value::kSparseFrom;
        if (!sparse || !is_empty(member)) object[name] = to_json(member);
      };
      value.members([&](std::string_view names, const auto&... all) { (put(next_name(names), all), ...); });
    }
    return object;
  }
}

template <typename Value>
void read(Field field, Value& value) {
  if (!field.present()) return;
  if constexpr (std::is_same_v<Value, policy::HaltReason>) {
    value = policy::parse_halt_reason(field.text()).value_or(policy::HaltReason::internal_error);
  } else if constexpr (std::is_enum_v<Value>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, field.text());
    if (found != names.end()) value = static_cast<Value>(found - names.begin());
  } else if constexpr (Optional<Value>) {
    read(field, value.emplace());
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = field.flag();
  } else if constexpr (std::is_integral_v<Value>) {
    if (field.json().is_number_integer()) value = field.json().get<Value>();
  } else if constexpr (std::is_floating_point_v<Value>) {
    value = field.number();
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = field.text();
  } else if constexpr (std::is_same_v<Value, base::Json>) {
    value = field.json();
  } else if constexpr (std::ranges::range<Value>) {
    for (const Field item : field.items()) read(item, value.emplace_back());
  } else if constexpr (!std::is_empty_v<Value>) {
    value.members([&](std::string_view names, auto&... all) { (read(field[next_name(names)], all), ...); });
  }
}

}  // namespace bulkhead::runner::codec
