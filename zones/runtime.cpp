#include "zones/runtime.h"

#include "zones/container/container_runtime.h"
#include "zones/container/names.h"
#include "zones/native/native_runtime.h"

namespace bulkhead::zones {

std::unique_ptr<Runtime> make_runtime(const RuntimeOptions& options) {
  check_runtime_choice(options.policy);
  return options.policy.in_containers() ? make_container_runtime(options) : make_native_runtime(options);
}

}  // namespace bulkhead::zones
