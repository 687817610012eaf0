#include "policy/formats/loopspec/idle_keys.h"

#include <algorithm>

#include "base/json.h"

namespace bulkhead::policy::loopspec {
namespace {

constexpr std::string_view kIdleCode = "no-effect";
constexpr std::string_view kCompileOnlyCode = "compile-only";

void report_idle_schedule(const Spec& spec, const Field& document) {
  const Field schedule = document["schedule"];
  if (spec.schedule == "cron" && !spec.watches()) {
    schedule.warn(kCompileOnlyCode,
                  "does nothing in `run`, which starts at once; `bulkhead compile` writes a timer for it");
  }
  if (spec.schedule != "manual" && spec.target != "standalone" && spec.target != "n8n")
    schedule.warn(kIdleCode, "starts no run under the target " + cite(spec.target) +
                                 "; `standalone` and `n8n` have timers");
  if (spec.schedule != "manual") return;
  if (schedule["cron"])
    schedule["cron"].warn(kIdleCode, "is not used while the mode is `manual`; write `mode: cron`");
  const bool waits =
      std::ranges::any_of(spec.steps(), [](const Step* step) { return step->kind == Step::Kind::sleep; });
  if (spec.pattern == "poll-until" && !waits)
    document["pattern"].warn(
        "no-pause", "makes no pause between polls; add a `sleep` step, or `schedule: {mode: watch}`");
}

void report_idle_target(const Spec& spec, const Field& target) {
  if (spec.target != "standalone")
    target["runtime"].warn(kCompileOnlyCode,
                           "only chooses what `bulkhead compile` writes; `run` runs the loop itself");
  for (const Field& surface : target["emit"].elements()) {
    const std::string name = surface.text();
    if (name == "doctor")
      surface.warn(kIdleCode, "adds no file: `bulkhead validate` and `bulkhead doctor` do that job");
    if (name == "skill")
      surface.warn(kCompileOnlyCode, "only adds a skill to what `bulkhead compile` writes for `standalone`");
  }
}

}  // namespace

void report_idle_keys(const Spec& spec, const Field& document) {
  report_idle_schedule(spec, document);
  report_idle_target(spec, document["target"]);
  if (const Field backoff = document["retry"]["backoff_ms"]; backoff && spec.retries == 0)
    backoff.warn(kIdleCode, "is not used, since nothing is tried again; set `retry.max`");
  if (const Field channels = document["notify"]["channels"];
      spec.notify.policy == "never" && !channels.elements().empty())
    channels.warn(kIdleCode, "are told nothing while the policy is `never`");
  for (const Field& input : document["inputs"].members()) {
    if (input["required"].flag() && input["default"])
      input["required"].warn(kIdleCode, "asks for nothing, since the input has a `default`");
  }
}

}  // namespace bulkhead::policy::loopspec
