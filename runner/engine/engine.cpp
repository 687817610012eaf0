// The engine's effects, their replay, and the caps.

#include "runner/engine/engine.h"

#include <fmt/format.h>

#include "base/interrupts.h"
#include "credentials/allowance.h"
#include "runner/engine/hermetic.h"
#include "runner/engine/secrecy.h"

namespace bulkhead::runner {
namespace {

// A crash of this process loses nothing. A power cut may lose the effects of this last stretch, which are
// then repeated; syncing each one would cost more than a quick step does.
constexpr auto kSyncInterval = std::chrono::seconds(1);

}  // namespace

Engine::Engine(const EngineParts& parts)
    : parts_(parts),
      effects_(parts.journal),
      time_used_(parts.journal.state().duration_ms),
      outputs_(run(), &parts.journal.mask()),
      steps_(parts.runtime, parts.uplink, parts.journal, outputs_),
      instructor_(parts.repository, parts.journal, parts.settings.loop.agent_config),
      work_(fork(parts.repository.base_commit())) {
  work_->watch_products();
  // The result is then one commit for the whole line of runs, with nothing in its history that `diff` hides.
  if (follows()) work_->record_on(parts.journal.state().base_commit);
  verify_hermetic(settings().hermetic, parts.runtime, parts.journal);
}

std::unique_ptr<Workspace> Engine::fork(const std::string& commit) const {
  return std::make_unique<Workspace>(repository(), run().scratch(), commit, parts_.runtime.owner());
}

std::optional<policy::Halt> Engine::iteration_cap(std::string_view unmet, int granted) const {
  parts_.heed();
  const int most = std::max(settings().loop.max_iterations, granted);
  if (effects_.replaying() || iteration_ < most) return std::nullopt;
  return policy::Halt(policy::HaltReason::max_iterations_reached,
                      fmt::format("{} at the limit of {} iteration{}", unmet, most, most == 1 ? "" : "s"),
                      policy::Limit::iterations);
}

void Engine::begin_iteration() {
  if (watcher_ != nullptr) watcher_->before_iteration();
  enforce_caps();
  record_effect(records::Iteration{iteration_ + 1});
  ++iteration_;
  waited_ = {};
  waits_ = 0;
}

void Engine::revert(Workspace& where, const std::string& commit, const std::string& why) {
  record_effect(records::Reverted{iteration_, where.commit(), commit, why});
  where.move_to(commit);
}

void Engine::end_on(const std::string& commit, const std::string& why) {
  log(records::Reverted{iteration_, work().commit(), commit, why});
  work().move_to(commit);
}

records::Record Engine::take_effect(std::string_view type, const std::function<records::Record()>& perform) {
  if (aside_) {
    records::Record record = perform();
    log(record);
    return record;
  }
  Event event;
  if (!effects_.replaying()) {
    base::throw_if_interrupted();
    event.record = perform();
    finish(event);
  } else if (effects_.upcoming() == type) {
    event = effects_.replay();
  } else {
    throw policy::Halt(
        policy::HaltReason::invariant_failed,
        fmt::format(R"(the journal's next effect is "{}", but the loop now asks for "{}"; start a new run)",
                    effects_.upcoming(), type));
  }
  if (watcher_ != nullptr) watcher_->after_effect(event);
  return std::move(event.record);
}

void Engine::finish(Event& event) {
  event.synced = Clock::now() - synced_ >= kSyncInterval;
  // First what the record refers to, then the record.
  if (event.synced) sync();
  effects_.add(event);
  if (event.synced) parts_.journal.sync();
  advanced_ = advanced_ || !result_after(event).empty() || event.as<records::GatePassed>() != nullptr;
}

void Engine::record_effect(const records::Record& record) {
  take_effect(Event{record}.type(), [&] { return record; });
}

void Engine::log(const records::Record& record) {
  Event event{record};
  parts_.journal.append(event);
  advanced_ = advanced_ || !result_after(event).empty();
}

void Engine::pause(const policy::Halt& halt) const {
  if (pauses()) throw policy::Halt(halt);
}

void Engine::aside(const std::function<void()>& work) {
  if (effects_.replaying()) return;
  const bool was_aside = std::exchange(aside_, true);
  try {
    work();
  } catch (...) {
    aside_ = was_aside;
    throw;
  }
  aside_ = was_aside;
}

void Engine::revalidate(const std::function<void()>& work) {
  aside([&] {
    if (effects_.resumed() && !std::exchange(revalidated_, true)) work();
  });
}

bool Engine::halt_is_pending() const {
  parts_.heed();
  if (!pending_halt_) return false;
  return pending_halt_->limit() != policy::Limit::spend ||
         !credentials::raises_a_cap(budget_at_halt_, settings().budget);
}

void Engine::enforce_caps() const {
  if (halt_is_pending()) throw policy::Halt(*pending_halt_);
  enforce_time();
}

void Engine::enforce_time() const {
  if (effects_.replaying()) return;
  base::throw_if_interrupted();
  parts_.heed();
  if (const auto left = time_left(); left && left->count() <= 0) {
    throw policy::Halt(policy::HaltReason::budget_exceeded,
                       fmt::format("the run has used its {}; `resume` with a higher --max-duration goes on",
                                   policy::format_duration(*settings().loop.max_duration)),
                       policy::Limit::duration);
  }
}

std::optional<policy::Duration> Engine::time_left() const {
  if (!settings().loop.max_duration) return std::nullopt;
  return *settings().loop.max_duration - time_used_ -
         std::chrono::ceil<policy::Duration>(Clock::now() - started_);
}

base::Strings Engine::credentials_in(const std::string& commit) const {
  return credentials_ever_seen_in(parts_.journal, repository(), commit);
}

void Engine::sync() {
  repository().sync();
  outputs_.sync();
  parts_.journal.sync();
  synced_ = Clock::now();
}

void Engine::conclude(records::Halted& halted) {
  const bool success = halted.halt_reason == policy::HaltReason::success_condition_met;
  if (!effects_.replaying()) {
    halted.result = extras_;
    // The earlier result may be more than the replay gives, such as the work of a turn that was cut short.
    if (success) halted.commit = work().commit();
    if (advanced_ && !success) halted.commit = repository().without_passing_files(work().commit());
  } else if (success) {
    halted.halt_reason = policy::HaltReason::workspace_invalid;
    halted.exit_status = policy::exit_status(halted.halt_reason);
    halted.message = "the run took another way the first time; resume it with the same --env values";
  }
  sync();
}

}  // namespace bulkhead::runner
