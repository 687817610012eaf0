#pragma once

#include <functional>
#include <optional>

#include "clone/source.h"
#include "runner/engine/engine.h"

namespace bulkhead::runner {

// Commands to try on a repository, outside any run.
struct Trial {
  policy::RunSettings settings;         // its agent, model and secrets are left out
  std::optional<clone::Source> source;  // nothing: an empty tree
  // May import a bundle into the new clone. The engine's work starts at its base commit.
  std::function<void(clone::Repository&)> prepare;
  EventVisitor event;
  clone::Repository* copy_of = nullptr;  // in place of a clone of the source
};

// Lends `work` an engine with a run's zones and set-up, on a folder that is gone afterwards. Nothing is
// signed, and no run is left in the store. Halts pass through.
void run_trial(Trial trial, const std::function<void(Engine&)>& work);

}  // namespace bulkhead::runner
