#include "runner/session/values.h"

#include <cmath>

#include <fmt/format.h>

#include "base/text.h"
#include "policy/halt.h"

namespace bulkhead::runner {

int count_value(const std::string& text, int least, int most) {
  const auto count = base::parse_number<int>(text);
  if (count && *count >= least && *count <= most) return *count;
  throw policy::UsageError(fmt::format("give a whole number from {} to {}", least, most));
}

std::uint64_t tokens_value(const std::string& text) {
  const auto tokens = base::parse_number<std::uint64_t>(text);
  if (tokens && *tokens > 0) return *tokens;
  throw policy::UsageError("give a whole number above zero");
}

double amount_value(const std::string& text) {
  const auto amount = base::parse_number<double>(text);
  if (amount && std::isfinite(*amount) && *amount > 0) return *amount;
  throw policy::UsageError("give a number above zero, such as 10 or 0.5");
}

double quantity_value(const std::string& text) {
  const auto quantity = base::parse_number<double>(text);
  if (quantity && std::isfinite(*quantity) && *quantity >= 0) return *quantity;
  throw policy::UsageError("give a number that is not negative, such as 0 or 0.25");
}

policy::Duration duration_value(const std::string& text) {
  const auto duration = policy::parse_duration(text);
  if (duration && duration->count() > 0) return *duration;
  throw policy::UsageError("give a time above zero with its unit, such as 90s, 30m, 8h or 7d");
}

std::uint64_t size_value(const std::string& text, std::uint64_t least) {
  const auto size = policy::parse_size(text);
  if (size && *size >= least) return *size;
  throw policy::UsageError("give a size of at least " + policy::format_size(least) + ", such as 512m or 4g");
}

std::string dirty_value(const std::string& text) {
  if (text != "include" && text != "ignore") throw policy::UsageError("say include or ignore");
  return text;
}

std::string text_value(const std::string& text) {
  if (base::trim(text).empty()) throw policy::UsageError("the value is empty");
  return text;
}

}  // namespace bulkhead::runner
