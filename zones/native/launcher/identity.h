#pragma once

#include <map>
#include <optional>
#include <utility>

#include "base/files.h"

namespace bulkhead::zones {

// The user that zones run as. Started by an ordinary user, the launcher moves into the zones' user namespace,
// which gives it the right to mount. Started by root, it stays outside, and zones run as an unused host id,
// the stand-in. Their mounts and network then belong to the host's user namespace, where they have no rights.
class Identity {
 public:
  // This or make_zone_namespace throws, with the remedy, where the host has no user namespaces.
  explicit Identity(std::optional<base::Owner> stand_in);

  bool started_by_root() const { return stand_in_.has_value(); }
  // Who must own a file, in the launcher's terms, for a zone to own it.
  base::Owner file_owner() const;
  // Maps ids on this mount so that the files of whoever owns its top folder appear as the zones' own.
  // Nothing changes on disk. False where the file system can't do that.
  bool lend(int tree);
  // Makes the id mapping for root's files now, so that no zone has to make its own.
  void prepare_to_lend();
  // For a launcher that root started.
  base::Fd make_zone_namespace() const;
  // Before a zone is made. `made` is from the call above, or empty.
  void prepare_to_assume(base::Fd made);
  // Turns the calling process into the zones' user, still with capabilities.
  void assume();

 private:
  int mapping_from(base::Owner owner);

  std::optional<base::Owner> stand_in_;
  base::Fd zone_namespace_;
  std::map<std::pair<uid_t, gid_t>, base::Fd> mappings_;
};

}  // namespace bulkhead::zones
