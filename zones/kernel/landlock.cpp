#include "zones/kernel/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace bulkhead::zones {
namespace {

// Rights and scopes that are newer than the oldest supported kernel headers.
constexpr std::uint64_t kRefer = 1 << 13;
constexpr std::uint64_t kTruncate = 1 << 14;
constexpr std::uint64_t kDeviceIoctl = 1 << 15;
constexpr std::uint64_t kResolveUnix = 1 << 16;
constexpr std::uint64_t kAbstractSocketsAndSignals = 0b11;

struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t kWrite = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate | kDeviceIoctl;
constexpr std::uint64_t kFileRights = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE | kWrite;

std::uint64_t known_rights(int abi) {
  constexpr std::uint64_t kFirstVersionRights = kRefer - 1;  // every lower bit
  return kFirstVersionRights | kRefer | (abi >= 3 ? kTruncate : 0) | (abi >= 5 ? kDeviceIoctl : 0) |
         (abi >= 9 ? kResolveUnix : 0);
}

std::uint64_t rights(Landlock::Access access) {
  switch (access) {
    case Landlock::Access::read:
      return kRead;
    case Landlock::Access::run:
      return kRead | LANDLOCK_ACCESS_FS_EXECUTE;
    case Landlock::Access::devices:
      return kRead | kWrite;
    case Landlock::Access::data:
      return ~std::uint64_t{LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_SOCK};
    case Landlock::Access::all:
      return UINT64_MAX;
  }
  return 0;
}

}  // namespace

int Landlock::abi() {
  const auto version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  // The first version forbids every rename between folders, which no build survives.
  return version < 2 ? 0 : static_cast<int>(version);
}

bool Landlock::guards_sockets() {
  return (known_rights(abi()) & kResolveUnix) != 0;
}

Layer Landlock::layer() {
  if (const int version = abi(); version > 0) return {"landlock", true, "ABI " + std::to_string(version)};
  return {"landlock", false,
          "not in this kernel; it takes Linux 5.19 and `landlock` in the lsm= boot option"};
}

Landlock::Landlock() {
  const int version = abi();
  if (version == 0) return;
  handled_ = known_rights(version);
  const RulesetAttributes attributes{.files = handled_,
                                     .scopes = version >= 6 ? kAbstractSocketsAndSignals : 0};
  ruleset_.reset(static_cast<int>(base::checked("create a Landlock ruleset", [&] {
    return ::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
  })));
}

void Landlock::allow(const base::Path& path, Access access) {
  if (!ruleset_) return;
  const base::Fd place(::open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat info{};
  if (!place || ::fstat(place.get(), &info) != 0) return;
  const landlock_path_beneath_attr rule{
      .allowed_access = rights(access) & handled_ & (S_ISDIR(info.st_mode) ? UINT64_MAX : kFileRights),
      .parent_fd = place.get()};
  base::checked("add a Landlock rule", [&] {
    return ::syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  });
}

void Landlock::enforce() {
  if (!ruleset_) return;
  base::checked("enforce Landlock", [&] { return ::syscall(SYS_landlock_restrict_self, ruleset_.get(), 0); });
  ruleset_.reset();
}

}  // namespace bulkhead::zones
