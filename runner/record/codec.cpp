#include "runner/record/codec.h"

#include <array>

namespace bulkhead::runner::codec {

std::span<const std::string_view> names_of(policy::Zone /*unused*/) {
  using enum policy::Zone;
  static constexpr std::array kNames{name(setup), name(agent), name(exec)};
  return kNames;
}

std::span<const std::string_view> names_of(policy::Limit /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "iterations", "duration", "spend", "daily_spend", "wait", "patience", "context"});
  static_assert(kNames.size() == static_cast<std::size_t>(policy::Limit::context) + 1);
  return kNames;
}

std::span<const std::string_view> names_of(zones::Ending /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"exited", "timed_out", "cancelled", "out_of_memory", "out_of_pids", "out_of_disk", "service_failed"});
  static_assert(kNames.size() == static_cast<std::size_t>(zones::Ending::service_failed) + 1);
  return kNames;
}

std::span<const std::string_view> names_of(records::CheckKind /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"unknown", "baseline", "iteration", "targeted", "clean_checkout", "holdout"});
  static_assert(kNames.size() == static_cast<std::size_t>(records::CheckKind::holdout) + 1);
  return kNames;
}

std::span<const std::string_view> names_of(records::Examination::Finding /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"confirmed", "unconfirmed", "held_out"});
  static_assert(kNames.size() == static_cast<std::size_t>(records::Examination::Finding::held_out) + 1);
  return kNames;
}

std::string next_name(std::string_view& names) {
  const std::size_t end = std::min(names.find(','), names.size());
  std::string_view name = base::trim(names.substr(0, end));
  names.remove_prefix(std::min(end + 1, names.size()));
  if (name.ends_with('_')) name.remove_suffix(1);
  return std::string(name);
}

}  // namespace bulkhead::runner::codec
