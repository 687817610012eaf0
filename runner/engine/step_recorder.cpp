#include "runner/engine/step_recorder.h"

namespace bulkhead::runner {

StepRecorder::StepRecorder(Journal& journal, Console& console, Gateway* gateway, int iteration,
                           std::size_t output_limit)
    : console_(console),
      gateway_(gateway),
      streams_{Printed{Mask::Stream(journal.mask()), Capture(output_limit)},
               Printed{Mask::Stream(journal.mask()), Capture(output_limit)}},
      actions_(journal, [&console](const std::string& line) { console.show_action(line); }) {
  actions_.begin_step(iteration);
  if (gateway == nullptr) return;
  for (const Mask::Value& value : gateway->values_to_mask()) journal.hide(value);
  gateway->pass_tool_calls_to([this](const credentials::ToolCall& call) {
    actions_.tool_called(call.name, call.id, call.model, call.arguments);
  });
}

StepRecorder::~StepRecorder() {
  if (gateway_ != nullptr) gateway_->pass_tool_calls_to({});
}

void StepRecorder::print(zones::Stream stream, std::string_view piece) {
  Printed& printed = streams_.at(static_cast<std::size_t>(stream));
  keep(printed, printed.masking.feed(piece));
}

void StepRecorder::finish() {
  for (Printed& printed : streams_) keep(printed, printed.masking.finish());
  actions_.end_step();
  console_.end();
}

void StepRecorder::keep(Printed& stream, std::string_view masked) {
  stream.kept.feed(masked);
  console_.write(masked);
}

}  // namespace bulkhead::runner
