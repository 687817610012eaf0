#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace bulkhead::policy::loopflow {

// What one item of `knowledge:` protects. An item is a path or a glob, several of them, or prose around
// them, as in "the API in docs/api.md and `Makefile`".
class Knowledge {
 public:
  // Paths start at `dir`, or with a slash at the top of the tree.
  Knowledge(std::string_view item, const std::string& dir);

  // A folder covers all that is within it.
  bool covers(std::string_view path) const;

 private:
  base::Strings patterns_;
};

}  // namespace bulkhead::policy::loopflow
