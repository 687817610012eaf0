#include "zones/runtime.h"

#include <algorithm>
#include <array>

#include "policy/halt.h"
#include "zones/container/command_line.h"
#include "zones/container/container_runtime.h"
#include "zones/container/names.h"
#include "zones/given_variables.h"
#include "zones/native/native_runtime.h"
#include "zones/runtime_kinds.h"
#include "zones/view/view.h"

namespace bulkhead::zones {
namespace {

constexpr auto kRuntimes = std::to_array<RuntimeKind>({
    {policy::kNativeRuntime, make_native_runtime},
    {"podman", make_container_runtime, preview_container},
    {"docker", make_container_runtime, preview_container},
});

}  // namespace

const RuntimeKind& find_runtime(std::string_view name) {
  const auto* found = std::ranges::find(kRuntimes, name, &RuntimeKind::name);
  if (found != kRuntimes.end()) return *found;
  throw policy::UsageError("the runtimes are " + base::join(runtime_names(), ", "));
}

base::Strings runtime_names() {
  base::Strings names;
  for (const RuntimeKind& kind : kRuntimes) names.emplace_back(kind.name);
  return names;
}

std::unique_ptr<Runtime> make_runtime(const RuntimeOptions& options) {
  check_runtime_choice(options.policy);
  auto runtime = find_runtime(options.policy.runtime).make(options);
  return keeping_given_variables(std::move(runtime), granted_variables(options));
}

}  // namespace bulkhead::zones
