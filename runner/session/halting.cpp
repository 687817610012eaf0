#include "runner/session/halting.h"

#include "clone/removal.h"
#include "credentials/credential.h"
#include "runner/engine/secrecy.h"
#include "runner/engine/turn_folder.h"
#include "runner/host/sink.h"
#include "runner/outlets/notices.h"
#include "runner/receipt/predicate.h"
#include "runner/receipt/seal.h"
#include "runner/record/status.h"
#include "runner/session/recovery.h"

namespace bulkhead::runner {
namespace {

void seal_run(Journal& journal) {
  const RunDir& run = journal.run();
  journal.sync();
  seal_receipt(run.path, state_dir(), journal.state().commit, receipt_predicate(run, journal.state()));
  store_summary(run, journal.state());
  remove(run.bookmark());
  host::deposit_receipt(run);
}

}  // namespace

records::Halted with_conclusion(records::Halted halted, const Conclusion& end) {
  halted.halt_reason = end.reason;
  halted.exit_status = end.exit_status.value_or(policy::exit_status(end.reason));
  halted.message = end.message;
  halted.limit = end.limit;
  return halted;
}

void record_halt(Journal& journal, records::Halted halted) {
  // The trees go first: if the disk is full, that makes room for the receipt.
  const std::string before = journal.state().commit;
  const base::Strings unrecorded = rescue_turns(journal);
  if (journal.state().commit != before) halted.commit = journal.state().commit;
  halted.warnings.insert(halted.warnings.end(), unrecorded.begin(), unrecorded.end());
  if (unrecorded.empty()) clone::remove_large_tree(journal.run().scratch());
  record_credentials_in(journal, halted.commit.empty() ? journal.state().commit : halted.commit);
  journal.log(halted);
  seal_run(journal);
}

void recover_crashed_run(const RunDir& run) {
  require_sealed_history(run.path, state_dir());
  withdraw_lost_effects(run);
  Journal journal(run);
  mask_secrets(journal, stored_settings(run));
  rescue_turns(journal);
}

void recover_if_crashed(const RunDir& run) {
  if (!has_open_turn(run) || status_of(run).phase != Phase::crashed) return;
  const RunLock lock(run);
  if (!status_of(run).halt_reason) recover_crashed_run(run);
}

void record_halt_of_crashed_run(const RunDir& run, const Conclusion& end) {
  const RunLock lock(run);
  if (status_of(run).halt_reason) return;
  require_sealed_history(run.path, state_dir());
  // The proxy holds its log until it has noticed that its controller is gone.
  const base::ChainedLog settled(run.proxy_log());
  // So does a keeper, until it has revoked.
  const base::Path keys = run.path / credentials::kKeyHistoryName;
  if (exists(keys)) const base::ChainedLog revoked(keys);
  withdraw_lost_effects(run);
  Journal journal(run);
  mask_secrets(journal, stored_settings(run));
  record_halt(journal,
              with_conclusion({.warnings = credentials::key_warnings(credentials::credential_history(keys)),
                               .cost = cost_of(credentials::recorded_spend(run.spend_ledger()))},
                              end));
}

void amend_halted_run(const RunDir& run, const std::function<void(Journal&)>& amend) {
  const RunLock lock(run);
  if (!status_of(run).halt_reason) {
    throw policy::Halt(policy::HaltReason::workspace_invalid,
                       "run " + run.id() + " crashed; `resume` it first");
  }
  require_sealed_history(run.path, state_dir());
  Journal journal(run);
  amend(journal);
  seal_run(journal);
}

base::Strings notify_of_halt(const RunDir& run, const policy::RunSettings& settings) {
  const std::vector<records::Record> outcomes = send_notices(status_of(run), settings);
  if (outcomes.empty()) return {};
  base::Strings warnings;
  for (const auto& outcome : outcomes) {
    if (const auto* warning = std::get_if<records::Warning>(&outcome)) warnings.push_back(warning->message);
  }
  try {
    amend_halted_run(run, [&](Journal& journal) {
      for (const auto& outcome : outcomes) journal.log(outcome);
    });
  } catch (const policy::Halt& busy) {
    // Whoever was told may have answered the run's gate and resumed it already.
    warnings.push_back(std::string("the notices are not in the journal: ") + busy.what());
  }
  return warnings;
}

}  // namespace bulkhead::runner
