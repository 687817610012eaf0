#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "policy/formats/loop_file/yaml.h"

namespace bulkhead::policy {
namespace {

// from_chars takes a minus but no plus.
std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view wanted) const {
  if (kind != Kind::map) return nullptr;
  const auto found = std::ranges::find(items, wanted, &YamlNode::key);
  return found == items.end() ? nullptr : &*found;
}

std::optional<bool> YamlNode::boolean() const {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

std::optional<std::int64_t> YamlNode::integer() const {
  if (!text.starts_with("0x") && !text.starts_with("0o"))
    return base::parse_number<std::int64_t>(without_plus(text));
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + 2, end, value, text[1] == 'x' ? 16 : 8);
  if (result.ec != std::errc() || result.ptr != end || text[2] == '-') return std::nullopt;
  return value;
}

std::optional<double> YamlNode::number() const {
  if (const auto whole = integer()) return static_cast<double>(*whole);
  const auto value = base::parse_number<double>(without_plus(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

base::Json to_json(const YamlNode& node) {
  using Kind = YamlNode::Kind;
  if (node.kind == Kind::null) return nullptr;
  if (node.kind == Kind::boolean) return node.boolean().value_or(false);
  if (node.kind == Kind::integer) return node.integer().value_or(0);
  if (node.kind == Kind::number) {
    // JSON has one kind of number, so 5.0 serves wherever 5 does.
    const double number = node.number().value_or(0);
    const bool whole = number == std::floor(number) && std::abs(number) <= 0x1p53;
    return whole ? base::Json(static_cast<std::int64_t>(number)) : base::Json(number);
  }
  if (node.kind == Kind::text) return node.text;
  if (node.kind == Kind::list) {
    base::Json list = base::Json::array();
    for (const auto& item : node.items) list.push_back(to_json(item));
    return list;
  }
  // The keys are known to differ, and looking each one up would take quadratic time.
  base::Json::object_t members;
  members.reserve(node.items.size());
  for (const auto& item : node.items) members.emplace_back(item.key, to_json(item));
  return members;
}

}  // namespace bulkhead::policy
