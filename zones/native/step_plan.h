#pragma once

#include <map>
#include <string>
#include <vector>

#include "zones/native/disk_meter.h"
#include "zones/native/protocol.h"

namespace bulkhead::zones {

// What a zone's init is told. The step's own variables go on top of `zone_variables`.
StepPlan plan_step(const Step& step, const policy::ZonePolicy& policy,
                   const base::Environment& zone_variables);

// One meter for each folder that a run's steps write in, so that growth adds up from step to step.
class DiskMeters {
 public:
  std::vector<DiskMeter*> written_by(const StepPlan& plan, std::uint64_t limit);

 private:
  std::map<std::string, DiskMeter> meters_;
};

}  // namespace bulkhead::zones
