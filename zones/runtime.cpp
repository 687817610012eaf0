#include "zones/runtime.h"

#include "zones/native/native_runtime.h"

namespace bulkhead::zones {

std::unique_ptr<Runtime> make_runtime(const RuntimeOptions& options) {
  return make_native_runtime(options);
}

}  // namespace bulkhead::zones
