#include "runner/fleet/slot.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/json.h"
#include "policy/halt.h"

namespace bulkhead::runner::fleet {
namespace {

namespace fs = std::filesystem;

// Results are for a reviewer, who is seldom the pods' user.
constexpr fs::perms kReadable{0644};

void sync_path(const base::Path& path) {
  const base::Fd file = base::open_file(path, O_RDONLY);
  base::checked("sync " + path.string(), [&] { return ::fsync(file.get()); });
}

}  // namespace

Slot::Slot(base::Path volume, std::string fleet, std::string id)
    : volume_(std::move(volume)), fleet_(std::move(fleet)), id_(std::move(id)) {}

std::optional<Slot> Slot::take(const base::Path& volume, const std::string& fleet, const std::string& id) {
  if (::access(volume.c_str(), W_OK) != 0) {
    throw policy::UsageError("can't write to the volume at " + volume.string() + "; let user " +
                             std::to_string(::getuid()) + " or its group write there");
  }
  Slot slot(volume, fleet, id);
  create_directories(slot.results().parent_path());
  base::make_private_dirs(slot.runs());
  base::make_private_dirs(slot.staging());
  slot.lock_ = base::open_file(slot.staging() / "lock", O_RDWR | O_CREAT);
  if (::flock(slot.lock_.get(), LOCK_EX | LOCK_NB) == 0) return slot;
  if (errno != EWOULDBLOCK) base::throw_errno("lock " + slot.staging().string());
  return std::nullopt;
}

base::Json Slot::status() const {
  return exists(status_file()) ? load_json(status_file()) : base::Json::object();
}

void Slot::write_status(const base::Json& status) const {
  const base::Path draft = vacant("status.json");
  store_json(draft, status);
  permissions(draft, kReadable);
  fs::rename(draft, status_file());
  sync_path(status_file().parent_path());
}

base::Path Slot::vacant(const char* name) const {
  base::remove_tree(staging() / name);
  return staging() / name;
}

void Slot::publish_start(const RunDir& run) const {
  const RunDir draft{vacant("draft")};
  create_directory(draft.path);
  copy_file(run.journal(), draft.journal());
  permissions(draft.journal(), kReadable);
  copy_file(run.proxy_log(), draft.proxy_log());
  permissions(draft.proxy_log(), kReadable);
  publish(draft.path);
}

void Slot::publish_halt(const std::function<void(const base::Path&)>& write) const {
  const base::Path draft = vacant("draft") / id_;
  write(draft);
  publish(draft);
}

// In two steps, since network file systems can't exchange folders. The run is there to export again.
void Slot::publish(const base::Path& draft) const {
  for (const auto& entry : fs::recursive_directory_iterator(draft)) sync_path(entry.path());
  sync_path(draft);
  const base::Path replaced = vacant("replaced");
  if (exists(results())) fs::rename(results(), replaced);
  fs::rename(draft, results());
  sync_path(results().parent_path());
  base::remove_tree(replaced);
}

}  // namespace bulkhead::runner::fleet
