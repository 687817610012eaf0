#include "runner/engine/changes.h"

#include <algorithm>
#include <cctype>

#include "runner/record/outputs.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kQuotedReplyBytes = 4 << 10;

// A forge obeys what a commit's message says: trailers, "[skip ci]", "fixes #1". The agent's words must not.
std::string quoted_harmlessly(std::string_view text) {
  std::string quoted;
  for (const std::string_view line : base::lines(text)) {
    quoted += line.empty() ? ">" : "> ";
    for (std::size_t at = 0; at < line.size(); ++at) {
      quoted += line[at];
      const std::string next = base::to_lower(line.substr(at + 1, 8));
      const bool numbered = !next.empty() && std::isdigit(static_cast<unsigned char>(next.front())) != 0;
      const auto starts_next = [&](const char* word) { return next.starts_with(word); };
      const bool skips =
          std::ranges::any_of(std::array{"skip", "ci ", "ci-", "ci_", "no ci", "actions "}, starts_next);
      if ((line[at] == '#' && numbered) || (line[at] == '[' && skips)) quoted += '\\';
    }
    quoted += '\n';
  }
  return quoted;
}

}  // namespace

base::Strings blocked_changes(const std::string& commit, clone::Repository& repository,
                              const policy::BlockedPaths& paths) {
  base::Strings blocked;
  for (const auto& change : repository.changes(repository.base_commit(), commit)) {
    if (paths.forbids(change.path, change.kind == clone::Change::Kind::added)) blocked.push_back(change.path);
  }
  return blocked;
}

std::string snapshot_message(const RunDir& run, int iteration, std::string_view reply) {
  const std::string subject =
      "The work of run " + run.id() + ", up to iteration " + std::to_string(iteration);
  const std::string said = base::printable(ends_of(base::trim(reply), kQuotedReplyBytes));
  return said.empty() ? subject : subject + "\n\nThe agent's closing message:\n\n" + quoted_harmlessly(said);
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
