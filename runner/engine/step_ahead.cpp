#include "runner/engine/step_ahead.h"

#include "base/interrupts.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostHeld = 32 << 20;

}  // namespace

StepAhead::StepAhead(std::unique_ptr<zones::Runtime> runtime, zones::Step step)
    : runtime_(std::move(runtime)), step_(std::move(step)) {
  cancel_.add(base::interrupt_fd());
  cancel_.add(cancelled_.read.get());
  step_.cancel_fd = cancel_.get();
  step_.output = [this](zones::Stream stream, std::string_view piece) {
    if (printed_bytes_ > kMostHeld) return;
    printed_.emplace_back(stream, piece);
    printed_bytes_ += piece.size() + sizeof printed_.back();
    if (printed_bytes_ > kMostHeld) cancel();
  };
  result_ = std::async(std::launch::async, [this] { return runtime_->run(step_); });
}

StepAhead::~StepAhead() {
  cancel();
  if (result_.valid()) result_.wait();
}

void StepAhead::cancel() const {
  std::ignore = ::write(cancelled_.write.get(), "", 1);
}

std::optional<zones::StepResult> StepAhead::finish(const zones::Step& wanted) {
  const bool same = wanted.argv == step_.argv && wanted.input == step_.input;
  if (!same) cancel();
  zones::StepResult result = result_.get();
  if (!same || printed_bytes_ > kMostHeld) return std::nullopt;
  for (const auto& [stream, piece] : printed_) wanted.output(stream, piece);
  return result;
}

}  // namespace bulkhead::runner
