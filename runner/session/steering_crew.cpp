#include "runner/session/steering_crew.h"

#include <algorithm>
#include <exception>

#include "runner/host/admission.h"
#include "runner/record/race.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

constexpr auto kPatienceWithAStart = std::chrono::seconds(5);

// A race is on record a moment before its attempts' processes have begun.
void await_start(const Race& race) {
  const auto deadline = std::chrono::steady_clock::now() + kPatienceWithAStart;
  const auto is_starting = [](const RunDir& attempt) { return status_of(attempt).phase == Phase::crashed; };
  while (RunLock::holder(race.folder) && std::ranges::any_of(race.attempts, is_starting) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

std::vector<RunDir> live_stages_of(const RunDir& owner) {
  std::vector<RunDir> stages = all_run_dirs();
  std::erase_if(stages, [&](const RunDir& run) {
    if (!RunLock::holder(run) || !run.recorded()) return true;
    const RunStatus status = status_of(run);
    return !status.is_stage() || status.part->of != owner.id();
  });
  return stages;
}

// A run checks this too, but against the host's policy as it was when it started.
void check_against_host(const RunDir& run, const GivenSettings& flags) {
  policy::RunSettings settings = stored_settings(run);
  amend_settings(settings, flags);
  host::check_settings(settings);
}

class CrewSteering {
 public:
  // One that has halted meanwhile must not keep the change from the others, nor pass unmentioned.
  void send_to_each(const std::vector<RunDir>& runs, const SteeringRequest& request) {
    for (const RunDir& run : runs) {
      try {
        send(run, request);
      } catch (const std::runtime_error& error) {
        if (!refusal_) refusal_ = std::current_exception();
        result_.remarks.push_back(run.id() + " is unchanged: " + error.what());
      }
    }
  }

  SteeringResult result() const {
    if (!taken_) std::rethrow_exception(refusal_);
    return result_;
  }

 private:
  void send(const RunDir& run, SteeringRequest request) {
    const std::vector<RunDir> stages = live_stages_of(run);
    if (stages.empty()) return take(send_steering(run, request));
    // The next turns are the stages', so the note is theirs alone.
    take(send_steering(run, {.flags = request.flags}));
    // Each has a share of these, which its run deals out.
    for (const char* flag : {"--max-iterations", "--max-duration"}) request.flags.remove(flag);
    send_to_each(stages, request);
  }

  void take(const SteeringResult& more) {
    taken_ = true;
    result_.changed = result_.changed || more.changed;
    for (const std::string& remark : more.remarks) {
      if (std::ranges::count(result_.remarks, remark) == 0) result_.remarks.push_back(remark);
    }
  }

  SteeringResult result_;
  bool taken_ = false;
  std::exception_ptr refusal_;
};

}  // namespace

SteeredCrew steer_all_of(const std::string& id, const SteeringRequest& request) {
  const std::optional<Race> race = choose_race(id);
  if (race) await_start(*race);
  const std::vector<RunDir> runs = race ? race->attempts : std::vector{choose_run(id)};
  for (const RunDir& run : runs) check_against_host(run, request.flags);
  CrewSteering steering;
  steering.send_to_each(runs, request);
  return {race ? race->id() : runs.front().id(), steering.result()};
}

}  // namespace bulkhead::runner
