#include "credentials/prices.h"

#include "policy/halt.h"
#include "tests/credentials/broker_fixture.h"

namespace bulkhead::credentials {
namespace {

double price_of(const char* provider, const char* model, const Usage& usage,
                const base::Strings& overrides = {}) {
  return Prices(find_provider(provider), overrides).of(model).usd(usage) * 1e6;
}

TEST(Pricing, EachKindOfTokenHasItsOwnRate) {
  EXPECT_DOUBLE_EQ(price_of("anthropic", "claude-sonnet-4-6", {100, 40, 10, 4, 20}),
                   100 * 3 + 40 * 0.3 + 10 * 3.75 + 4 * 6 + 20 * 15);
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-4o", {.uncached = 100, .cache_read = 40}), 100 * 2.5 + 40 * 1.25);
}

TEST(Pricing, ALongPromptPaysTheLongRates) {
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-5.5", {.uncached = 272'000, .output = 1}), 272'000 * 5 + 30);
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-5.5", {.uncached = 272'001, .output = 1}), 272'001 * 10 + 45);
}

TEST(Pricing, DatesAndMakersAreIgnoredButOtherEndingsAreNot) {
  const Usage one{.output = 1};
  EXPECT_DOUBLE_EQ(price_of("anthropic", "claude-haiku-4-5-20251001", one), 5);
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-4o-2024-08-06", one), 10);
  EXPECT_DOUBLE_EQ(price_of("openrouter", "anthropic/claude-sonnet-4.6", one), 15);
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-4o-ultra", one), 180);
  EXPECT_DOUBLE_EQ(price_of("ollama", "gpt-4o", one), 0);
}

TEST(Pricing, OpenRoutersModelsAreKnownThereAlone) {
  const Usage one{.output = 1};
  EXPECT_DOUBLE_EQ(price_of("openrouter", "moonshotai/kimi-k2.6", one), 3.41);
  EXPECT_DOUBLE_EQ(price_of("openrouter", "moonshotai/kimi-k2.6:nitro", one), 3.41);
  EXPECT_DOUBLE_EQ(price_of("openrouter", "moonshotai/kimi-k2.6", one, {"moonshotai/kimi-k2.6=1,2"}), 2);
  EXPECT_DOUBLE_EQ(price_of("openrouter", "openrouter/auto", one), 180);
  EXPECT_DOUBLE_EQ(price_of("openai", "moonshotai/kimi-k2.6", one), 180);
}

TEST(Pricing, OnlyAnUnknownModelIsWarnedOf) {
  const Prices prices(find_provider("openai"), {"mine=1,2"});
  EXPECT_THAT(prices.warning_for("theirs"), HasSubstr("--price theirs=IN,OUT"));
  EXPECT_EQ(prices.warning_for("mine") + prices.warning_for("gpt-5"), "");
}

TEST(Pricing, TheOperatorsLastWordWins) {
  const Usage usage{.uncached = 1, .cache_read = 10, .output = 1};
  EXPECT_DOUBLE_EQ(price_of("anthropic", "mine", usage, {"mine=9,9", "mine = 10, 20"}), 10 + 10 + 20);
  EXPECT_DOUBLE_EQ(price_of("openai", "gpt-4o", usage, {"gpt-4o=10,20"}), 10 + 50 + 20);
  EXPECT_DOUBLE_EQ(price_of("openai", "mine", usage, {"mine=10,20,3"}), 10 + 30 + 20);
  for (const char* bad :
       {"", "m", "m=", "m=1", "=1,2", "m=1,-2", "m=1,nan", "m=1,inf", "m=$1,2", "m=1,2,3,4,5"}) {
    EXPECT_THROW(check_price(bad), policy::UsageError) << bad;
  }
}

TEST(Pricing, TheConfigFolderMayHoldPrices) {
  const base::TempDir temp;
  ::setenv("XDG_CONFIG_HOME", temp.path().c_str(), 1);
  EXPECT_EQ(configured_prices(), base::Strings{});
  base::make_private_dirs(temp.path() / "bulkhead");
  base::write_file(temp.path() / "bulkhead/prices", "\xEF\xBB\xBF# ours\r\n\r\na=1,2  # cheap\r\nb=3,4");
  EXPECT_EQ(configured_prices(), (base::Strings{"a=1,2", "b=3,4"}));
  base::write_file(temp.path() / "bulkhead/prices", "a=1,2\nb: 3\n");
  EXPECT_THAT(configured_prices, testing::ThrowsMessage<policy::UsageError>(HasSubstr("prices:2")));
  ::unsetenv("XDG_CONFIG_HOME");
}

}  // namespace
}  // namespace bulkhead::credentials
