#include "runner/engine/changes.h"

#include <algorithm>

#include "base/json.h"
#include "policy/halt.h"

namespace bulkhead::runner {

base::Json first_paths(const base::Strings& paths) {
  constexpr std::ptrdiff_t kListed = 100;
  return base::Strings(paths.begin(), paths.begin() + std::min(std::ssize(paths), kListed));
}

base::Strings blocked_changes(const std::string& commit, clone::Repository& repository,
                              const policy::BlockedPaths& paths) {
  base::Strings blocked;
  for (const auto& change : repository.changes(repository.base_commit(), commit)) {
    if (paths.forbids(change.path, change.kind == clone::Change::Kind::added)) blocked.push_back(change.path);
  }
  return blocked;
}

base::Json describe_snapshot(const clone::Snapshot& snapshot, clone::Repository& repository,
                             const policy::BlockedPaths& paths) {
  base::Strings changed;
  changed.reserve(snapshot.changes.size());
  for (const auto& change : snapshot.changes) changed.push_back(change.path);
  base::Json members{
      {"commit", snapshot.commit}, {"files_changed", changed.size()}, {"changed", first_paths(changed)}};
  if (!snapshot.skipped.empty()) members["skipped"] = first_paths(snapshot.skipped);
  // Every earlier snapshot passed this test, so only this one's paths can fail it.
  if (std::ranges::any_of(changed, [&](const auto& path) { return paths.blocks(path); })) {
    const auto blocked = blocked_changes(snapshot.commit, repository, paths);
    if (!blocked.empty()) members["blocked"] = first_paths(blocked);
  }
  return members;
}

void halt_if_blocked(const base::Json& record) {
  if (!record.contains("blocked")) return;
  throw policy::Halt(policy::HaltReason::blocked_path_modified,
                     "the " + record["role"].get<std::string>() +
                         " step changed blocked paths: " + base::join(record["blocked"], ", ") +
                         ". If that is wanted, start again with --unblock or --allow-new.");
}

}  // namespace bulkhead::runner
