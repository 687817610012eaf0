#include "runner/engine/step_runner.h"

#include <fmt/format.h>

#include "base/interrupts.h"
#include "policy/halt.h"
#include "runner/engine/step_recorder.h"
#include "runner/scan/test_report.h"

namespace bulkhead::runner {
namespace {

std::string shown_command(const base::Strings& argv) {
  const bool script = argv.size() == 3 && argv[0] == "sh" && argv[1] == "-c";
  return (script ? argv[2] : base::shell_command(argv)).substr(0, 4096);
}

}  // namespace

StepRequest shell_step(std::string role, const std::string& command) {
  return {.role = std::move(role), .argv = {"sh", "-c", command}};
}

zones::Step zone_step(const StepRequest& request, zones::Step place) {
  place.zone = request.zone;
  place.argv = request.argv;
  place.env.insert(request.env.begin(), request.env.end());
  place.input = request.input;
  place.mounts.insert(place.mounts.end(), request.mounts.begin(), request.mounts.end());
  return place;
}

StepRunner::StepRunner(zones::Runtime& runtime, Uplink* uplink, Journal& journal, Outputs& outputs)
    : runtime_(runtime), uplink_(uplink), journal_(journal), outputs_(outputs), console_(journal.run()) {
  cancel_.add(base::interrupt_fd());
  if (uplink != nullptr) cancel_.add(uplink->stopped_fd());
}

FinishedStep StepRunner::stand_in_for(records::Step reused) {
  console_.begin(fmt::format("iteration {}, {}: reused from run {}", reused.iteration, reused.role,
                             reused.reused.value().run_id));
  console_.write(journal_.mask().apply(outputs_.printed_by(reused)));
  console_.end();
  return {std::move(reused)};
}

FinishedStep StepRunner::run(const StepRequest& request, zones::Step place, int iteration,
                             std::unique_ptr<StepAhead> ahead) {
  base::throw_if_interrupted();

  const std::string command = shown_command(request.shown.empty() ? request.argv : request.shown);
  journal_.log(records::StepStarted{iteration, request.role, request.zone});
  console_.begin(fmt::format("iteration {}, {}: {}", iteration, request.role,
                             journal_.mask().apply(command.substr(0, command.find('\n')))));

  Gateway* gateway = request.network && uplink_ != nullptr ? &uplink_->gateway(request.model) : nullptr;
  StepRecorder recorder(journal_, console_, gateway, iteration, request.output_limit);
  std::optional<TestOutput> test_output;
  if (request.reads_tests) test_output.emplace();
  zones::Step step = zone_step(request, std::move(place));
  step.cancel_fd = cancel_.get();
  step.output = [&](zones::Stream stream, std::string_view piece) {
    recorder.print(stream, piece);
    if (test_output) test_output->feed(stream == zones::Stream::err, piece);
  };
  step.apart = request.apart;
  std::map<std::uint64_t, std::uint64_t> actions;  // of the commands that run, by their numbers
  step.on_command = [&](const zones::CommandEvent& event) {
    if (event.status) {
      recorder.actions().command_ended(actions.extract(event.number).mapped(), *event.status);
    } else {
      actions[event.number] = recorder.actions().command_started(event.argv, event.cwd);
    }
  };

  const auto started = std::chrono::steady_clock::now();
  if (gateway != nullptr) gateway->connect(step, *request.network, iteration);
  const auto early = ahead ? ahead->finish(step) : std::nullopt;
  const zones::StepResult result = early               ? *early
                                   : request.attendant ? request.attendant(runtime_, step)
                                                       : runtime_.run(step);
  const StepTraffic traffic = gateway == nullptr ? StepTraffic() : gateway->disconnect();
  const auto took = std::chrono::round<policy::Duration>(std::chrono::steady_clock::now() - started);
  recorder.finish();
  if (uplink_ != nullptr && result.ending == zones::Ending::cancelled &&
      base::readable(uplink_->stopped_fd())) {
    throw policy::Halt(policy::HaltReason::internal_error, "the proxy stopped, so the step was ended");
  }

  const auto tests = test_output ? test_output->finish() : std::nullopt;
  const credentials::Spend& spend = traffic.turn.spend;
  const bool spent = spend.usd > 0 || spend.input_tokens > 0;
  return {.record = {.iteration = iteration,
                     .role = request.role,
                     .zone = request.zone,
                     .command = command,
                     .ending = result.ending,
                     .status = result.status,
                     .duration_ms = static_cast<std::uint64_t>(took.count()),
                     .explanation = result.explanation,
                     .model_id = request.model_id,
                     .stdin_ = request.secret_input ? std::nullopt : outputs_.store(request.input),
                     .stdout_ = outputs_.store(recorder.printed(zones::Stream::out)),
                     .stderr_ = outputs_.store(recorder.printed(zones::Stream::err)),
                     .network_attempts = result.network_attempts,
                     .refusals = traffic.refusals,
                     .models = traffic.turn.models,
                     .cost = spent ? std::optional(cost_of(spend)) : std::nullopt,
                     .tests = tests ? outputs_.store(base::to_text(to_json(*tests))) : std::nullopt},
          .turn = traffic.turn,
          .met_network_fault = traffic.upstream_failures > 0};
}

}  // namespace bulkhead::runner
