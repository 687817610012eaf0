#include "runner/receipt/seal.h"

#include <fcntl.h>

#include <fmt/format.h>

#include "base/chained_log.h"
#include "base/crypto.h"
#include "policy/halt.h"
#include "runner/receipt/envelope.h"
#include "runner/receipt/statement.h"

namespace bulkhead::runner {
namespace {

[[noreturn]] void refuse_to_seal(const base::Path& log, const std::string& problem) {
  throw policy::Halt(
      policy::HaltReason::objective_unverified,
      fmt::format("{} {}, so it can't be signed; restore it, or start a new run", log.string(), problem));
}

PinnedLog pin_log(const base::Path& path) {
  const base::Fd file = base::open_file(path, O_WRONLY | O_CREAT);
  const base::ChainScan scan = base::scan_chained_log(path);
  if (scan.torn) {
    base::checked("repair " + path.string(),
                  [&] { return ::ftruncate(file.get(), static_cast<off_t>(scan.bytes)); });
  } else if (!scan.fault.empty()) {
    refuse_to_seal(path, fmt::format("is damaged at record {} ({})", scan.records + 1, scan.fault));
  }
  // A receipt must not outlast, in a power cut, the records that it pins.
  if (scan.records > 0) base::checked("sync " + path.string(), [&] { return ::fdatasync(file.get()); });
  return {path.filename(), scan.sha256, scan.records};
}

bool still_begins_as_pinned(const base::Path& path, const PinnedLog& pinned) {
  base::Hasher beginning;
  std::uint64_t seen = 0;
  if (exists(path)) {
    base::scan_chained_log(path, [&](std::string_view line) {
      if (++seen <= pinned.records) beginning.update(line).update("\n");
    });
  }
  return beginning.hex() == pinned.sha256;
}

}  // namespace

void require_sealed_history(const base::Path& run_dir, const base::Path& state_dir) {
  const auto earlier = base::read_file_if_present(run_dir / kReceiptFile);
  if (!earlier) return;
  const std::array own{SigningKey::load_or_create(state_dir).public_key()};
  const OpenedEnvelope opened = open_envelope(*earlier, own);
  if (!opened.fault.empty()) {
    throw policy::Halt(policy::HaltReason::objective_unverified,
                       (run_dir / kReceiptFile).string() +
                           " was changed, or signed with a key other than this user's, so the run can't be "
                           "signed again; restore it, or start a new run");
  }
  for (const auto& log : Statement::parse(opened.statement).logs) {
    if (!still_begins_as_pinned(run_dir / log.name, log)) {
      refuse_to_seal(run_dir / log.name, "was changed after the run's last receipt");
    }
  }
}

void seal_receipt(const base::Path& run_dir, const base::Path& state_dir, const std::string& commit,
                  const base::Json& predicate) {
  require_sealed_history(run_dir, state_dir);
  Statement statement{.commit = commit};
  statement.predicate = predicate;
  for (const std::string_view log : kPinnedLogs) statement.logs.push_back(pin_log(run_dir / log));
  base::write_file_atomically(run_dir / kReceiptFile,
                              sign_envelope(statement.text(), SigningKey::load_or_create(state_dir)));
}

}  // namespace bulkhead::runner
