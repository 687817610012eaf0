#include "runner/cli/race_command.h"

#include <cstdio>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "runner/cli/detach.h"
#include "runner/cli/follow_up_flags.h"
#include "runner/cli/output_queue.h"
#include "runner/cli/run_text.h"
#include "runner/record/controller.h"
#include "runner/review/comparison.h"
#include "runner/review/overview.h"
#include "runner/session/loop_kinds.h"
#include "runner/session/setting_layers.h"

namespace bulkhead::runner {
namespace {

constexpr std::size_t kMostAttempts = 32;

const policy::Setting& agent_setting() {
  return *std::ranges::find_if(policy::all_settings(),
                               [](const policy::Setting& setting) { return setting.among({"--agent"}); });
}

void refuse_what_cannot_race(const policy::RunSettings& settings) {
  if (!loop_kind(settings.file.format).reviews) {
    throw policy::UsageError("a " + settings.file.format +
                             " file has no verdict to rank attempts by; leave out --attempts");
  }
  if (settings.loop.interactive)
    throw policy::UsageError("attempts can't share one terminal; leave out --interactive or --attempts");
  if (!settings.publish.remote.empty())
    throw policy::UsageError("every attempt would push its own result; leave out --push-to or --attempts");
}

// For an agent after the first. It brings its own provider, and with that its key and its model, so its
// settings are layered afresh. What they request of the operator joins `request`.
policy::RunSettings settings_of_rival(RunRequest& request, policy::RunSettings settings,
                                      const GivenSettings& flags) {
  const policy::RunSettings& first = request.plan.settings;
  if (request.plan.earlier) return follow_up_settings(*request.plan.earlier, flags);
  SettingLayers layers(settings, request.file ? &*request.file : nullptr, flags);
  // It may have been implied by the project.
  settings.loop.setup = first.loop.setup;
  // They may have been agreed to at the terminal.
  if (!request.file) {
    settings.check = first.check;
    settings.egress.setup_allow = first.egress.setup_allow;
  }
  layers.complete();
  settings.paths = first.paths;
  settings.file = first.file;
  for (const policy::Request& asked : layers.open_requests()) {
    const auto same = [&](const auto& known) {
      return known.kind == asked.kind && known.value == asked.value;
    };
    if (std::ranges::none_of(request.requests, same)) request.requests.insert(request.requests.end(), asked);
  }
  return settings;
}

std::string standings(const Race& race, const std::vector<Contender>& ranked) {
  records::Cost cost;
  for (const Contender& attempt : ranked) add_cost(cost, attempt.status.whole_cost());
  return fmt::format("Race {}: {}, {} in all\n\n{}\n", race.id(), review::counted(ranked.size(), "attempt"),
                     policy::format_usd(cost.usd), review::comparison_text(review::compare(ranked)));
}

int follow_race(Invocation& call, bool detach, const std::function<RaceEnd(const RaceRecorded&)>& session) {
  std::optional<Detachment> detachment;
  if (detach) detachment.emplace();
  base::catch_interrupts();
  bool driven = false;
  const RaceEnd end = [&] {
    const LossyOutput lossy;
    return session([&](const Race& recorded) {
      driven = true;
      tell("Race " + recorded.id() + ", of " + review::counted(recorded.attempts.size(), "attempt"));
      if (!detachment) return;
      call.result() = summary_of(recorded, recorded.ranked());
      detachment->release(call, recorded.id(), "status");
    });
  }();
  const Race& race = end.race;
  if (end.signal) stop_waiting_for_readers();
  const std::vector<Contender> ranked = race.ranked();
  const RunStatus& best = ranked.front().status;
  std::fputs(("\n" + standings(race, ranked) + "The best is " + best.run_id + ":").c_str(), stderr);
  int status = report_halt(call, best.run);
  call.result() = summary_of(race, ranked);
  if (!best.succeeded()) {
    const auto can_resume = [](const Contender& attempt) { return attempt.status.can_resume(); };
    if (std::ranges::any_of(ranked, can_resume))
      tell("With the race's id, " + race.id() + ", `resume` goes on with every attempt that can.");
    if (end.signal) {
      call.result()["halt_reason"] = policy::name(policy::HaltReason::interrupted);
      call.result()["exit_status"] = status = end.signal->exit_status();
    }
  }
  if (driven) {
    const policy::RunSettings settings = stored_settings(best.run);
    follow_up_halt(best.run, settings);
    tell_of_halt(call, best.run, settings);
  }
  flush_queued_output();
  return status;
}

}  // namespace

RaceFlags::RaceFlags(Invocation& call) {
  const policy::Setting& agent = agent_setting();
  call.group(heading(agent.flag.topic));
  call.list(agent.flag.name, agent.flag.value, agents_, agent.describe() + "; repeat it to race several");
  const auto set_count = [this](const std::string& text) {
    count_ = base::parse_number<std::size_t>(text).value_or(0);
    if (count_ < 1 || count_ > kMostAttempts)
      throw policy::UsageError("give a whole number from 1 to " + std::to_string(kMostAttempts));
  };
  call.option("--attempts", "N", set_count, "Make this many attempts at once, on one budget; the best wins");
  call.flag("--finish-attempts", finish_all_, "Let the other attempts go on after one has succeeded");
}

bool RaceFlags::leaves(const policy::Setting& setting) {
  return setting.is_flag_of_run() && &setting != &agent_setting();
}

void RaceFlags::give_first_agent(GivenSettings& given) const {
  if (!agents_.empty()) given.add(agent_setting(), agents_.front());
}

void RaceFlags::plan(RunRequest& request, const policy::RunSettings& beneath,
                     const GivenSettings& given) const {
  if (count_ == 0) {
    if (agents_.size() > 1)
      throw policy::UsageError(fmt::format("to race those agents, add --attempts {}", agents_.size()));
    if (finish_all_) throw policy::UsageError("--finish-attempts is for a race; add --attempts N");
    return;
  }
  if (count_ < agents_.size()) {
    throw policy::UsageError(fmt::format("with --attempts {}, some agents would get none; give {} or more",
                                         count_, agents_.size()));
  }
  const policy::RunSettings& first = request.plan.settings;
  refuse_what_cannot_race(first);
  std::vector<policy::RunSettings> choices{first};
  for (std::size_t at = 1; at < agents_.size(); ++at) {
    GivenSettings flags = given;
    flags.add(agent_setting(), agents_[at]);
    choices.push_back(settings_of_rival(request, beneath, flags));
    choices.back().loop.max_iterations = first.loop.max_iterations;
  }
  NewRace& race = request.race.emplace();
  race.finish_all = finish_all_;
  for (std::size_t at = 0; at < count_; ++at) race.attempts.push_back(choices[at % choices.size()]);
}

int follow_new_race(Invocation& call, const RunRequest& request) {
  return follow_race(call, request.detach, [&](const RaceRecorded& recorded) {
    return start_race(request.plan, request.race.value(), recorded);
  });
}

int follow_resumed_race(Invocation& call, const Race& race, bool detach, const AttemptOrders& orders) {
  return follow_race(call, detach,
                     [&](const RaceRecorded& recorded) { return resume_race(race, orders, recorded); });
}

void show_race(Invocation& call, const Race& race) {
  const std::vector<Contender> ranked = race.ranked();
  const RunStatus& best = ranked.front().status;
  call.result() = summary_of(race, ranked);
  call.print(standings(race, ranked) + "The best is " + best.run_id + ": " +
             describe_run(best, Palette(STDOUT_FILENO)));
}

void stop_race(const Race& race) {
  end_controller(race.folder, SIGTERM, std::chrono::minutes(1));
  // One may have been resumed by itself.
  std::ranges::for_each(race.attempts, await_leftover);
}

}  // namespace bulkhead::runner
