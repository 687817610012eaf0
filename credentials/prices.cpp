#include "credentials/prices.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/json.h"
#include "base/system.h"
#include "base/text_file.h"
#include "policy/halt.h"

namespace bulkhead::credentials {
namespace {

constexpr std::string_view kPriceList =
#include "embedded/prices.json.inc"
    ;

constexpr std::string_view kOpenRouterList =
#include "embedded/openrouter_prices.json.inc"
    ;

constexpr double kHighestRate = 1e9;
// Anthropic's cache rates, as multiples of the input rate.
constexpr double kCacheReadShare = 0.1;
constexpr double kCacheWriteShare = 1.25;
constexpr double kHourCacheWriteShare = 2;

Rates listed_rates(const base::Json& four) {
  return {four.at(0), four.at(1), four.at(2), four.at(3)};
}

Price listed_price(const base::Json& entry) {
  Price price{.rates = listed_rates(entry.at("rates"))};
  price.long_above = entry.value("long_above", price.long_above);
  price.long_rates = listed_rates(entry.value("long_rates", entry.at("rates")));
  if (entry.contains("max_output")) price.max_output = entry.at("max_output").get<std::uint64_t>();
  price.max_input = entry.value("max_input", price.max_input);
  price.image_surcharge = entry.value("image_surcharge", price.image_surcharge);
  return price;
}

Rates dearer(const Rates& a, const Rates& b) {
  return {std::max(a.input, b.input), std::max(a.output, b.output), std::max(a.cache_read, b.cache_read),
          std::max(a.cache_write, b.cache_write)};
}

// Without a final -YYYYMMDD or -YYYY-MM-DD.
std::string_view undated(std::string_view model) {
  for (const std::string_view shape : {"-00000000", "-0000-00-00"}) {
    const auto fits = [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; };
    if (model.size() <= shape.size()) continue;
    const std::size_t stem = model.size() - shape.size();
    if (std::ranges::equal(model.substr(stem), shape, fits)) return model.substr(0, stem);
  }
  return model;
}

struct PriceEntry {
  std::string model;
  std::vector<double> rates;
};

PriceEntry parse_price_entry(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  PriceEntry entry{std::string(base::trim(text.substr(0, equals)))};
  for (const std::string_view part : base::split(text.substr(std::min(equals + 1, text.size())), ',')) {
    entry.rates.push_back(base::parse_number<double>(base::trim(part)).value_or(-1));
  }
  const auto sane = [](double rate) { return rate >= 0 && rate <= kHighestRate; };
  if (entry.model.empty() || entry.rates.size() < 2 || entry.rates.size() > 4 ||
      !std::ranges::all_of(entry.rates, sane)) {
    throw policy::UsageError(fmt::format(
        "'{}' is not a price: write MODEL=IN,OUT in USD a million tokens, such as my-model=3,15", text));
  }
  return entry;
}

}  // namespace

const Rates& Price::rates_for(std::uint64_t input_tokens) const {
  return input_tokens > long_above ? long_rates : rates;
}

double Price::usd(const Usage& usage) const {
  const Rates& rate = rates_for(usage.input());
  const double hour_write = std::max(rate.cache_write, rate.input * kHourCacheWriteShare);
  const auto cost = [](std::uint64_t tokens, double each) { return static_cast<double>(tokens) * each; };
  return (cost(usage.uncached, rate.input) + cost(usage.cache_read, rate.cache_read) +
          cost(usage.cache_write, rate.cache_write) + cost(usage.cache_write_1h, hour_write) +
          cost(usage.output, rate.output)) /
         1e6;
}

Prices::Prices(const Provider& provider, const base::Strings& overrides) {
  if (!provider.self_hosted) {
    unknown_.source = Price::Source::dearest;
    const base::Json makers = base::Json::parse(kPriceList).at("providers");
    // Every maker's models are known, because a gateway serves them all through one API.
    for (const auto& [maker, models] : makers.items()) {
      for (const auto& [name, entry] : models.items()) {
        const Price& price = models_[name] = listed_price(entry);
        if (maker != provider.name && makers.contains(provider.name)) continue;
        unknown_.rates = dearer(unknown_.rates, price.rates);
        unknown_.long_rates = dearer(unknown_.long_rates, price.long_rates);
        unknown_.long_above = std::min(unknown_.long_above, price.long_above);
      }
    }
  }
  if (provider.name == "openrouter") add_openrouter_models();
  for (const std::string& entry : overrides) add_override(provider, entry);
}

void Prices::add_openrouter_models() {
  const base::Json list = base::Json::parse(kOpenRouterList);
  for (const auto& [name, entry] : list.at("models").items()) {
    // A maker's own list knows more of its models, and its hosts all charge alike.
    if (find(name) != nullptr) continue;
    Price price = listed_price(entry);
    price.routed = true;
    models_[name] = price;
  }
}

void Prices::add_override(const Provider& provider, std::string_view text) {
  const auto [model, given] = parse_price_entry(text);
  // Cache rates that are left out keep their proportion to the input rate.
  Rates shares{.input = 1, .cache_read = 1, .cache_write = 1};
  if (provider.name == "anthropic") shares = {1, 0, kCacheReadShare, kCacheWriteShare};
  Price price{.source = Price::Source::user};
  if (const Price* known = find(model)) {
    price.max_output = known->max_output;
    price.max_input = known->max_input;
    price.image_surcharge = known->image_surcharge;
    if (known->rates.input > 0) shares = known->rates;
  }
  price.rates = {given[0], given[1],
                 given.size() > 2 ? given[2] : given[0] * shares.cache_read / shares.input,
                 given.size() > 3 ? given[3] : given[0] * shares.cache_write / shares.input};
  models_[model] = price;
}

const Price* Prices::find(std::string_view model) const {
  if (const auto exact = models_.find(model); exact != models_.end()) return &exact->second;
  // These endings only tell OpenRouter how to choose a host.
  for (const std::string_view routing : {":nitro", ":floor", ":exacto"}) {
    if (model.ends_with(routing)) model.remove_suffix(routing.size());
  }
  // Gateways write anthropic/claude-sonnet-4.6 for claude-sonnet-4-6.
  const std::string_view dated = model.substr(model.rfind('/') + 1);
  const std::string_view bare = undated(dated);
  std::string dashed(bare);
  std::ranges::replace(dashed, '.', '-');
  for (const std::string_view name : {model, undated(model), dated, bare, std::string_view(dashed)}) {
    if (const auto found = models_.find(name); found != models_.end()) return &found->second;
  }
  return nullptr;
}

void Prices::mark_up(const std::function<double(std::string_view model)>& factor) {
  const auto raise = [](Price& price, double by) {
    if (price.source == Price::Source::user) return;
    for (Rates* rates : {&price.rates, &price.long_rates})
      *rates = {rates->input * by, rates->output * by, rates->cache_read * by, rates->cache_write * by};
  };
  for (auto& [model, price] : models_) raise(price, factor(model));
  raise(unknown_, factor(""));
}

const Price& Prices::of(std::string_view model) const {
  const Price* known = find(model);
  return known != nullptr ? *known : unknown_;
}

std::string Prices::warning_for(std::string_view model) const {
  const Price& price = of(model);
  if (price.source != Price::Source::dearest) return "";
  return fmt::format(
      "the model {0} has no known price, so it counts at the provider's dearest: {1} USD a million tokens in "
      "and "
      "{2} out; give its own with --price {0}=IN,OUT",
      model, price.rates.input, price.rates.output);
}

void check_price(std::string_view entry) {
  parse_price_entry(entry);
}

base::Strings configured_prices() {
  const base::Path path = base::config_dir() / "prices";
  const std::string text = base::read_file_if_present(path).value_or("");
  base::Strings entries;
  int number = 0;
  for (const std::string_view line : base::file_lines(text)) {
    ++number;
    const std::string_view entry = base::trim(line.substr(0, line.find('#')));
    if (entry.empty()) continue;
    try {
      check_price(entry);
    } catch (const policy::UsageError& error) {
      throw policy::UsageError(fmt::format("{}:{}: {}", path.string(), number, error.what()));
    }
    entries.emplace_back(entry);
  }
  return entries;
}

}  // namespace bulkhead::credentials
