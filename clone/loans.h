#pragma once

#include <optional>
#include <set>
#include <string>

#include "clone/disk.h"

namespace bulkhead::clone {

// Whether the repository at `top` ignores that path and tracks nothing at or beneath it.
bool is_ignored_in_source(const base::Path& top, const std::string& path);

// Ignored files of the source, of which each work tree gets a copy.
class Loans {
 public:
  explicit Loans(const base::Path& git_dir);

  // Also those of earlier sessions, so that whoever records a crashed one's tree leaves them out.
  const std::set<std::string>& paths() const { return paths_; }
  // Copies them into `scratch`, so that every tree gets the same, whatever happens in the source.
  void take(const base::Path& source_top, const base::Strings& paths, const base::Path& scratch);
  // Puts those in place that are missing, but never over a tracked file. Returns whether it wrote any.
  bool put_into(Disk& tree, const Entries& tracked) const;

 private:
  base::Path list_;
  std::set<std::string> paths_;
  std::optional<base::TempDir> copies_;
};

}  // namespace bulkhead::clone
