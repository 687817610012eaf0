#pragma once

#include <optional>
#include <string>

#include "clone/attributes.h"
#include "clone/disk.h"
#include "clone/lfs.h"

namespace bulkhead::clone {

// Between a file as git stores it and as a work tree shows it: line ends, $Id$, encoding and LFS, by the
// attributes of one commit. No program is ever run as a filter. Only $Id$ and an encoding need a large file
// in memory.
class Conversion {
 public:
  // `files` are that commit's. With `autocrlf`, files without a `text` attribute count as `text=auto`.
  Conversion(ObjectStore& objects, const Entries& files, LfsStore lfs, bool autocrlf = false);
  Conversion(ObjectStore& objects, Attributes attributes, LfsStore lfs, bool autocrlf);

  // The name in the path's `filter` attribute, or nothing.
  std::string filter(const std::string& path) const;
  Content for_work_tree(const std::string& path, const Entry& entry, Content blob) const;

  // The entry that a file would get. `previous` is the one that it had.
  Entry identify(const std::string& path, FileContent file, const std::optional<Entry>& previous) const;
  // The same, and stores it.
  Entry store(const std::string& path, FileContent file, const std::optional<Entry>& previous) const;

 private:
  Content blob_of(const std::string& path, FileContent file, const std::optional<Entry>& previous,
                  bool keep) const;

  ObjectStore& objects_;
  Attributes attributes_;
  LfsStore lfs_;
  bool autocrlf_;
};

}  // namespace bulkhead::clone
