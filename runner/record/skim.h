#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.h"

namespace bulkhead::runner {

// The members of one JSON object, of which only those that are asked for get parsed. For a few members of a
// log line that is ten times as fast as parsing it. As with Field, what is missing, malformed or of another
// type reads as empty. The text must outlast the view.
class Skim {
 public:
  explicit Skim(std::string_view object);

  bool has(std::string_view key) const;
  std::string text(std::string_view key) const;
  std::uint64_t count(std::string_view key) const;
  base::Json value(std::string_view key) const;
  base::Json whole() const;
  std::string_view source() const { return object_; }

 private:
  std::string_view unparsed(std::string_view key) const;

  std::string_view object_;
  std::vector<std::pair<std::string_view, std::string_view>> members_;
};

}  // namespace bulkhead::runner
