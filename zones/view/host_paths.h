#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "zones/view/entry.h"
#include "zones/view/secrets.h"

namespace bulkhead::zones {

// Whether zones have room for their work folder at this real path of the host's, besides /work.
bool can_show_work_at(const std::string& real);

// The host's paths that zones see, collected one by one.
class HostPaths {
 public:
  // Both as in RuntimeOptions.
  explicit HostPaths(const std::vector<base::Path>& hidden,
                     std::optional<base::Strings> toolchain_folders = {});

  // Each shows the path under the name given, symbolic links included, and passes over a missing one.
  void show_system(const base::Path& path);
  // False, and nothing is shown, where that would expose credentials or a hidden folder.
  bool show_toolchain(const base::Path& path);
  // Has the credential files of an installation covered, through whichever folder it comes to be shown.
  void note_prefix(const std::string& real) { prefixes_.insert(real); }
  // Throws policy::UsageError or policy::Halt where the other two would pass over the path.
  void grant(const base::Path& path);
  // For a real path that the caller has vetted. Passes over one where zones have their own.
  void show_project(const std::string& real);

  // The real path, provided that zones may follow the way to it, which they then can.
  std::optional<std::string> reach(const base::Path& path);
  bool shows(const std::string& real) const;
  const Secrets& secrets();

  // Parents come first, and masks last.
  std::vector<Entry> entries() const;
  // Without the masks, which are known only once all is shown.
  std::vector<Entry> entries_so_far() const;

 private:
  using Links = std::map<std::string, std::string>;

  std::optional<std::string> resolve(const base::Path& path, Links& links);
  std::optional<std::string> hidden_around(const std::string& real) const;
  base::Strings paths_to_mask() const;

  base::Strings hidden_;
  std::optional<base::Strings> toolchain_folders_;
  std::optional<Secrets> secrets_;  // looked up only once something beyond the system is shown
  std::set<std::string> plain_;     // known to exist, and to be no link
  std::map<std::string, Entry::Kind> shown_;
  std::set<std::string> prefixes_;
  Links links_;
};

}  // namespace bulkhead::zones
