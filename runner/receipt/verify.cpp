#include "runner/receipt/verify.h"

#include <stdexcept>

#include <fmt/format.h>

#include "base/chained_log.h"
#include "base/crypto.h"
#include "runner/receipt/envelope.h"

namespace bulkhead::runner {
namespace {

// Reading a FIFO or a device could take for ever.
void require_regular_file(const base::Path& path) {
  if (!exists(path)) throw std::invalid_argument("is missing");
  if (!is_regular_file(path)) throw std::invalid_argument("is not a regular file");
}

// An edit shows in the next record, which names the edited one's hash.
std::string describe_break(const base::ChainScan& scan) {
  if (scan.torn || scan.records == 0) {
    return fmt::format("is damaged at record {}: {}", scan.records + 1,
                       scan.torn ? scan.fault : "it does not begin a chain");
  }
  return fmt::format("breaks between record {} and record {}: one of them was changed, moved or dropped",
                     scan.records, scan.records + 1);
}

// Empty when the log is exactly the one that was signed.
std::string log_fault(const base::ChainScan& scan, const PinnedLog& pinned) {
  if (!scan.fault.empty()) return describe_break(scan);
  if (scan.records < pinned.records) {
    return fmt::format("is cut short: record {} is missing, of {} that were signed", scan.records + 1,
                       pinned.records);
  }
  if (scan.records > pinned.records) {
    return fmt::format(
        "has records from record {} on that were not signed; a run that was resumed is signed "
        "again when it ends",
        pinned.records + 1);
  }
  if (scan.sha256 != pinned.sha256) {
    return fmt::format(
        "is not the log that was signed: record {}, its last, was changed, or the whole chain "
        "was rewritten",
        scan.records);
  }
  return "";
}

// Whether a log that has grown since it was signed still starts with what was.
bool extends_signed_log(const base::Path& path, const PinnedLog& pinned) {
  base::Hasher start;
  std::uint64_t count = 0;
  base::scan_chained_log(path, [&](std::string_view line) {
    if (++count <= pinned.records) start.update(line).update("\n");
  });
  return start.hex() == pinned.sha256;
}

// With no statement to compare it with, a log can still show that it was edited. A crash may tear its end.
std::string unsigned_log_fault(const base::Path& path) {
  require_regular_file(path);
  const base::ChainScan scan = base::scan_chained_log(path);
  return scan.fault.empty() || scan.torn ? "" : describe_break(scan);
}

// Runs one file's check, which returns its fault or throws it.
void examine(Verification& result, std::string_view file, std::invocable auto check) {
  std::string fault;
  try {
    fault = check();
  } catch (const std::invalid_argument& error) {
    fault = error.what();
  } catch (const std::exception& error) {
    fault = std::string("can't be read: ") + error.what();
  }
  if (!fault.empty()) result.faults.push_back(fmt::format("{} {}", file, fault));
}

}  // namespace

Verification verify_receipt(const base::Path& dir, std::span<const PublicKey> trusted) {
  Verification result;
  Statement statement;
  examine(result, kReceiptFile, [&] {
    require_regular_file(dir / kReceiptFile);
    const OpenedEnvelope opened = open_envelope(base::read_file(dir / kReceiptFile), trusted);
    if (opened.fault.empty()) statement = Statement::parse(opened.statement);
    result.signer = opened.signer;
    return opened.fault;
  });
  std::error_code unreachable;
  std::size_t for_want_of_signing = exists(dir / kReceiptFile, unreachable) ? 0 : 1;
  for (const auto& log : statement.logs) {
    examine(result, log.name, [&] {
      require_regular_file(dir / log.name);
      const base::ChainScan scan = base::scan_chained_log(dir / log.name);
      if (scan.records > log.records && (scan.fault.empty() || scan.torn)) {
        if (!extends_signed_log(dir / log.name, log))
          return std::string("does not begin with the log that was signed");
        ++for_want_of_signing;
      }
      return log_fault(scan, log);
    });
  }
  for (const std::string_view log : kPinnedLogs) {
    if (statement.logs.empty() && is_directory(dir, unreachable))
      examine(result, log, [&] { return unsigned_log_fault(dir / log); });
  }
  result.only_unsigned = result.faults.size() == for_want_of_signing;
  if (result.faults.empty()) result.statement = std::move(statement);
  return result;
}

std::vector<PublicKey> trusted_keys(const base::Strings& key_files, const base::Path& state_dir) {
  std::vector<PublicKey> keys;
  for (const auto& file : key_files) {
    for (auto& key : PublicKey::read_all(file)) keys.push_back(std::move(key));
  }
  if (!key_files.empty()) return keys;
  if (const auto own = SigningKey::load(state_dir)) keys.push_back(own->public_key());
  return keys;
}

}  // namespace bulkhead::runner
