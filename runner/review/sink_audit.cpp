#include "runner/review/sink_audit.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "base/held_folder.h"
#include "base/user.h"
#include "runner/host/sink.h"

namespace bulkhead::runner::review {
namespace {

constexpr Concern kSinkUnreadable{
    "sink_unreadable", Severity::error, "A user's entries can't be read",
    "Audit as root, or as a member of the sink's group. Only the user's own plain files are read."};
constexpr Concern kWrongOwner{"wrong_owner", Severity::error, "The record names another user than its owner",
                              "The owner of its folder is who handed it in."};

// A file or folder of one user's, who can swap or link any name in it while root reads it. So it is opened
// once, through no link, and is reached by its descriptor from then on.
class UsersFile {
 public:
  // Empty if it is missing.
  UsersFile(int dir, const std::string& name, mode_t kind, uid_t owner)
      : file_(base::open_beneath(dir, name, O_RDONLY)), owner_(owner) {
    if (!file_ && errno == ENOENT) return;
    if (!file_ && errno != ELOOP) base::throw_errno("open " + name);
    struct stat info{};
    if (!file_ || ::fstat(file_.get(), &info) != 0 || (info.st_mode & S_IFMT) != kind || info.st_uid != owner)
      throw std::runtime_error(
          fmt::format("{} is not a plain {} of uid {}", name, S_ISDIR(kind) ? "folder" : "file", owner));
  }

  explicit operator bool() const { return static_cast<bool>(file_); }
  base::Path path() const { return base::name_of(file_.get()); }
  UsersFile child(const std::string& name, mode_t kind) const { return {file_.get(), name, kind, owner_}; }

 private:
  base::Fd file_;
  uid_t owner_;
};

base::Strings names_in(const base::Path& folder, std::filesystem::file_type type) {
  base::Strings names;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.symlink_status(gone).type() == type) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Keyring signers_of(const UsersFile& user) {
  Keyring signers;
  const UsersFile folder = user.child(std::string(host::kSignersFolder), S_IFDIR);
  if (!folder) return signers;
  for (const std::string& name : names_in(folder.path(), std::filesystem::file_type::regular)) {
    if (name.ends_with(".pem"))
      signers.add(PublicKey::read_all(folder.child(name, S_IFREG).path()).front(), name);
  }
  return signers;
}

// Reads it through a folder of the auditor's own, whose names lead to the descriptors.
std::pair<Record, Trail> open_entry(const UsersFile& entry, const Keyring& keyring, bool with_trail) {
  const auto is_live = [&] { return RunLock::holder({entry.path()}).has_value(); };
  const bool was_live = is_live();
  const base::HeldFolder view;
  std::vector<UsersFile> files;
  const auto show = [&](std::string_view name) {
    if (const UsersFile& file = files.emplace_back(entry.child(std::string(name), S_IFREG)))
      create_symlink(file.path(), view.path() / name);
  };
  show(kReceiptFile);
  std::ranges::for_each(kPinnedLogs, show);
  // The run may have begun or ended meanwhile.
  return {open_record({.path = view.path(), .live = was_live || is_live(), .in_sink = true}, keyring),
          with_trail ? read_trail(view.path()) : Trail()};
}

// An account may have been renamed or removed since, so a name counts only if it is now another's.
bool names_another_user(const Record& record, uid_t owner) {
  const Field who = record.facts()["operator"];
  if (!who.present()) return false;
  const passwd* named = ::getpwnam(who["user"].text().c_str());
  return who["uid"].count() != owner || (named != nullptr && named->pw_uid != owner);
}

// The run is listed as its folder's owner's, whatever it claims.
AuditedRun blamed(AuditedRun run, uid_t owner, const Finding& finding) {
  run.summary.update({{"user", base::user_name(owner)}, {"uid", owner}});
  run.findings.insert(run.findings.begin(), finding);
  base::Json& listed = run.summary["findings"];
  listed.insert(listed.begin(), to_json(finding));
  return run;
}

struct SinkAudit {
  const std::optional<Keyring>& keyring;
  const AuditFilter& filter;
  std::uint64_t upload_limit;
  std::vector<AuditedRun> runs;

  // Nothing in one folder keeps the others from being audited.
  void attempt(const base::Path& folder, uid_t owner, std::invocable auto work) {
    try {
      work();
    } catch (const std::exception& error) {
      runs.push_back(
          blamed({to_json(Record{.folder = {folder}}, {}), {}}, owner, {&kSinkUnreadable, error.what()}));
    }
  }

  void add_record(const Record& record, Trail trail, uid_t owner) {
    if (names_another_user(record, owner)) {
      runs.push_back(blamed(audit_record(record, upload_limit), owner,
                            {&kWrongOwner, fmt::format("uid {} handed it in", owner)}));
    } else if (auto run = audit_if_admitted(record, std::move(trail), filter, upload_limit)) {
      runs.push_back(std::move(*run));
    }
  }

  void add_user(const base::Path& folder, uid_t owner) {
    const base::Fd sink = base::open_file(folder.parent_path(), O_PATH | O_DIRECTORY);
    const UsersFile user(sink.get(), folder.filename(), S_IFDIR, owner);
    const Keyring signers = keyring ? *keyring : signers_of(user);
    for (const std::string& name : names_in(user.path(), std::filesystem::file_type::directory)) {
      if (name == host::kSignersFolder) continue;
      attempt(folder / name, owner, [&] {
        auto [record, trail] = open_entry(user.child(name, S_IFDIR), signers, filter.needs_trail());
        record.folder.path = folder / name;
        add_record(record, std::move(trail), owner);
      });
    }
  }
};

}  // namespace

std::vector<AuditedRun> audit_sink(const base::Path& sink, const std::optional<Keyring>& keyring,
                                   const AuditFilter& filter, std::uint64_t upload_limit) {
  SinkAudit whole{keyring, filter, upload_limit, {}};
  for (const std::string& name : names_in(sink, std::filesystem::file_type::directory)) {
    const base::Path folder = sink / name;
    if (struct stat info{}; ::lstat(folder.c_str(), &info) == 0)
      whole.attempt(folder, info.st_uid, [&] { whole.add_user(folder, info.st_uid); });
  }
  sort_oldest_first(whole.runs);
  return std::move(whole.runs);
}

}  // namespace bulkhead::runner::review
