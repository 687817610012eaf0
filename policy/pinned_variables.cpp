#include "policy/pinned_variables.h"

namespace bulkhead::policy {

base::Strings pinned_variables(const HermeticSettings& hermetic) {
  base::Strings variables;
  const auto set = [&](const base::Strings& names, const std::string& value) {
    if (value.empty()) return;
    for (const auto& name : names) variables.emplace_back(name).append("=").append(value);
  };
  set({"SEED", "RANDOM_SEED", "PYTHONHASHSEED", "PERL_HASH_SEED"},
      hermetic.seed ? std::to_string(*hermetic.seed) : "");
  set({"TZ"}, hermetic.timezone);
  set({"LANG", "LC_ALL"}, hermetic.locale);
  return variables;
}

}  // namespace bulkhead::policy
