#pragma once

#include <optional>
#include <string>

#include "runner/record/outputs.h"

namespace bulkhead::runner {

// How a check ended on a run's baseline, kept beside the product of set-up that it ran on. A later run that
// has the same of both need not wait for it again. No result is ever judged by it: a green is always seen
// anew.
class BaselineMemo {
 public:
  // `key` is a digest of all else that the check was given.
  BaselineMemo(const base::Path& product, std::string key);

  // The step as it ended then, with its texts now among this run's. Nothing if there is none that is recent.
  std::optional<records::Step> recall(Outputs& outputs, const Mask& mask) const;
  // Passes over a check that was quick, named no tests or printed very much.
  void keep(const records::Step& check, const RunDir& run) const;

 private:
  base::Path file_;
  std::string key_;
};

}  // namespace bulkhead::runner
