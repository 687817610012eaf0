#include "runner/session/trial.h"

#include "base/held_folder.h"
#include "runner/engine/secrecy.h"
#include "runner/host/admission.h"
#include "runner/session/lending.h"
#include "runner/session/session.h"

namespace bulkhead::runner {

void run_trial(Trial trial, const std::function<void(Engine&)>& work) {
  policy::RunSettings& settings = trial.settings;
  settings.loop.agent.clear();
  settings.publish = {};
  settings.check.holdout.clear();
  settings.model = {};
  settings.oversight = {};
  settings.egress.secrets.clear();
  // A trial has no caps of its own, only the host's.
  policy::RunSettings lowered;
  host::lower_caps(lowered);
  settings.budget = lowered.budget;
  settings.loop.max_duration = lowered.loop.max_duration;

  // Beneath the state folder, which no zone can be shown.
  const base::Path trials = state_dir() / "trials";
  base::make_private_dirs(trials);
  const base::HeldFolder folder(trials);
  const RunDir run{folder.path()};
  const base::Path source = trial.source ? trial.source->top : base::Path();
  const auto runtime = prepare_host(settings, run, source);
  const host::Slot slot = host::take_slot();
  const auto repository = trial.copy_of != nullptr
                              ? trial.copy_of->duplicate(run.repository())
                              : clone::Repository::create(run.repository(), trial.source, cache_dir());
  if (trial.prepare) trial.prepare(*repository);
  Journal journal(run, trial.event);
  mask_secrets(journal, settings);
  for (const auto& notice : repository->notices()) journal.log(records::Warning{notice});
  lend_ignored_files(settings, source, *repository, journal);
  Uplink uplink(settings, run);
  Engine engine({.settings = settings,
                 .repository = *repository,
                 .journal = journal,
                 .runtime = *runtime,
                 .uplink = &uplink,
                 .subdir = trial.source ? trial.source->subdir : "",
                 .caches_setup = true,
                 // Another run's repository, or a bundle, may have an agent's work as its baseline.
                 .shares_setup = trial.copy_of == nullptr && !trial.prepare});
  work(engine);
}

}  // namespace bulkhead::runner
