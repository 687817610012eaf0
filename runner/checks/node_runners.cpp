#include "runner/checks/node_runners.h"

#include <fmt/format.h>

namespace bulkhead::runner {

Prelude& tell_node_runners(Prelude& prelude, const std::string& variable, const std::string& value) {
  constexpr std::string_view kScript =
#include "embedded/checks/node_runners.cjs.inc"
      ;
  return prelude.add(
      fmt::format("printf %s {0} >/tmp/node_runners.cjs\n"
                  "export NODE_OPTIONS=\"${{NODE_OPTIONS-}} --require /tmp/node_runners.cjs\" {1}={2}",
                  base::shell_quote(kScript), variable, base::shell_quote(value)));
}

}  // namespace bulkhead::runner
