#include "credentials/dialects/strict_json.h"

#include <algorithm>
#include <vector>

#include "base/json.h"

namespace bulkhead::credentials {
namespace {

using base::Json;

constexpr std::uint64_t kLargestCount = 1'000'000'000;

// The library's SAX interface. Members are gathered first and moved into their object at its end, because
// ordered_json searches, and sometimes copies, all of an object on each insertion.
class StrictBuilder {
 public:
  Json& result() { return values_.front(); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& /*why*/) {
    return false;
  }

  bool key(std::string& name) {
    keys_.push_back(name);
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    starts_.push_back(values_.size());
    return starts_.size() <= base::kJsonDepthLimit;
  }
  bool start_object(std::size_t size) { return start_array(size); }

  bool end_array() { return add(take_values()); }

  bool end_object() {
    Json::array_t values = take_values();
    const auto first = keys_.end() - std::ssize(values);
    std::vector<std::string_view> sorted(first, keys_.end());
    std::ranges::sort(sorted);
    if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
    Json::object_t object;
    object.reserve(values.size());
    auto name = first;
    for (Json& value : values) object.emplace_back(std::move(*name++), std::move(value));
    keys_.erase(first, keys_.end());
    return add(std::move(object));
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return ++count_ <= kJsonValueLimit;
  }

  Json::array_t take_values() {
    const auto first = values_.begin() + static_cast<std::ptrdiff_t>(starts_.back());
    starts_.pop_back();
    Json::array_t taken(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
    values_.erase(first, values_.end());
    return taken;
  }

  std::vector<Json> values_;
  std::vector<std::string> keys_;
  std::vector<std::size_t> starts_;  // where each open container's values begin
  std::size_t count_ = 0;
};

}  // namespace

std::optional<Json> parse_strictly(std::string_view text) {
  StrictBuilder builder;
  if (!Json::sax_parse(text, &builder)) return std::nullopt;
  return std::move(builder.result());
}

const Json& member(const Json& object, std::string_view name) {
  static const Json absent;
  const auto found = object.find(std::string(name));
  return found == object.end() ? absent : *found;
}

std::string_view text_of(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

std::optional<std::uint64_t> count_of(const Json& object, std::string_view name) {
  const Json& value = member(object, name);
  if (!value.is_number_integer() || value.get<std::uint64_t>() > kLargestCount) return std::nullopt;
  return value.get<std::uint64_t>();
}

}  // namespace bulkhead::credentials
