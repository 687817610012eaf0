#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "policy/formats/loop_file/reading.h"

namespace bulkhead::runner {

inline constexpr const char* kDefaultLoopFile = "loop.yml";

// A loop file, read once. All that follows uses this copy, whatever happens to the file.
struct LoopFile {
  std::string shown;  // its path, as the operator gave it
  base::Path path;    // absolute, with no symbolic link before its last part
  std::string sha256;
  policy::Reading reading;

  // Throws policy::Halt with every error or, unless `errors_only`, every refusal.
  void require_runnable(bool errors_only = false) const;
  // Sets what the file says, and freezes it in the settings.
  void lower(policy::RunSettings& settings) const;
  // Adds patterns for the file and what it links to, where those are in that work tree.
  void add_patterns(const base::Path& top, base::Strings& patterns) const;
  // Empty for the top itself; nothing if the file is not in that work tree.
  std::optional<std::string> folder_within(const base::Path& top) const;
};

// Throws policy::Halt if the file can't be read. What is wrong within it is in its diagnostics.
LoopFile open_loop_file(const std::string& path);
// Fetches the registry's presets that the file needs and that are not here yet, and reads it again. `consent`
// sees each batch first, and throws to refuse it.
void fetch_presets(LoopFile& file, const std::function<void(const std::vector<policy::Request>&)>& consent);

}  // namespace bulkhead::runner
