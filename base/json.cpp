#include "base/json.h"

#include <iterator>
#include <map>

#include "base/json_builder.h"

namespace bulkhead::base {
namespace {

// The events of nlohmann's parser, which stops at the first one that returns false.
struct ParserEvents {
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  bool start_array(std::size_t /*size*/) { return builder.open(); }
  bool start_object(std::size_t /*size*/) { return builder.open(); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  static bool parse_error(const auto&... /*details*/) { return false; }

  bool key(std::string& name) {
    builder.add_key(name);
    return true;
  }
  bool end_array() {
    builder.close_array();
    return true;
  }
  bool end_object() {
    builder.close_object();  // a repeated key is no error here
    return true;
  }
  bool add(Json value) {
    builder.add(std::move(value));
    return true;
  }

  JsonBuilder builder;
};

}  // namespace

bool JsonBuilder::open() {
  starts_.push_back(std::ssize(values_));
  return std::ssize(starts_) <= kJsonDepthLimit;
}

bool JsonBuilder::close_object() {
  Json::array_t values = take_members();
  const auto first_key = keys_.end() - std::ssize(values);
  Json::object_t object;
  object.reserve(values.size());  // so that the pointers below stay valid
  std::map<std::string_view, Json*> members;
  auto key = first_key;
  for (Json& value : values) {
    Json*& member = members[*key];
    if (member == nullptr) member = &object.emplace_back(*key, nullptr).second;
    *member = std::move(value);
    ++key;
  }
  keys_.erase(first_key, keys_.end());
  add(std::move(object));
  return members.size() == values.size();
}

Json::array_t JsonBuilder::take_members() {
  const auto first = values_.begin() + starts_.back();
  starts_.pop_back();
  Json::array_t taken(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
  values_.erase(first, values_.end());
  return taken;
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::optional<Json> parse_json(std::string_view text) {
  ParserEvents events;
  if (!Json::sax_parse(text, &events)) return std::nullopt;
  return events.builder.take_result();
}

}  // namespace bulkhead::base
