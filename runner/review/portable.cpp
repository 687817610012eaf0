#include "runner/review/portable.h"

#include <fcntl.h>

#include <algorithm>

#include "base/system.h"
#include "clone/repository.h"
#include "policy/halt.h"
#include "runner/receipt/endorsement.h"
#include "runner/record/journal.h"
#include "runner/record/store.h"
#include "runner/review/trajectory.h"

namespace bulkhead::runner::review {
namespace {

void copy_step_output(const RunDir& from, const RunDir& to) {
  read_journal(from.journal(), [&](const Event& event) {
    const auto* step = event.as<records::Step>();
    if (step == nullptr) return;
    for (const auto& text : {step->stdin_, step->stdout_, step->stderr_}) {
      const base::Path name = base::Path(text ? text->sha256 : "").filename();
      if (!is_regular_file(from.outputs() / name)) continue;
      create_directory(to.outputs());
      copy_file(from.outputs() / name, to.outputs() / name, std::filesystem::copy_options::skip_existing);
    }
  });
}

void write_patch(clone::Repository& repository, const std::string& from, const std::string& to,
                 const base::Path& path) {
  constexpr std::size_t kWrittenAtOnce = 64 << 10;
  const base::Fd file = base::open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  std::string unwritten;
  repository.diff(from, to, clone::DiffForm::patch, [&](std::string_view line) {
    if (unwritten.append(line).size() >= kWrittenAtOnce)
      base::write_all(file.get(), std::exchange(unwritten, {}));
    return true;
  });
  base::write_all(file.get(), unwritten);
}

void write_result(const Record& record, const base::Path& dir) {
  const auto repository = clone::Repository::open(RunDir{record.folder.path}.repository());
  const std::string commit = record.facts()["commit"].text();
  write_patch(*repository, record.facts()["base_commit"].text(), commit, dir / kPatchFile);
  repository->export_bundle(commit, dir / kBundleFile);
}

void write_manifest(const Record& record, const RunDir& to) {
  base::Strings files{std::string(kReceiptFile)};
  for (const std::string& name : {kPatchFile, kBundleFile, kTrajectoryFile}) {
    if (exists(to.path / name)) files.push_back(name);
  }
  std::error_code none;
  const auto outputs = std::distance(std::filesystem::directory_iterator(to.outputs(), none), {});
  const base::Json says{
      {"run_id", record.id()}, {"time", base::timestamp()}, {"files", files}, {"outputs", outputs}};
  base::write_file(to.path / kManifestFile,
                   endorse(to.path, files, kExportType, says, SigningKey::load_or_create(state_dir())));
}

// The folder was made under the user's umask, and its files are as open as it is.
void open_like_folder(const base::Path& dir) {
  using std::filesystem::perms;
  const perms mode =
      status(dir).permissions() & ~(perms::owner_exec | perms::group_exec | perms::others_exec) & perms::all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(dir)) {
    if (entry.is_regular_file()) permissions(entry.path(), mode);
  }
}

}  // namespace

base::Strings export_run(const Record& record, const base::Path& target, bool with_output) {
  record.require_verified();
  base::Path place = weakly_canonical(absolute(target));
  if (!place.has_filename()) place = place.parent_path();
  if (exists(place) && !(is_directory(place) && is_empty(place)))
    throw policy::UsageError(target.string() + " is in use; give --to a new or empty folder");
  create_directories(place.parent_path());

  const base::TempDir staging(place.parent_path());
  const RunDir from{record.folder.path};
  const RunDir to{staging.path() / "export"};
  create_directory(to.path);
  if (exists(place)) permissions(to.path, status(place).permissions());
  base::Strings names{std::string(kReceiptFile)};
  for (const auto& log : record.logs) names.push_back(log.name);
  for (const auto& attestation : record.attestations) names.push_back(attestation.file);
  for (const auto& name : names) copy_file(from.path / name, to.path / name);
  if (with_output) copy_step_output(from, to);
  if (exists(from.repository())) write_result(record, to.path);
  base::write_file(to.path / kTrajectoryFile, trajectory_of(record, with_output));
  write_manifest(record, to);
  // The run may have been resumed while it was being copied.
  open_record({to.path, ""}, Keyring({}, {})).require_verified();
  open_like_folder(to.path);

  names.clear();
  for (const auto& entry : std::filesystem::directory_iterator(to.path))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  std::filesystem::rename(to.path, place);
  return names;
}

}  // namespace bulkhead::runner::review
