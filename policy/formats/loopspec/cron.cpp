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

constexpr CronUnit kCronSecond{"second", 0, 59};
constexpr CronUnit kCronMinute{"minute", 0, 59};
constexpr CronUnit kCronHour{"hour", 0, 23};
constexpr CronUnit kCronDay{"day of the month", 1, 31};
constexpr CronUnit kCronMonth{"month", 1, 12};
constexpr CronUnit kCronWeekday{"day of the week", 0, 7};
constexpr std::size_t kDaysInWeek = 7;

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

std::string cron_field(const std::set<int>& values, const CronUnit& unit) {
  if (std::ssize(values) == unit.most - unit.least + 1) return "*";
  base::Strings texts;
  for (const int value : values) texts.push_back(fmt::format("{:02}", value));
  return base::join(texts, ",");
}

std::string calendar_weekdays(const std::set<int>& weekdays) {
  constexpr std::array kNames{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  if (weekdays.size() == kDaysInWeek) return "";
  base::Strings names;
  for (int day = 1; day <= 7; ++day) {
    if (weekdays.contains(day % 7)) names.emplace_back(kNames.at(day - 1));
  }
  return base::join(names, ",") + " ";
}

}  // namespace

Cron Cron::parse(std::string_view expression) {
  base::Strings fields;
  std::istringstream words{std::string(expression)};
  for (std::string word; words >> word;) fields.push_back(word);
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  if (fields.size() != 6) throw Error("write five fields, as in `0 7 * * *`, or six with the seconds first");
  Cron cron{.seconds = cron_values(fields[0], kCronSecond),
            .minutes = cron_values(fields[1], kCronMinute),
            .hours = cron_values(fields[2], kCronHour),
            .days = cron_values(fields[3], kCronDay),
            .months = cron_values(fields[4], kCronMonth),
            .weekdays = cron_values(fields[5], kCronWeekday),
            .either_day = !fields[3].starts_with('*') && !fields[5].starts_with('*')};
  if (cron.weekdays.erase(7) > 0) cron.weekdays.insert(0);
  return cron;
}

bool Cron::fires_in_hour_of(const std::tm& time) const {
  const bool day = days.contains(time.tm_mday);
  const bool weekday = weekdays.contains(time.tm_wday);
  return hours.contains(time.tm_hour) && months.contains(time.tm_mon + 1) &&
         (either_day ? day || weekday : day && weekday);
}

std::string Cron::text() const {
  const std::string day = cron_field(days, kCronDay);
  const std::string weekday = weekdays.size() == kDaysInWeek ? "*" : cron_field(weekdays, kCronWeekday);
  const bool daily = either_day && (day == "*" || weekday == "*");
  return base::join(base::Strings{cron_field(seconds, kCronSecond), cron_field(minutes, kCronMinute),
                                  cron_field(hours, kCronHour), daily ? "*" : day,
                                  cron_field(months, kCronMonth), daily ? "*" : weekday},
                    " ");
}

base::Strings cron_to_calendar(std::string_view expression) {
  const Cron cron = Cron::parse(expression);
  const std::string time = cron_field(cron.hours, kCronHour) + ":" + cron_field(cron.minutes, kCronMinute) +
                           ":" + cron_field(cron.seconds, kCronSecond);
  const std::string day = cron_field(cron.days, kCronDay);
  const std::string month = cron_field(cron.months, kCronMonth);
  const std::string weekdays = calendar_weekdays(cron.weekdays);
  if (!cron.either_day) return {fmt::format("{}*-{}-{} {}", weekdays, month, day, time)};
  return {fmt::format("*-{}-{} {}", month, day, time), fmt::format("{}*-{}-* {}", weekdays, month, time)};
}

}  // namespace bulkhead::policy::loopspec
