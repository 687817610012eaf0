#pragma once

#include <map>
#include <string>

#include "base/files.h"

namespace bulkhead::clone {

struct Location;
struct Store;

// The names in the source that builds ask git about. Each stands for something that the commit reaches.
struct KnownRefs {
  std::string branch = "main";                 // empty: HEAD is detached
  std::map<std::string, std::string> ids;      // by full name
  std::map<std::string, std::string> aliases;  // such as refs/remotes/origin/HEAD, and the name that it means

  // Also copies the annotated tags. The store must hold the history of its source commit and no other yet.
  static KnownRefs take(const Location& source, Store& store);
  // A repository of an earlier release knows only its branch.
  static KnownRefs load(const Store& store);
  void save(const Store& store) const;
};

}  // namespace bulkhead::clone
