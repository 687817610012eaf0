#pragma once

#include <set>
#include <string>

#include "clone/disk.h"
#include "clone/known_refs.h"

namespace bulkhead::clone {

// Where a zone sees the run's objects.
std::string borrowed_objects_dir();

struct AgentGit {
  ObjectFormat format;
  std::string commit;
  KnownRefs refs;
  std::string shallow;
  const Entries& files;
  // Files whose content is not their blob's, and which the agent's git should therefore leave alone.
  std::set<std::string> filtered;
  std::set<std::string> lent;
};

// Writes the .git that steps use, once its files are checked out. Bulkhead never reads it back.
void write_agent_git(Disk& disk, const AgentGit& git);

}  // namespace bulkhead::clone
