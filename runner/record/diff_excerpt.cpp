#include "runner/record/diff_excerpt.h"

#include "base/visible.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {

std::string ends_of_diff(clone::Repository& repository, const std::string& from, const std::string& to,
                         std::size_t limit) {
  Capture ends(limit);
  repository.diff(from, to, clone::DiffForm::readable, [&](std::string_view line) {
    ends.feed(base::visible(line));
    return true;
  });
  return ends.text();
}

}  // namespace bulkhead::runner
