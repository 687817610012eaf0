#include "runner/review/record.h"

#include <algorithm>

#include "base/system.h"
#include "policy/halt.h"
#include "runner/receipt/account.h"
#include "runner/receipt/endorsement.h"
#include "runner/record/store.h"
#include "runner/review/export_check.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::string_view kAttestationPrefix = "attestation-";
constexpr std::size_t kMostAttestations = 100;
constexpr std::size_t kShownKeyId = 16;
constexpr int kDeepestSearch = 32;

std::vector<base::Path> entries_of(const base::Path& dir) {
  std::error_code error;
  std::vector<base::Path> entries(std::filesystem::directory_iterator(dir, error), {});
  if (error) throw policy::UsageError("can't list " + dir.string() + ": " + error.message());
  std::ranges::sort(entries);
  return entries;
}

// One file is enough, so that a run can't leave an audit by losing the others.
bool holds_run(const base::Path& dir) {
  return is_there(dir / kReceiptFile) ||
         std::ranges::any_of(kPinnedLogs, [&](std::string_view log) { return is_there(dir / log); });
}

void collect_folders(const base::Path& dir, int depth, std::vector<Folder>& found) {
  if (holds_run(dir)) {
    found.push_back({dir, ""});
    return;
  }
  if (depth > 0 && is_symlink(dir)) return;
  if (depth > kDeepestSearch)
    throw policy::UsageError(dir.string() + " is nested too deeply; name a folder nearer the runs");
  for (const auto& entry : entries_of(dir)) {
    std::error_code dangling;
    if (is_directory(entry, dangling)) collect_folders(entry, depth + 1, found);
  }
}

void read_attestations(Record& record, const Keyring& keyring) {
  for (const auto& file : entries_of(record.folder.path)) {
    const std::string name = file.filename();
    if (!name.starts_with(kAttestationPrefix) || record.attestations.size() >= kMostAttestations) continue;
    const Endorsement found =
        check_endorsement(file, {std::string(kReceiptFile)}, kAttestationType, keyring.keys());
    const Field says(found.predicate);
    record.attestations.push_back({.file = name,
                                   .fault = found.fault,
                                   .signer = found.signer,
                                   .reviewer = says["reviewer"].text(),
                                   .note = says["note"].text(),
                                   .time = says["time"].text()});
  }
}

void fall_back_on_logs(Record& record, bool only_unsigned) {
  const RunDir run{record.folder.path};
  record.predicate = account_of_journal(run.journal(), "");
  record.predicate.update(account_of_traffic(run.proxy_log()));
  const Field facts = record.facts();
  if (record.folder.in_sink && !is_there(run.receipt()) && !is_there(run.proxy_log())) {
    std::erase_if(record.faults, [&](const std::string& fault) {
      return fault.starts_with(run.proxy_log().filename().native());
    });
    only_unsigned = record.faults.size() == 1;
  }
  const bool live = record.folder.live || (!record.folder.run_id.empty() && RunLock::holder(run));
  // The sink's files are replaced one by one, so those of a live run may disagree for a moment.
  if (live && (only_unsigned || record.folder.in_sink)) {
    record.standing = Standing::in_progress;
  } else if (only_unsigned && !facts["started"].text().empty() && !facts["halt_reason"].present()) {
    record.standing = Standing::never_ended;
  }
}

}  // namespace

bool is_there(const base::Path& path) {
  std::error_code missing;
  return exists(symlink_status(path, missing));
}

Keyring::Keyring(const base::Strings& files, const base::Strings& folders) {
  std::vector<base::Path> all(files.begin(), files.end());
  for (const auto& folder : folders) {
    auto entries = entries_of(folder);
    std::erase_if(entries, [](const base::Path& entry) { return entry.extension() != ".pem"; });
    if (entries.empty())
      throw policy::UsageError(folder + " has no .pem file; `bulkhead key` prints a signer's");
    all.insert(all.end(), entries.begin(), entries.end());
  }
  for (const auto& file : all) {
    for (const auto& key : PublicKey::read_all(file)) add(key, file.filename());
  }
  if (!all.empty()) return;
  for (const auto& key : trusted_keys({}, state_dir())) add(key, "your key");
}

