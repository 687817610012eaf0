#include "policy/oversight.h"

#include <gtest/gtest.h>

namespace bulkhead::policy {
namespace {

TEST(ModelPin, AdmitsDatesAndAliasesButNoOtherModel) {
  EXPECT_TRUE(same_model("claude-sonnet-4-5", "claude-sonnet-4-5-20250929"));
  EXPECT_TRUE(same_model("openai/gpt-5", "gpt-5-2025-08-07"));
  EXPECT_TRUE(same_model("sonnet", "claude-sonnet-4-5"));
  EXPECT_FALSE(same_model("gpt-5", "gpt-5-mini"));
  EXPECT_FALSE(same_model("claude-opus-4", "claude-opus-4-1-20250805"));
  EXPECT_FALSE(same_model("opus", "claude-sonnet-4-5"));
}

TEST(ModelPin, KnowsTheNamesThatAgentsAndGatewaysUse) {
  EXPECT_TRUE(same_model("opus[1m]", "claude-opus-5-6"));
  EXPECT_TRUE(same_model("claude-sonnet-4-6[1m]", "claude-sonnet-4-6"));
  EXPECT_FALSE(same_model("opus[1m]", "claude-haiku-5-5"));
  EXPECT_TRUE(same_model("opusplan", "claude-opus-5") && same_model("opusplan[1m]", "claude-sonnet-5"));
  EXPECT_FALSE(same_model("opusplan", "claude-haiku-5-5"));
  EXPECT_TRUE(same_model("anthropic/claude-sonnet-4.5:nitro", "anthropic/claude-4.5-sonnet-20250929"));
  EXPECT_FALSE(same_model("anthropic/claude-sonnet-4.5", "anthropic/claude-5.4-sonnet"));
  EXPECT_FALSE(same_model("anthropic/claude-sonnet-4.5", "anthropic/claude-4.5-opus"));
  EXPECT_TRUE(same_model("gemini-flash-latest", "gemini-3.8-flash"));
  EXPECT_FALSE(same_model("gemini-flash-latest", "gemini-3.5-flash-lite"));
  EXPECT_FALSE(same_model("qwen3:8b", "qwen3:32b"));
  EXPECT_FALSE(same_model("gpt-4o-2024-05-13", "gpt-4o-2024-08-06"));
}

TEST(ModelLab, IsFoundBehindAGateway) {
  EXPECT_EQ(model_lab("openrouter", "anthropic/claude-sonnet-4.5"), model_lab("anthropic", ""));
  EXPECT_EQ(model_lab("ollama", "gemma3"), model_lab("gemini", "gemini-2.5-pro"));
  EXPECT_NE(model_lab("openrouter", "mistralai/devstral"), model_lab("openrouter", "qwen/qwen3"));
}

TEST(CostAnomaly, NeedsAWarmUpAndMoreThanASmallRise) {
  const CostSettings settings{.anomaly_sigma = 3};
  EXPECT_FALSE(anomaly_threshold(std::vector{1.0, 1.0}, settings));
  EXPECT_NEAR(anomaly_threshold(std::vector{1.0, 1.0, 1.0}, settings).value(), 1.3, 1e-9);
  EXPECT_NEAR(anomaly_threshold(std::vector{1.0, 2.0, 3.0}, settings).value(), 5, 1e-9);
  EXPECT_FALSE(anomaly_threshold(std::vector{1.0, 2.0, 3.0}, {}));
}

}  // namespace
}  // namespace bulkhead::policy
