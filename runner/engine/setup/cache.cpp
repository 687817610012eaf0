#include "runner/engine/setup/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/held_folder.h"
#include "base/json.h"
#include "base/system.h"
#include "policy/halt.h"
#include "runner/record/store.h"

namespace bulkhead::runner {
namespace {

using Clock = std::chrono::system_clock;

// setups/SURROUNDINGS/ENTRY holds these two. The first one's time is that of the entry's making, and the
// folder's that of its last use.
constexpr const char* kPack = "product";
constexpr const char* kLabel = "entry.json";

base::Path setups_dir() {
  return state_dir() / "setups";
}

std::vector<base::Path> paths_in(const base::Path& folder) {
  std::error_code missing;
  return {std::filesystem::directory_iterator(folder, missing), {}};
}

struct Shelved {
  base::Path path;
  Clock::time_point made;
  Clock::time_point used;
  std::uint64_t bytes = 0;

  explicit Shelved(base::Path entry) : path(std::move(entry)) {
    struct stat info{};
    if (::stat(path.c_str(), &info) == 0) used = Clock::from_time_t(info.st_mtime);
    if (::stat((path / kPack).c_str(), &info) != 0) return;
    made = Clock::from_time_t(info.st_mtime);
    for (const base::Path& file : paths_in(path)) {
      if (::stat(file.c_str(), &info) == 0) bytes += info.st_size;
    }
  }

  bool expired() const { return made > Clock::now() || Clock::now() - made >= SetupCache::kLifetime; }
};

// In one step, so that no reader finds half an entry. One that has opened the pack can still read it.
void discard(const base::Path& entry) {
  const base::HeldFolder bin(state_dir());
  std::error_code gone;
  std::filesystem::rename(entry, bin.path() / "entry", gone);
}

struct Label {
  std::string digest;
  std::string made_by;
  std::string began;
  Inputs inputs;
  Inventory::Packed packed;
};

base::Json to_json(const Label& label) {
  const Inputs& inputs = label.inputs;
  return {{"digest", label.digest},       {"made_by", label.made_by},
          {"began", label.began},         {"command", inputs.command},
          {"subdir", inputs.subdir},      {"complete", inputs.reads.complete},
          {"opened", inputs.reads.files}, {"listed", inputs.reads.folders},
          {"outputs", inputs.outputs},    {"files", label.packed.files},
          {"bytes", label.packed.bytes},  {"index_sha256", label.packed.index_sha256}};
}

// Nothing for one that is damaged, gone, or of a later release: set-up can always be run instead.
std::optional<Label> read_label(const base::Path& entry) {
  try {
    const base::Json json = load_json(entry / kLabel);
    return Label{json.at("digest"),
                 json.at("made_by"),
                 json.at("began"),
                 {json.at("command"),
                  json.at("subdir"),
                  {json.at("complete"), json.at("opened"), json.at("listed")},
                  json.at("outputs")},
                 {json.at("files"), json.at("bytes"), json.at("index_sha256")}};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

SetupCache::SetupCache(const std::string& surroundings, base::Path own)
    : shelf_(setups_dir() / surroundings), own_(std::move(own)) {}

base::Fd SetupCache::try_lock(const std::string& tree) const {
  base::make_private_dirs(setups_dir());
  base::Fd file = base::open_file(setups_dir() / "lock", O_RDWR | O_CREAT);
  // One byte of one file for each product, so that there are no lock files to remove.
  const std::string name = base::sha256_hex(shelf_.string() + tree).substr(0, 15);
  struct flock byte{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = std::stoll(name, nullptr, 16), .l_len = 1};
  const bool taken = ::fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && (errno == EAGAIN || errno == EACCES);
  return taken ? base::Fd() : std::move(file);
}

std::optional<SetupCache::Reused> SetupCache::restore(const Checkout& checkout, clone::WorkTree& tree,
                                                      std::optional<base::Owner> owner) const {
  std::vector<Shelved> entries;
  for (base::Path& path : paths_in(shelf_)) entries.emplace_back(std::move(path));
  entries.emplace_back(own_);
  std::ranges::sort(entries, std::greater(), &Shelved::made);
  for (const Shelved& entry : entries) {
    const auto label = entry.expired() ? std::nullopt : read_label(entry.path);
    if (!label) continue;
    const Inputs::Found found = label->inputs.in(checkout);
    if (found.digest != label->digest) continue;
    const base::Fd pack(::open((entry.path / kPack).c_str(), O_RDONLY | O_CLOEXEC));
    const auto began = base::parse_timestamp(label->began);
    const auto index = pack && began ? read_index(pack.get(), label->packed) : std::nullopt;
    if (!index) continue;

    ::utimensat(AT_FDCWD, entry.path.c_str(), nullptr, 0);
    // Build tools would take a product that is older than the checkout for outdated, and the check has no
    // network to make it again.
    tree.backdate(found.sources, Clock::to_time_t(*began) - 1);
    try {
      unpack(pack.get(), *index, tree.dir().parent_path(), owner);
    } catch (const std::system_error& error) {
      discard(entry.path);
      throw policy::Halt(policy::HaltReason::execution_failure,
                         std::string("set-up's stored product is of no use (") + error.what() +
                             "); `resume` runs set-up in its place");
    }
    return Reused{{label->made_by, label->began, label->digest, label->packed.files, label->packed.bytes},
                  label->inputs.reads,
                  entry.path};
  }
  return std::nullopt;
}

base::Path SetupCache::store(Making making) const {
  const base::HeldFolder workshop(state_dir());
  const base::Path entry = workshop.path() / "entry";
  base::make_private_dirs(entry);
  // It must leave room for the trees that it is restored into.
  const std::uint64_t limit =
      std::min({kMostBytes / 2, making.most_bytes, std::filesystem::space(entry).available / 4});
  Label label{.made_by = making.run_id,
              .began = base::timestamp(making.began),
              .inputs = std::move(making.inputs),
              .packed = making.before.pack_changes(entry / kPack, limit, making.secrets)};
  for (const std::string& path : label.packed.outermost) {
    if (path.starts_with(kWorkFolder + "/")) label.inputs.outputs.insert(path.substr(kWorkFolder.size() + 1));
  }
  label.digest = label.inputs.in(making.checkout).digest;
  store_json(entry / kLabel, to_json(label));

  if (making.for_other_runs) collect_setups(kLifetime, kMostBytes - std::min(kMostBytes, label.packed.bytes));
  base::Path place = making.for_other_runs ? shelf_ / label.digest : own_;
  discard(place);
  base::make_private_dirs(place.parent_path());
  // Whoever got there first has made the same.
  std::error_code taken;
  std::filesystem::rename(entry, place, taken);
  return place;
}

std::uint64_t collect_setups(std::chrono::seconds unused_for, std::uint64_t most_bytes) {
  std::vector<Shelved> entries;
  for (const base::Path& shelf : paths_in(setups_dir())) {
    for (base::Path& path : paths_in(shelf)) entries.emplace_back(std::move(path));
  }
  std::ranges::sort(entries, std::greater(), &Shelved::used);
  std::uint64_t kept = 0;
  std::uint64_t freed = 0;
  for (const Shelved& entry : entries) {
    if (!entry.expired() && Clock::now() - entry.used < unused_for && kept + entry.bytes <= most_bytes) {
      kept += entry.bytes;
      continue;
    }
    discard(entry.path);
    ::rmdir(entry.path.parent_path().c_str());
    freed += entry.bytes;
  }
  return freed;
}

}  // namespace bulkhead::runner
