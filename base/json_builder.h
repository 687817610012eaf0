#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace bulkhead::base {

// Assembles a value from a parser's events. The library's own builder searches an object at each insertion,
// which takes hours for a million members.
class JsonBuilder {
 public:
  void add(Json value) { values_.push_back(std::move(value)); }
  void add_key(std::string name) { keys_.push_back(std::move(name)); }
  // Starts an array or an object. False beyond kJsonDepthLimit, where copying or printing the value could
  // overflow the stack.
  bool open();
  void close_array() { add(take_members()); }
  // False if a key was repeated. It then keeps its first place and its last value.
  bool close_object();
  Json take_result() { return std::move(values_.front()); }

 private:
  Json::array_t take_members();

  std::vector<Json> values_;
  std::vector<std::string> keys_;
  std::vector<std::ptrdiff_t> starts_;  // where each open container's values begin
};

}  // namespace bulkhead::base
