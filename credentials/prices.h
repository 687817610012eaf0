#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "credentials/provider.h"
#include "credentials/usage.h"

namespace bulkhead::credentials {

// USD a million tokens.
struct Rates {
  double input = 0;
  double output = 0;
  double cache_read = 0;
  double cache_write = 0;
};

struct Price {
  enum class Source { list, user, dearest };

  Source source = Source::list;
  Rates rates;
  // A request with more input tokens than this pays the long rates for all of it.
  std::uint64_t long_above = std::numeric_limits<std::uint64_t>::max();
  Rates long_rates;
  // The most that the model writes in one answer, where that is known.
  std::optional<std::uint64_t> max_output;
  // The most that it reads. No listed model takes more than the default.
  std::uint64_t max_input = 1'050'000;
  // Tokens that it may bill for an image, beyond what other models do.
  std::uint64_t image_surcharge = 0;

  // A router picks among hosts, whose rates and limits differ from the listed ones.
  bool routed = false;

  const Rates& rates_for(std::uint64_t input_tokens) const;
  double usd(const Usage& usage) const;
};

// The built-in list, beneath the operator's own prices.
class Prices {
 public:
  // Throws policy::UsageError for an entry that is not MODEL=IN,OUT[,CACHE_READ[,CACHE_WRITE]].
  Prices(const Provider& provider, const base::Strings& overrides);

  // An unknown model gets the provider's dearest rates.
  const Price& of(std::string_view model) const;
  // Multiplies every price but the operator's own by the factor for its model, or for "" if it has none.
  void mark_up(const std::function<double(std::string_view model)>& factor);

  // For the operator, with the flag that helps. Empty unless the model is unknown.
  std::string warning_for(std::string_view model) const;

 private:
  void add_openrouter_models();
  const Price* find(std::string_view model) const;
  void add_override(const Provider& provider, std::string_view entry);

  std::map<std::string, Price, std::less<>> models_;
  Price unknown_;
};

// Throws policy::UsageError unless the entry is well formed.
void check_price(std::string_view entry);

// The entries of the `prices` file in the operator's config folder, if there is one. Throws
// policy::UsageError, naming the line, for a bad one.
base::Strings configured_prices();

}  // namespace bulkhead::credentials
