#include "policy/halt.h"

#include <gtest/gtest.h>

namespace bulkhead::policy {
namespace {

TEST(HaltReason, EveryNameRoundTripsAndOnlySuccessAndAnUncheckedSittingExitZero) {
  for (int index = 0; index <= static_cast<int>(HaltReason::interrupted); ++index) {
    const auto reason = static_cast<HaltReason>(index);
    EXPECT_EQ(parse_halt_reason(name(reason)), reason);
    EXPECT_EQ(exit_status(reason) == 0,
              reason == HaltReason::success_condition_met || reason == HaltReason::ended_unchecked)
        << name(reason);
  }
  EXPECT_FALSE(parse_halt_reason("success"));
}

TEST(HaltReason, KeepsTheStatusesThatScriptsRelyOn) {
  const std::initializer_list<std::pair<const char*, int>> classes{
      {"human_required", 11},       {"max_iterations_reached", 12},
      {"objective_unverified", 13}, {"check_flaky", 14},
      {"check_inadequate", 15},     {"reviewer_rejected", 16},
      {"no_progress_detected", 17}, {"budget_exceeded", 18},
      {"heartbeat_stale", 19},      {"invariant_failed", 20},
      {"workspace_invalid", 30},    {"execution_failure", 40},
      {"internal_error", 50},       {"interrupted", 130}};
  for (const auto& [text, status] : classes)
    EXPECT_EQ(exit_status(parse_halt_reason(text).value()), status) << text;
}

TEST(HaltReason, ACapCanBeResumedButABrokenGuardCannot) {
  EXPECT_TRUE(resumable(HaltReason::max_iterations_reached));
  EXPECT_TRUE(resumable(HaltReason::budget_exceeded));
  EXPECT_FALSE(resumable(HaltReason::blocked_path_modified));
  EXPECT_FALSE(resumable(HaltReason::metric_integrity_violation));
}

}  // namespace
}  // namespace bulkhead::policy
