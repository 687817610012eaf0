#include "policy/loop_yml/key.h"

namespace bulkhead::policy {

Keys loop_keys() {
  return {
      {"version", takes::only(1), "The version of this format."},
      {"check.command", takes::text(), "The check.", [](KeyUse& k) { k.into(k.run.check.command); }},
  };
}

Keys check_keys() {
  return {};
}
Keys isolation_keys() {
  return {};
}
Keys oversight_keys() {
  return {};
}

}  // namespace bulkhead::policy
