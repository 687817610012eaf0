#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/crypto.h"
#include "base/subprocess.h"

namespace bulkhead::clone {

using ObjectFormat = base::Hasher::Algorithm;

// Throws policy::Halt (workspace_invalid).
[[noreturn]] void refuse(const std::string& message);
// An untrusted name as a message shows it.
std::string shown(std::string_view name);

// The host's git, with no hook, monitor, transport or replacement object, and none of the caller's variables.
class Git {
 public:
  // In a git directory that bulkhead made. No other configuration is read.
  static Git own(const base::Path& dir);
  // In the user's repository, which git must find and trust by its own rules (safe.directory). Only for
  // plumbing that reads neither the index nor the work tree, and so starts nothing that a config names.
  static Git in_source(const base::Path& top);

  base::Command command(const base::Strings& arguments) const;
  base::Completed attempt(const base::Strings& arguments, std::string_view input = {}) const;
  // What it printed. Refuses, with git's own words, when it fails.
  std::string output(const base::Strings& arguments, std::string_view input = {}) const;
  // The same without the final line end.
  std::string line(const base::Strings& arguments, std::string_view input = {}) const;

 private:
  explicit Git(const base::Path& cwd);

  base::Command base_;
};

// What a git command printed; a refusal that starts with `what` if it failed.
std::string require_success(base::Completed completed, const std::string& what);
// The parts of a `-z` listing.
std::vector<std::string_view> nul_terminated(std::string_view listing);

// The start of a config file, ending inside its [core] section.
std::string minimal_config(ObjectFormat format);
// Makes the new folder `dir` an empty bare repository that obeys no attribute.
void init_git_dir(const base::Path& dir, ObjectFormat format);

}  // namespace bulkhead::clone
