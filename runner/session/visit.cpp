#include "runner/session/visit.h"

#include "runner/host/admission.h"
#include "runner/session/trial.h"

namespace bulkhead::runner {

zones::StepResult visit_run(const Visit& visit) {
  const RunStatus& run = visit.run;
  host::require_unrecorded_commands("`bulkhead shell`");
  Trial trial{.settings = stored_settings(run.run), .event = visit.event};
  policy::RunSettings& settings = trial.settings;
  host::lower_caps(settings);
  // No agent need be installed, and no change is kept that a guard could object to.
  settings.loop = {.setup = settings.loop.setup, .fresh_setup = settings.loop.fresh_setup};
  settings.paths = {};
  if (!run.source.empty()) trial.source = clone::Source{.top = run.source, .subdir = run.subdir};
  trial.copy_of = &visit.repository;

  zones::StepResult result;
  run_trial(std::move(trial),
            [&](Engine& engine) { result = engine.visit(*engine.fork(visit.commit), visit.request); });
  return result;
}

}  // namespace bulkhead::runner
