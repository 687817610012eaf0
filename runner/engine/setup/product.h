#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/files.h"
#include "base/text.h"

// Set-up's product is all that it changed beneath a workspace's folder, which holds the work tree and the
// home. It is stored as one file, so that it is quick to write and to remove, and holds nothing that can be
// run.
namespace bulkhead::runner {

// A workspace's folder before set-up.
class Inventory {
 public:
  explicit Inventory(base::Path folder);

  // Those beneath `top`, from there on. Each path ends in a slash, but for the empty one of `top` itself.
  base::Strings folders_in(const std::string& top) const;

  struct Packed {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;  // of the pack
    std::string index_sha256;
    std::set<std::string> outermost;  // the paths that were written or removed
  };
  // Writes what has changed since into the new file `pack`, durably. No zone may be running. Throws
  // std::runtime_error, saying why, for more than `limit` bytes, an unreadable file or one that holds a
  // secret.
  Packed pack_changes(const base::Path& pack, std::uint64_t limit, const base::Strings& secrets) const;

 private:
  struct Stamp {
    std::uint64_t inode = 0;
    std::int64_t changed = 0;
    bool is_folder = false;
  };

  base::Path folder_;
  std::map<std::string, Stamp> stamps_;
};

// The list of a pack's contents, or nothing if that is not as it was written.
std::optional<std::string> read_index(int pack, const Inventory::Packed& expected);
// Makes the same changes beneath another such folder, which no zone has seen. What it makes shares no inode
// with the pack, and belongs to `owner`.
void unpack(int pack, std::string_view index, const base::Path& folder, std::optional<base::Owner> owner);

}  // namespace bulkhead::runner
