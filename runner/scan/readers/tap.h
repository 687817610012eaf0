#pragma once

#include <optional>
#include <string_view>

namespace bulkhead::runner::readers {

struct TestPoint {
  std::string_view name;  // may be empty
  bool passed = false;
  bool counts = true;  // not when it is marked SKIP or TODO
};

// "not ok 3 - name # TODO", without indentation.
std::optional<TestPoint> parse_tap_point(std::string_view text);

}  // namespace bulkhead::runner::readers
