#include "policy/formats/loopspec/field.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"

namespace bulkhead::policy::loopspec {

Field::Field(const base::Json& document, const YamlNode* source, Diagnostics& findings)
    : value_(&document),
      source_(source),
      findings_(&findings),
      at_(source == nullptr ? Position() : source->at) {}

Field::operator bool() const {
  return value_ != nullptr && !value_->is_null();
}

Field Field::child(const base::Json* value, const YamlNode* source, std::string key, std::string path) const {
  Field inner = *this;
  inner.value_ = value;
  inner.source_ = source;
  if (source != nullptr) inner.at_ = source->key_at.line > 0 ? source->key_at : source->at;
  inner.key_ = std::move(key);
  inner.path_ = std::move(path);
  return inner;
}

Field Field::operator[](const std::string& key) const {
  return child(*this && value_->contains(key) ? &value_->at(key) : nullptr,
               source_ == nullptr ? nullptr : source_->find(key), key,
               path_.empty() ? key : path_ + "." + key);
}

void Field::allow_keys(const base::Strings& keys) const {
  for (const Field& member : members()) {
    if (std::ranges::count(keys, member.key_) > 0) continue;
    const std::string guess = did_you_mean(member.key_, keys);
    member.error(kSchemaCode,
                 "is not a key here" + (guess.empty() ? "; use " + base::join(keys, ", ") : guess));
  }
}

std::vector<Field> Field::members() const {
  std::vector<Field> all;
  if (!*this || !require(value_->is_object(), "a map")) return all;
  // The document was made from its source, in order.
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    all.push_back(child(&*member, source_ == nullptr ? nullptr : &source_->items.at(all.size()), member.key(),
                        path_.empty() ? member.key() : path_ + "." + member.key()));
  }
  return all;
}

std::vector<Field> Field::elements() const {
  std::vector<Field> all;
  if (!*this || !require(value_->is_array(), "a list")) return all;
  for (const base::Json& element : *value_) {
    all.push_back(child(&element, source_ == nullptr ? nullptr : &source_->items.at(all.size()), "",
                        fmt::format("{}.{}", path_, all.size())));
  }
  return all;
}

base::Strings Field::texts() const {
  base::Strings all;
  for (const Field& element : elements()) all.push_back(element.text());
  return all;
}

bool Field::flag() const {
  return *this && require(value_->is_boolean(), "true or false") && value_->get<bool>();
}

std::string Field::text() const {
  return require(*this && value_->is_string(), *this ? "text; put it in quotes" : "text")
             ? value_->get<std::string>()
             : "";
}

std::string Field::choice(const base::Strings& choices) const {
  std::string chosen = *this && value_->is_string() ? value_->get<std::string>() : "";
  if (std::ranges::count(choices, chosen) > 0) return chosen;
  require(false, "one of " + base::join(choices, ", ") +
                     (*this ? ", not " + cite(chosen.empty() ? base::to_text(*value_) : chosen) : ""));
  return "";
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  const bool fits = *this && value_->is_number_integer() && *value_ >= least && *value_ <= most;
  return require(fits, fmt::format("a whole number from {} to {}", least, most)) ? value_->get<std::int64_t>()
                                                                                 : least;
}

double Field::amount() const {
  return require(*this && value_->is_number() && *value_ > 0, "a number above 0") ? value_->get<double>() : 0;
}

Duration Field::duration() const {
  const auto length = parse_duration(base::trim(text()));
  if (!length) error("bad-duration", "must be one number and ms, s, m, h or d, as in `90m`");
  return length.value_or(Duration());
}

void Field::error(std::string_view code, const std::string& message) const {
  findings_->push_back({.code = std::string(code),
                        .message = (path_.empty() ? "the file" : cite(path_)) + " " + message,
                        .at = at_});
}

void Field::warn(std::string_view code, const std::string& message) const {
  error(code, message);
  findings_->back().severity = Severity::warning;
}

bool Field::require(bool holds, const std::string& what) const {
  if (!holds) error(kSchemaCode, (*this ? "must be " : "is missing; it must be ") + what);
  return holds;
}

}  // namespace bulkhead::policy::loopspec
