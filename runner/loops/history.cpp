#include "runner/loops/history.h"

#include <fmt/format.h>

namespace bulkhead::runner {
namespace {

constexpr std::size_t kIterationsRemembered = 12;
constexpr std::size_t kWordsRemembered = 160;  // in bytes

std::string_view first_words(std::string_view text) {
  text = base::trim(text);
  return text.substr(0, std::min(text.find('\n'), kWordsRemembered));
}

}  // namespace

void History::add(int iteration, const base::Strings& changed, std::string_view reply,
                  std::string_view outcome) {
  if (lines_.size() == kIterationsRemembered) lines_.pop_front();
  const std::string_view said = first_words(reply);
  lines_.push_back(fmt::format("{}. Changed {}{}. {}\n", iteration,
                               changed.empty() ? "nothing" : some_of({changed.begin(), changed.end()}),
                               said.empty() ? "" : fmt::format(", saying \"{}\"", said), outcome));
}

std::string History::text() const {
  return base::join({lines_.begin(), lines_.end()}, "");
}

std::string answer_of(const Verdict& verdict) {
  if (verdict.green) return "The check passed.";
  if (verdict.outcome.role == "setup") return "Set-up failed.";
  if (const Identities* failing = verdict.failing())
    return fmt::format("{} failed: {}", failing->size(), some_of(*failing));
  const std::string output = verdict.outcome.transcript();
  const std::string_view printed = base::trim(output);
  return fmt::format("The check exited {}: {}", verdict.outcome.status,
                     first_words(printed.substr(printed.rfind('\n') + 1)));
}

}  // namespace bulkhead::runner
