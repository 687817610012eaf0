#pragma once

#include <array>

#include "runner/egress/gateway.h"
#include "runner/record/actions.h"
#include "runner/record/outputs.h"

namespace bulkhead::runner {

// Keeps what one step prints and does, masked, and shows it in the run's console as it happens.
class StepRecorder {
 public:
  // `gateway` may be null. `output_limit` is for each stream.
  StepRecorder(Journal& journal, Console& console, Gateway* gateway, int iteration, std::size_t output_limit);
  StepRecorder(const StepRecorder&) = delete;
  StepRecorder& operator=(const StepRecorder&) = delete;
  ~StepRecorder();

  void print(zones::Stream stream, std::string_view piece);
  ActionLog& actions() { return actions_; }
  // Once the step's zones are dead, and the gateway is disconnected.
  void finish();

  const Capture& printed(zones::Stream stream) const {
    return streams_.at(static_cast<std::size_t>(stream)).kept;
  }

 private:
  struct Printed {
    Mask::Stream masking;
    Capture kept;
  };

  void keep(Printed& stream, std::string_view masked);

  Console& console_;
  Gateway* gateway_;
  std::array<Printed, 2> streams_;
  ActionLog actions_;
};

}  // namespace bulkhead::runner
