#include "runner/session/steering.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/user.h"
#include "runner/host/admission.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/session.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

// Every summary holds the unread ones, and a prompt has to.
constexpr std::size_t kMostNoteBytes = 16 << 10;

bool needs_another_runtime(const policy::Limits& was, const policy::Limits& is) {
  return was.memory_bytes != is.memory_bytes || was.cpus != is.cpus || was.pids != is.pids ||
         was.disk_bytes != is.disk_bytes;
}

// A note that no prompt has room for would end the run.
void require_room_for(const std::string& note, const base::Strings& unread,
                      const policy::RunSettings& settings) {
  const std::size_t room = std::min<std::size_t>(kMostNoteBytes, settings.context.max_tokens);
  if (note.empty() || note.size() + base::join(unread, "").size() <= room) return;
  throw policy::UsageError(
      fmt::format("--note: the notes for one turn may have {} bytes in all; shorten it", room));
}

}  // namespace

records::PolicyAmended amendment(const policy::RunSettings& before, const policy::RunSettings& after,
                                 std::string through) {
  return {.patch = base::Json::diff(policy::public_settings(before), policy::public_settings(after)),
          .user = base::user_name(),
          .uid = ::getuid(),
          .through = std::move(through)};
}

void require_live_flags(const GivenSettings& flags) {
  for (const policy::Setting& setting : policy::all_settings()) {
    if (!setting.is_flag_of_run() || setting.is(policy::kLive) || !flags.has(setting.flag.name)) continue;
    throw policy::UsageError(setting.spelling() +
                             " can't change while a run goes on; `stop` the run, and `resume` with it");
  }
}

Steering::Steering(Steerable& steered, Journal& journal, Uplink& uplink, base::Path source)
    : steered_(steered),
      journal_(journal),
      uplink_(uplink),
      source_(std::move(source)),
      layers_(steered.layers()),
      latest_(steered.settings()) {
  try {
    socket_.emplace(journal.run(), [this](const SteeringRequest& request, bool from_here) {
      return take(request, from_here);
    });
  } catch (const std::system_error& error) {
    journal.log(records::Warning{std::string("this run can't be steered: ") + error.what()});
  }
}

void Steering::heed() {
  const std::scoped_lock lock(mutex_);
  if (!unheeded_) return;
  // Member by member, since drivers hold references to the others.
  for (const policy::Setting& setting : policy::all_settings()) {
    if (setting.is(policy::kLive)) setting.set(steered_.settings_, setting.get(*unheeded_));
  }
  unheeded_.reset();
  if (next_runtime_) steered_.runtime_ = std::move(next_runtime_);
}

base::Strings Steering::close() {
  socket_.reset();
  if (journal_.unread_notes().empty()) return {};
  return {
      "no turn has read the note from `steer`; it waits for `resume`, or give it to `run --from` as "
      "--prompt"};
}

policy::RunSettings Steering::amended_by(const GivenSettings& flags) const {
  require_live_flags(flags);
  refuse_unhonoured_flags(flags, latest_.file.format);
  policy::RunSettings next = latest_;
  amend_settings(next, flags);
  host::check_settings(next);
  check_egress_grants(gateway_options(next, next.model, journal_.run()));
  // A loop file may have its own objection to a host.
  policy::RunSettings completed = next;
  loop_kind(next.file.format).complete(completed);
  return next;
}

std::unique_ptr<zones::Runtime> Steering::runtime_for(const policy::RunSettings& settings) const {
  if (!needs_another_runtime(latest_.zones.limits, settings.zones.limits)) return nullptr;
  auto runtime = host::admit(settings, runtime_options(settings, source_));
  const std::vector<zones::Layer> layers = runtime->layers();
  for (const zones::Layer& recorded : layers_) {
    const auto now = std::ranges::find(layers, recorded.name, &zones::Layer::name);
    // An image's name may stand for another by now.
    const bool holds = now != layers.end() && now->enforced &&
                       (!recorded.name.ends_with("image") || now->detail == recorded.detail);
    if (holds || !recorded.enforced) continue;
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       "zones with those limits would not have the " + recorded.name +
                           " that is on record; `stop` the run, and `resume` with them");
  }
  return runtime;
}

SteeringResult Steering::take(const SteeringRequest& request, bool from_here) {
  const policy::RunSettings next = amended_by(request.flags);
  require_room_for(request.note, journal_.unread_notes(), next);
  records::PolicyAmended record = amendment(latest_, next, from_here ? "terminal" : "steer");
  record.note = request.note;
  if (record.patch.empty() && record.note.empty()) return {};

  auto runtime = runtime_for(next);
  const bool limits_changed = runtime ||
                              next.zones.limits.step_timeout != latest_.zones.limits.step_timeout ||
                              next.loop.max_duration != latest_.loop.max_duration;
  // On record before it is in force, so that no crash leaves traffic which the journal does not explain.
  base::Strings remarks = uplink_.amend(next, [&] {
    journal_.log(record);
    journal_.sync();
    store_json(journal_.run().settings(), policy::settings_to_json(next));
    latest_ = next;
    const std::scoped_lock lock(mutex_);
    unheeded_ = next;
    if (runtime) next_runtime_ = std::move(runtime);
  });
  if (limits_changed)
    remarks.emplace_back("a step that is under way keeps the limits and the time that it began with");
  return {true, std::move(remarks)};
}

}  // namespace bulkhead::runner
