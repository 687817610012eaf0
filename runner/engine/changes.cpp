#include "runner/engine/changes.h"

#include <algorithm>

namespace bulkhead::runner {

base::Strings blocked_changes(const std::string& commit, clone::Repository& repository,
                              const policy::BlockedPaths& paths) {
  base::Strings blocked;
  for (const auto& change : repository.changes(repository.base_commit(), commit)) {
    if (paths.forbids(change.path, change.kind == clone::Change::Kind::added)) blocked.push_back(change.path);
  }
  return blocked;
}

std::string snapshot_message(const RunDir& run, int iteration) {
  return "The work of run " + run.id() + ", up to iteration " + std::to_string(iteration);
}

void describe_snapshot(const clone::Snapshot& snapshot, clone::Repository& repository,
                       const policy::BlockedPaths& paths, records::Step& record) {
  base::Strings changed;
  changed.reserve(snapshot.changes.size());
  for (const auto& change : snapshot.changes) changed.push_back(change.path);
  record.commit = snapshot.commit;
  record.files_changed = changed.size();
  record.changed = first_paths(changed);
  record.skipped = first_paths(snapshot.skipped);
  // Every earlier snapshot passed this test, so only this one's paths can fail it.
  if (std::ranges::any_of(changed, [&](const auto& path) { return paths.blocks(path); })) {
    record.blocked = first_paths(blocked_changes(snapshot.commit, repository, paths));
  }
}

}  // namespace bulkhead::runner
