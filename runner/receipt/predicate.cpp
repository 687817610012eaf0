#include "runner/receipt/predicate.h"

#include "base/json.h"
#include "clone/repository.h"
#include "credentials/credential.h"
#include "policy/path_guard.h"
#include "runner/receipt/account.h"

namespace bulkhead::runner {
namespace {

base::Json describe_result(clone::Repository& repository, const RunState& state) {
  const auto changes = repository.changes(state.base_commit, state.commit);
  base::Strings paths;
  base::Strings steering;
  for (const auto& change : changes) {
    paths.push_back(change.path);
    if (policy::steers_the_check(change.path)) steering.push_back(change.path);
  }
  return {{"files", paths.size()},
          {"paths", first_paths(paths)},
          {"build_and_test_file_count", steering.size()},
          {"build_and_test_files", first_paths(steering)}};
}

}  // namespace

base::Json receipt_predicate(const RunDir& run, const RunState& state) {
  base::Json predicate = account_of_journal(run.journal(), state.commit);
  predicate.update(account_of_traffic(run.proxy_log()));
  // Not from the journal, which has nothing of a key that was revoked after its controller died.
  predicate["credential"] = clipped(credentials::credential_history(run.path / credentials::kKeyHistoryName));
  // `gc` may have taken the commits of a run that is signed again for an acknowledgement.
  if (!exists(run.repository())) return predicate;
  const auto repository = clone::Repository::open(run.repository());
  predicate["changes"] = describe_result(*repository, state);
  if (const base::Strings lent = repository->lent(); !lent.empty()) predicate["lent"] = lent;
  return predicate;
}

}  // namespace bulkhead::runner
