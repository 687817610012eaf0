#include "zones/container/seccomp_profile.h"

#include "base/json.h"
#include "base/text.h"
#include "zones/syscalls.h"

namespace bulkhead::zones {

std::string seccomp_profile() {
  const SyscallTable table = zone_syscalls();
  base::Json rules = base::Json::array();
  for (const SyscallRule& rule : table.rules) {
    base::Json tests = base::Json::array();
    for (const auto& [index, mask, value] : rule.tests)
      tests.push_back({{"index", index}, {"op", "SCMP_CMP_MASKED_EQ"}, {"value", mask}, {"valueTwo", value}});
    rules.push_back({{"names", base::split(rule.names, ' ')}, {"action", "SCMP_ACT_ALLOW"}, {"args", tests}});
  }
  return base::to_text(
      {{"defaultAction", "SCMP_ACT_ERRNO"}, {"defaultErrnoRet", table.error}, {"syscalls", rules}});
}

}  // namespace bulkhead::zones
