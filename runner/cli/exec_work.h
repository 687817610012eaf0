#pragma once

#include <optional>
#include <string>

#include "base/held_folder.h"
#include "zones/runtime.h"

namespace bulkhead::runner {

// The folder that `exec --work` lends to its command, with what belongs to it as a git checkout.
class LentFolder {
 public:
  // Throws policy::UsageError or policy::Halt for one that is missing or holds credentials.
  explicit LentFolder(const std::string& given);

  const base::Path& path() const { return path_; }
  // Places it at its own path too, among as much of its checkout as git needs.
  void place(zones::RuntimeOptions& options, zones::Step& step) const;
  // Gives the step the folder itself, and says so if that puts uncommitted work at risk.
  void lend(zones::Step& step) const;
  // Gives it a copy, which lasts as long as this object.
  void lend_copy(zones::Step& step);

 private:
  base::Path path_;
  std::optional<base::HeldFolder> copy_;
};

}  // namespace bulkhead::runner
