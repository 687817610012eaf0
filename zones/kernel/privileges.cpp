#include "zones/kernel/privileges.h"

#include <linux/seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/text.h"

namespace bulkhead::zones {
namespace {

// Above the ranges that distributions and systemd hand out to accounts and containers.
constexpr std::uint32_t kStandInId = 1'900'000'000;

struct IdRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

std::vector<IdRange> id_ranges(const base::Path& map) {
  const std::string text = base::read_file_if_present(map).value_or("");
  std::vector<IdRange> ranges;
  for (const auto line : base::lines(text)) {
    std::vector<std::uint32_t> numbers;
    for (const auto word : base::split(line, ' ')) {
      if (const auto number = base::parse_number<std::uint32_t>(word)) numbers.push_back(*number);
    }
    if (numbers.size() == 3) ranges.push_back({numbers[0], numbers[2]});
  }
  return ranges;
}

std::optional<std::uint32_t> spare_id(const base::Path& map) {
  const auto ranges = id_ranges(map);
  const auto widest = std::ranges::max_element(ranges, {}, &IdRange::count);
  if (widest == ranges.end() || widest->count < 1000) return std::nullopt;
  // A container's range usually ends with `nobody` and one or two ids after it.
  const std::uint32_t last = widest->first + (widest->count - 4);
  return std::clamp(kStandInId, widest->first, last);
}

}  // namespace

std::string id_map_lending(const base::Path& own_map, std::uint32_t owner, std::uint32_t stand_in) {
  std::string map = std::to_string(owner) + " " + std::to_string(stand_in) + " 1\n";
  const auto keep = [&](std::uint64_t first, std::uint64_t end) {
    if (first < end)
      map += std::to_string(first) + " " + std::to_string(first) + " " + std::to_string(end - first) + "\n";
  };
  for (const IdRange& range : id_ranges(own_map)) {
    std::uint64_t first = range.first;
    const std::uint64_t end = first + range.count;
    for (const std::uint64_t taken : {std::min(owner, stand_in), std::max(owner, stand_in)}) {
      if (taken < first || taken >= end) continue;
      keep(first, taken);
      first = taken + 1;
    }
    keep(first, end);
  }
  return map;
}

std::optional<base::Owner> stand_in_for_root() {
  if (::geteuid() != 0) return std::nullopt;
  const auto uid = spare_id("/proc/self/uid_map");
  const auto gid = spare_id("/proc/self/gid_map");
  if (!uid || !gid) return std::nullopt;
  return base::Owner{*uid, *gid};
}

bool is_host_root() {
  // The host's root owns procfs. Where it is not mapped, it shows as `nobody`.
  constexpr uid_t kUnmapped = 65534;
  struct stat info{};
  base::checked("stat /proc", [&] { return ::stat("/proc", &info); });
  return info.st_uid == ::geteuid() && info.st_uid != kUnmapped;
}

void become(base::Owner user) {
  base::checked("keep capabilities", [] { return ::prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0); });
  base::checked("change group", [&] { return ::setresgid(user.gid, user.gid, user.gid); });
  base::checked("change user", [&] { return ::setresuid(user.uid, user.uid, user.uid); });
}

void drop_capabilities() {
  // This mode also stops capabilities from ever coming back, but setting it takes CAP_SETPCAP. A process
  // without that only empties its own sets, and the ban on new privileges below keeps them empty.
  if (::cap_set_mode(CAP_MODE_NOPRIV) != 0) {
    const std::unique_ptr<_cap_struct, int (*)(void*)> none(::cap_init(), ::cap_free);
    base::checked("drop capabilities", [&] { return ::cap_set_proc(none.get()); });
  }
  base::checked("forbid new privileges", [] { return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); });
}

void load_filter(filters::Filter filter) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()),
                           const_cast<sock_filter*>(filter.data())};
  base::checked("load a seccomp filter (the kernel needs CONFIG_SECCOMP_FILTER)",
                [&] { return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program); });
}

}  // namespace bulkhead::zones
