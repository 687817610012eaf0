#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "base/text.h"

namespace bulkhead::runner {

// A view of JSON that anyone, or any release, may have written. What is missing or of another type reads as
// empty. The JSON must outlast the view.
class Field {
 public:
  explicit Field(const base::Json& value) : value_(&value) {}
  explicit Field(base::Json&&) = delete;

  Field operator[](std::string_view key) const;
  std::vector<Field> items() const;

  bool present() const;
  bool flag() const;
  std::uint64_t count() const;
  double number() const;
  std::string text() const;
  base::Strings texts() const;
  const base::Json& json() const { return *value_; }

 private:
  const base::Json* value_;
};

// A copy in which long texts and lists are cut short, so that its size does not depend on what a zone did.
base::Json clipped(const base::Json& value);

}  // namespace bulkhead::runner
