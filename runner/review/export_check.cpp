#include "runner/review/export_check.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/crypto.h"
#include "runner/receipt/endorsement.h"
#include "runner/record/journal.h"

namespace bulkhead::runner::review {
namespace {

bool holds_text(const base::Path& file, const records::StoredText& text) {
  try {
    return is_regular_file(file) && base::sha256_hex(base::read_file(file)) == text.sha256;
  } catch (const std::exception&) {
    return false;
  }
}

// The journal pins each by its hash, and the manifest how many were exported.
void check_outputs(Record& record, std::uint64_t exported) {
  const RunDir run{record.folder.path};
  if (exported == 0 && !is_there(run.outputs())) return;
  std::set<std::string> present;
  base::Strings changed;
  read_foreign_journal(run.journal(), [&](const Event& event) {
    const auto* step = event.as<records::Step>();
    if (step == nullptr) return;
    for (const auto& text : {step->stdin_, step->stdout_, step->stderr_}) {
      const base::Path file = run.outputs() / base::Path(text ? text->sha256 : "").filename();
      if (text && is_there(file) && present.insert(text->sha256).second && !holds_text(file, *text))
        changed.push_back(text->sha256);
    }
  });
  if (!changed.empty())
    record.faults.push_back(fmt::format("outputs/ has {} of {} files changed, such as {}", changed.size(),
                                        present.size(), changed.front()));
  if (present.size() < exported)
    record.faults.push_back(
        fmt::format("outputs/ has only {} of the {} files that were exported", present.size(), exported));
}

}  // namespace

// The receipt pins the commit but not the patch, which the same key signs for when it is exported.
void check_export(Record& record, const Keyring& keyring) {
  const base::Path& dir = record.folder.path;
  const auto signer = std::ranges::find(keyring.keys(), record.signer, &PublicKey::id);
  const auto check = [&](const base::Strings& files) {
    return check_endorsement(dir / kManifestFile, files, kExportType, {&*signer, 1});
  };
  base::Strings files{std::string(kReceiptFile)};
  const base::Json manifest = check(files).predicate;
  const Field says(manifest);
  // The manifests of 0.2.0 list no files, and were written only with a patch.
  const bool earlier = says["run_id"].present() && !says["files"].present();
  const base::Strings exported = earlier ? base::Strings{kPatchFile, kBundleFile} : says["files"].texts();
  for (const std::string& name : {kPatchFile, kBundleFile, kTrajectoryFile}) {
    if (is_there(dir / name) || std::ranges::count(exported, name) > 0) files.push_back(name);
  }
  if (files.size() > 1 || is_there(dir / kManifestFile)) {
    const std::string fault = check(files).fault;
    record.has_patch = fault.empty() && std::ranges::count(files, kPatchFile) > 0;
    if (!fault.empty()) record.faults.push_back(kManifestFile + " " + fault);
  }
  if (record.folder.run_id.empty()) check_outputs(record, says["outputs"].count());
}

}  // namespace bulkhead::runner::review
