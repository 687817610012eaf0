#include "runner/record/field.h"

#include "base/json.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kLongestKeptText = 4096;
constexpr std::size_t kLongestKeptList = 200;

}  // namespace

Field Field::operator[](std::string_view key) const {
  static const base::Json nothing;
  const auto found = value_->find(std::string(key));
  return Field(found == value_->end() ? nothing : *found);
}

std::vector<Field> Field::items() const {
  std::vector<Field> all;
  if (!value_->is_array()) return all;
  for (const auto& item : *value_) all.emplace_back(item);
  return all;
}

bool Field::present() const {
  return !value_->is_null();
}

bool Field::flag() const {
  return value_->is_boolean() && value_->get<bool>();
}

std::uint64_t Field::count() const {
  return value_->is_number_integer() && number() > 0 ? value_->get<std::uint64_t>() : 0;
}

double Field::number() const {
  return value_->is_number() ? value_->get<double>() : 0;
}

std::string Field::text() const {
  return value_->is_string() ? value_->get<std::string>() : "";
}

base::Strings Field::texts() const {
  base::Strings all;
  for (const Field item : items()) all.push_back(item.text());
  return all;
}

base::Json clipped(const base::Json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    return text.size() > kLongestKeptText ? text.substr(0, kLongestKeptText) + "..." : text;
  }
  if (!value.is_structured()) return value;
  base::Json copy(value.type());
  for (auto item = value.begin(); item != value.end() && copy.size() < kLongestKeptList; ++item) {
    if (value.is_array()) {
      copy.push_back(clipped(*item));
    } else {
      copy[item.key()] = clipped(*item);
    }
  }
  return copy;
}

}  // namespace bulkhead::runner
