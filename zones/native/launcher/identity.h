#pragma once

#include <map>
#include <optional>
#include <utility>

#include "base/files.h"

namespace bulkhead::zones {

// Who the zones are. An ordinary user's launcher moves into the zones' user namespace, for the right to
// mount. Root's stays outside it, and so the zones' other namespaces don't even belong to it.
class Identity {
 public:
  // Throws, with the remedy, where the host has no user namespaces.
  explicit Identity(std::optional<base::Owner> stand_in);

  bool started_by_root() const { return stand_in_.has_value(); }
  // Who must own a file, in the launcher's terms, for a zone to own it.
  base::Owner file_owner() const;
  // Makes the zones the owner of what, in the tree, belongs to the owner of its top. Nothing changes on
  // disk. False where the file system can't do that.
  bool lend(int tree);
  // Saves each later zone the cost of the first loan of root's files.
  void prepare_to_lend();
  // Turns the calling process into the zones' user, still with capabilities.
  void assume();

 private:
  int mapping_from(base::Owner owner);

  std::optional<base::Owner> stand_in_;
  base::Fd zone_namespace_;
  std::map<std::pair<uid_t, gid_t>, base::Fd> mappings_;
};

}  // namespace bulkhead::zones
