#include "policy/formats/loopspec/cron.h"

#include <array>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "policy/formats/loopspec/value.h"

namespace bulkhead::policy::loopspec {
namespace {

struct CronUnit {
  std::string_view name;
  int least;
  int most;
};

constexpr CronUnit kCronWeekday{"day of the week", 0, 7};

std::set<int> cron_values(std::string_view field, const CronUnit& unit) {
  const auto number = [&](std::string_view text, int least, int most) {
    const auto value = base::parse_number<int>(text);
    if (value && *value >= least && *value <= most) return *value;
    throw Error(fmt::format("the {} takes `*`, numbers from {} to {}, ranges, lists and steps", unit.name,
                            unit.least, unit.most));
  };
  std::set<int> values;
  for (const std::string_view part : base::split(field, ',')) {
    const std::size_t slash = part.find('/');
    const bool stepped = slash != std::string_view::npos;
    const int step = stepped ? number(part.substr(slash + 1), 1, 1000) : 1;
    const std::string_view range = part.substr(0, slash);
    const std::size_t dash = range.find('-');
    const int first = range == "*" ? unit.least : number(range.substr(0, dash), unit.least, unit.most);
    int last = range == "*" || stepped ? unit.most : first;
    if (dash != std::string_view::npos) last = number(range.substr(dash + 1), first, unit.most);
    for (int value = first; value <= last; value += step) values.insert(value);
  }
  return values;
}

std::string calendar_field(std::string_view field, const CronUnit& unit) {
  if (field == "*") return "*";
  base::Strings values;
  for (const int value : cron_values(field, unit)) values.push_back(fmt::format("{:02}", value));
  return base::join(values, ",");
}

std::string calendar_weekdays(std::string_view field) {
  constexpr std::array kNames{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  if (field == "*") return "";
  std::set<int> days = cron_values(field, kCronWeekday);
  if (days.erase(0) > 0) days.insert(7);
  base::Strings names;
  for (const int day : days) names.emplace_back(kNames.at(day - 1));
  return base::join(names, ",") + " ";
}

}  // namespace

base::Strings cron_to_calendar(std::string_view expression) {
  base::Strings fields;
  std::istringstream words{std::string(expression)};
  for (std::string word; words >> word;) fields.push_back(word);
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  if (fields.size() != 6) throw Error("write five fields, as in `0 7 * * *`, or six with the seconds first");
  const std::string time = calendar_field(fields[2], {"hour", 0, 23}) + ":" +
                           calendar_field(fields[1], {"minute", 0, 59}) + ":" +
                           calendar_field(fields[0], {"second", 0, 59});
  const std::string day = calendar_field(fields[3], {"day of the month", 1, 31});
  const std::string month = calendar_field(fields[4], {"month", 1, 12});
  const std::string weekdays = calendar_weekdays(fields[5]);
  if (fields[3].starts_with('*') || fields[5].starts_with('*'))
    return {fmt::format("{}*-{}-{} {}", weekdays, month, day, time)};
  return {fmt::format("*-{}-{} {}", month, day, time), fmt::format("{}*-{}-* {}", weekdays, month, time)};
}

}  // namespace bulkhead::policy::loopspec
