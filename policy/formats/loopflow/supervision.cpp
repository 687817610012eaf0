#include "policy/formats/loopflow/supervision.h"

#include <algorithm>
#include <array>

#include "policy/formats/loopflow/phrase.h"
#include "policy/formats/loopspec/cron.h"
#include "policy/formats/loopspec/value.h"

namespace bulkhead::policy::loopflow {
namespace {

constexpr auto kScheduleForms = std::to_array<Form>({
    {"(manual[ly]|on demand)"},
    {"on[ every| each] push", R"({"push": true})"},
    {"(nightly|every night)", R"({"cron": "0 2 * * *"})"},
    {"([@]hourly|every hour)", R"({"cron": "0 * * * *"})"},
    {"([@]daily|every day)", R"({"cron": "0 0 * * *"})"},
    {"([@]weekly|every week)", R"({"cron": "0 0 * * 0"})"},
    {"([@]monthly|every month)", R"({"cron": "0 0 1 * *"})"},
    {"[cron[:] ]{cron}"},
});

std::string with_numbers(std::string cron) {
  const auto replace = [&](std::string_view names, int number) {
    for (const std::string_view name : base::split(names, ' ')) {
      for (auto at = cron.find(name); at != std::string::npos; at = cron.find(name, at))
        cron.replace(at, name.size(), std::to_string(number));
      ++number;
    }
  };
  replace("-sun", -7);  // as the end of a range
  replace("sun mon tue wed thu fri sat", 0);
  replace("jan feb mar apr may jun jul aug sep oct nov dec", 1);
  return cron;
}

}  // namespace

std::optional<Schedule> Schedule::parse(std::string_view text) {
  std::string words = base::to_lower(text);
  std::erase(words, '"');
  const auto said = match_any(kScheduleForms, base::trim(words));
  if (!said) return std::nullopt;
  Schedule schedule{with_numbers(said->value("cron", "")), said->value("push", false)};
  try {
    if (!schedule.cron.empty()) loopspec::cron_to_calendar(schedule.cron);
  } catch (const loopspec::Error&) {
    return std::nullopt;
  }
  return schedule;
}

Supervision Supervision::from_config(const base::Json& config) {
  Supervision supervision{.live = config.value("live", false),
                          .orchestrated = config.value("mode", "") == "orchestrator",
                          .schedule = config.value("schedule", "manual")};
  for (std::string channel : split_list(config.value("notify", ""), {"and"})) {
    std::erase_if(channel, [](char letter) { return letter == '"' || letter == '#'; });
    if (std::ranges::count(supervision.channels, channel) == 0) supervision.channels.push_back(channel);
  }
  return supervision;
}

}  // namespace bulkhead::policy::loopflow
