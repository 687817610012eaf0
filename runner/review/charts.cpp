#include "runner/review/charts.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "policy/units.h"
#include "runner/review/narration.h"

namespace bulkhead::runner::review {
namespace {

constexpr std::array<std::string_view, 3> kLanes{"setup", "agent", "exec"};

std::size_t lane_of(const StepEntry& step) {
  return static_cast<std::size_t>(std::ranges::find(kLanes, name(step.record.zone)) - kLanes.begin());
}

struct Bar {
  std::uint64_t iteration;
  double value;
  std::string label;
  std::string_view colour;
};

Html bar_chart(std::string_view title, const std::vector<Bar>& bars) {
  constexpr double kWidth = 480;
  constexpr double kFloor = 130;
  constexpr double kTallest = 108;
  constexpr std::size_t kMostLabels = 10;
  const double top = std::max(std::ranges::max(bars, {}, &Bar::value).value, 1e-9);
  const double slot = kWidth / static_cast<double>(bars.size());
  const double width = std::min(slot * 0.6, 64.0);
  const std::size_t label_every = (bars.size() + kMostLabels - 1) / kMostLabels;
  Html marks;
  for (std::size_t at = 0; at < bars.size(); ++at) {
    const Bar& bar = bars[at];
    const double height = std::max(kTallest * bar.value / top, 3.0);
    const double middle = slot * (static_cast<double>(at) + 0.5);
    const std::string when = bar.iteration == 0 ? "baseline" : std::to_string(bar.iteration);
    marks += Html(
        R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.2f}" height="{:.1f}" rx="2"><title>{}: {}</title></rect>)",
        bar.colour, middle - (width / 2), kFloor - height, width, height, when, bar.label);
    if (at % label_every != 0) continue;
    const double x = std::clamp(middle, 24.0, kWidth - 24);
    marks +=
        Html(R"(<text class="value" x="{0:.1f}" y="{1:.1f}">{2}</text><text x="{0:.1f}" y="148">{3}</text>)",
             x, kFloor - height - 6, bar.label, when);
  }
  return Html(
      R"(<svg class="plot" viewBox="0 0 480 154" role="img" aria-label="{}"><path class="rule" d="M0 130.5H480"/>{}</svg>)",
      title, marks);
}

}  // namespace

std::string_view step_colour(const StepEntry& step) {
  if (step.verdict) return step.verdict->green ? "green" : "red";
  const bool may_fail = meant_to_fail(step) || step.record.role == "failures";
  return step.record.succeeded() || may_fail ? kLanes.at(lane_of(step)) : "red";
}

Html timeline(const Activity& activity) {
  constexpr double kLeft = 56;
  constexpr double kWidth = 944;
  constexpr std::size_t kLaneHeight = 30;
  constexpr std::size_t kTop = 22;
  auto steps = activity.moments |
               std::views::filter([](const Moment& moment) { return moment.step.has_value(); }) |
               std::views::transform([](const Moment& moment) -> const StepEntry& { return *moment.step; });
  if (steps.empty()) return remark("No step is recorded.");
  const auto duration = [](const StepEntry& step) { return static_cast<double>(step.record.duration_ms); };
  double total = 1;
  for (const StepEntry& step : steps) total += duration(step);
  // Every step gets a little room, so that a quick check still shows beside a long turn.
  const auto count = static_cast<double>(std::ranges::distance(steps));
  const double least = std::min(10.0, kWidth / 2 / count);
  const double scale = (kWidth - (least * count)) / total;

  Html marks(R"(<text x="0" y="14">iteration</text>)");
  for (std::size_t lane = 0; lane < kLanes.size(); ++lane) {
    const std::size_t y = kTop + (lane * kLaneHeight);
    marks += Html(
        R"(<rect class="lane" x="56" y="{}" width="944" height="24" rx="4"/><text x="0" y="{}">{}</text>)", y,
        y + 16, kLanes.at(lane));
  }
  double x = kLeft;
  double free_from = 0;
  std::optional<int> labelled;
  for (const StepEntry& step : steps) {
    if (const int iteration = step.record.iteration; iteration != labelled) {
      labelled = iteration;
      if (x >= free_from) {
        const std::string label = std::to_string(iteration);
        marks += Html(R"(<path class="rule" d="M{:.1f} 4V108"/><text x="{:.1f}" y="14">{}</text>)", x, x + 4,
                      label);
        free_from = x + 3 + (7 * static_cast<double>(label.size()));
      }
    }
    const double width = least + (scale * duration(step));
    marks += Html(
        R"(<a href="#step-{}"><rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="24" rx="3"><title>{}, {}</title></rect></a>)",
        step.number, step_colour(step), x, kTop + (lane_of(step) * kLaneHeight), std::max(width - 1.5, 0.8),
        step.record.role, shown_duration(step.record.duration_ms));
    x += width;
  }
  return Html(
      R"(<svg class="timeline" viewBox="0 0 1000 110" role="group" aria-label="Steps by zone">{}</svg>)",
      marks);
}

Html failures_plot(const Activity& activity) {
  std::vector<Bar> bars;
  for (const auto& [iteration, figures] : activity.iterations) {
    if (!figures.failing) continue;
    const std::string_view colour = *figures.failing == 0 ? "green" : "red";
    bars.push_back({iteration, static_cast<double>(*figures.failing),
                    figures.counted ? std::to_string(*figures.failing) : std::string(colour), colour});
  }
  return bars.empty() ? remark("No verdict is recorded.") : bar_chart("Failing tests by iteration", bars);
}

Html spend_plot(const Activity& activity) {
  std::vector<Bar> bars;
  for (const auto& [iteration, figures] : activity.iterations) {
    if (iteration > 0 || figures.usd > 0)
      bars.push_back({iteration, figures.usd, policy::format_usd(figures.usd), "agent"});
  }
  const bool spent = std::ranges::any_of(bars, [](const Bar& bar) { return bar.value > 0; });
  return spent ? bar_chart("Spend by iteration", bars) : remark("No spend on a model is recorded.");
}

}  // namespace bulkhead::runner::review