void Keyring::add(const PublicKey& key, const std::string& name) {
  if (names_.emplace(key.id(), name).second) keys_.push_back(key);
}

std::string Keyring::describe(const std::string& key_id) const {
  return names_.at(key_id) + " " + key_id.substr(0, kShownKeyId);
}

// A run's id wins over a folder of that name in the working folder, which may be an untrusted repository.
Folder choose_folder(const std::string& word) {
  const base::Path path(word);
  const auto in_store = [&] {
    try {
      return exists(run_dir_for(word).path);
    } catch (const policy::UsageError&) {
      return false;
    }
  };
  if (!word.empty()) {
    if (in_store()) return {run_dir_for(word).path, word};
    if (path.filename() == kReceiptFile && exists(path)) return {absolute(path).parent_path(), ""};
    if (word.find('/') != std::string::npos || is_directory(path)) return {path, ""};
  }
  const RunDir run = choose_run(word);
  return {run.path, run.id()};
}

std::vector<Folder> find_folders(const base::Strings& roots) {
  std::vector<Folder> found;
  for (const auto& root : roots) {
    const std::size_t before = found.size();
    collect_folders(weakly_canonical(absolute(base::Path(root))), 0, found);
    if (found.size() == before) throw policy::UsageError("there is no run in or beneath " + root);
  }
  if (roots.empty()) {
    for (const RunDir& run : all_run_dirs()) {
      if (run.recorded() || is_there(run.receipt())) found.push_back({run.path, run.id()});
    }
  }
  std::ranges::sort(found, {}, &Folder::path);
  const auto repeats = std::ranges::unique(found, {}, &Folder::path);
  found.erase(repeats.begin(), repeats.end());
  return found;
}

std::string Record::id() const {
  if (!folder.run_id.empty()) return folder.run_id;
  const std::string stated = facts()["run_id"].text();
  return stated.empty() ? folder.path.filename().string() : stated;
}

std::string Record::damage_to(std::string_view log) const {
  const auto damaged = std::ranges::find_if(faults, [&](const std::string& fault) {
    return fault.starts_with(log) && fault.find("were not signed") == std::string::npos;
  });
  return standing != Standing::failed || damaged == faults.end() ? "" : *damaged;
}

void Record::require_verified() const {
  if (verified()) return;
  throw policy::Halt(policy::HaltReason::objective_unverified,
                     folder.path.string() + " does not verify:\n  " + base::join(faults, "\n  "));
}

Record open_record(const Folder& folder, const Keyring& keyring) {
  Verification verification = verify_receipt(folder.path, keyring.keys());
  Record record{.folder = folder, .faults = std::move(verification.faults), .signer = verification.signer};
  if (!record.signer.empty()) record.signer_name = keyring.describe(record.signer);
  if (!verification.statement) {
    fall_back_on_logs(record, verification.only_unsigned);
    return record;
  }
  record.predicate = std::move(verification.statement->predicate);
  record.predicate["commit"] = verification.statement->commit;
  record.logs = std::move(verification.statement->logs);
  // A good receipt that was copied in from another run says nothing about this one.
  if (const std::string stated = record.facts()["run_id"].text();
      !folder.run_id.empty() && stated != folder.run_id)
    record.faults.push_back(std::string(kReceiptFile) + " belongs to run " + stated);
  check_export(record, keyring);
  read_attestations(record, keyring);
  if (record.faults.empty()) record.standing = Standing::verified;
  return record;
}

base::Path attest(const Record& record, const std::string& reviewer, const std::string& note) {
  record.require_verified();
  const SigningKey key = SigningKey::load_or_create(state_dir());
  const base::Json says{{"run_id", record.id()},
                        {"commit", record.facts()["commit"].text()},
                        {"reviewer", reviewer},
                        {"note", note},
                        {"time", base::timestamp()}};
  const base::Path& dir = record.folder.path;
  base::Path file =
      dir / (std::string(kAttestationPrefix) + key.public_key().id().substr(0, kShownKeyId) + ".json");
  base::write_file_atomically(file, endorse(dir, {std::string(kReceiptFile)}, kAttestationType, says, key),
                              0644);
  return file;
}

}  // namespace bulkhead::runner::review
