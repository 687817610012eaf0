#include "credentials/broker.h"

#include <algorithm>
#include <chrono>

#include "credentials/allowance.h"
#include "credentials/call_outcome.h"
#include "credentials/daily_spend.h"
#include "credentials/dialects/reply_reader.h"
#include "credentials/ledger.h"
#include "credentials/logins/login.h"
#include "credentials/reply_filter.h"
#include "credentials/vetted_request.h"

namespace bulkhead::credentials {

// What lowered a request's output limit.
enum class Lowered { no, by_budget, by_day };

namespace {

// A lower limit would pay for the whole prompt and buy no answer.
constexpr std::uint64_t kLeastUsefulOutput = 32;
// For a call that names no limit, to a model whose own is unknown.
constexpr std::uint64_t kImposedOutputLimit = 128'000;
constexpr std::size_t kMostModelsReported = 16;

// An error that the clients of every dialect can parse.
Refusal refusal(int status, const std::string& reason) {
  const char* kind = status == 400 ? "invalid_request_error" : "permission_error";
  const base::Json body{{"type", "error"}, {"error", {{"type", kind}, {"code", kind}, {"message", reason}}}};
  return {status,
          reason,
          {{"content-type", "application/json"}, {"x-should-retry", "false"}},
          base::to_text(body)};
}

// Only a 400 stops every agent at its first attempt, and opencode retries even that if it sees "500" in it.
Refusal budget_refusal(const Demand& demand) {
  Refusal refused = refusal(400, "budget exceeded");
  if (demand.has_document) refused.reason += ": a call with a document reserves all that the model can read";
  return refused;
}

void add_key(const BrokerConfig& config, const Provider& provider, Headers& headers) {
  if (config.key.empty()) return;
  const bool subscription =
      config.model.key_env == kSubscriptionVariable || config.key.starts_with("sk-ant-oat");
  if (subscription || config.model.key_env == "ANTHROPIC_AUTH_TOKEN" ||
      provider.key_header == "authorization") {
    headers.emplace_back("authorization", "Bearer " + config.key);
  } else {
    headers.emplace_back(provider.key_header, config.key);
  }
  if (!subscription) return;
  const std::string beta = "oauth-2025-04-20";
  const auto betas = std::ranges::find(headers, "anthropic-beta", &Headers::value_type::first);
  if (betas == headers.end()) {
    headers.emplace_back("anthropic-beta", beta);
  } else if (betas->second.find(beta) == std::string::npos) {
    betas->second += "," + beta;
  }
}

Spend sum(Spend a, const Spend& b) {
  return a += b;
}

void note_shortfall(TurnReport& turn, Lowered cause) {
  turn.budget_exceeded = true;
  turn.day_spent = cause == Lowered::by_day;
}

}  // namespace

struct Broker::State {
  explicit State(const BrokerConfig& given)
      : config(given),
        provider(find_provider(given.model.provider)),
        endpoint(find_endpoint(given.model)),
        prices(provider, given.model.prices),
        ledger(given.ledger),
        expiry(std::chrono::system_clock::now() + given.model.token_lifetime) {
    if (!given.daily_spend.empty()) daily.emplace(given.daily_spend);
    prices.mark_up([&](std::string_view model) { return login_markup(given.model, model); });
  }

  // Output tokens that the request may still have, with `held` set aside for others.
  std::uint64_t room(const Quote& quote, const Spend& held) const {
    return affordable_output(quote, config.budget, sum(ledger.balance().settled, held),
                             sum(turn.spend, held));
  }

  // The same, by what this user's runs have left of the day's cap.
  std::uint64_t room_today(const Quote& quote, const DailySpend::Tally& today) const {
    return affordable_output(quote, {.usd = config.daily_usd}, {.usd = today.usd()}, {});
  }

  BrokerConfig config;
  const Provider& provider;
  Endpoint endpoint;
  Prices prices;
  Ledger ledger;
  std::optional<DailySpend> daily;
  std::chrono::system_clock::time_point expiry;
  TurnReport turn;
};

class Broker::Call final : public Meter {
 public:
  // A request that the provider doesn't bill has no reservation.
  Call(State& broker, const VettedRequest& request, std::optional<Spend> reservation, Lowered lowered,
       std::string day)
      : broker_(broker),
        model_(request.model),
        sampling_(request.sampling()),
        price_(broker.prices.of(request.model)),
        reader_(dialect_of(*request.route)),
        reservation_(reservation),
        id_(reservation ? broker.ledger.reserve(*reservation) : 0),
        lowered_(lowered),
        day_(std::move(day)) {}

  ~Call() override {
    try {
      if (!record_) settle();
    } catch (const std::exception&) {
      // The reservation stays open in the ledger, which charges it in full.
      broker_.turn.spend += reservation_.value_or(Spend{});
    }
  }

  void never_sent() override { outcome_.sent = false; }
  void cut_off() override { outcome_.cut_off = true; }

  void response(int status, Headers& headers) override {
    broker_.turn.provider_answered = true;
    outcome_.status = status;
    outcome_.advice = advice_in_headers(headers, instant_now());
    filter_.emplace(broker_.config.key, status, headers);
  }

  std::string body(std::string_view piece, bool last) override {
    std::string text = filter_.value().feed(piece, last);
    reader_.feed(text);
    body_ended_ = last;
    return text;
  }

  base::Json settle() override {
    if (record_) return *record_;
    base::Json record{{"model", {{"asked", model_}}}};
    if (reservation_) {
      const Reading& reading = reader_.finish();
      // A gateway whose own connection to the model broke may still end its reply in good order.
      if (body_ended_ && reader_.lacks_its_end()) cut_off();
      charge(reading, record);
    }
    record_ = record;
    return record;
  }

 private:
  // A provider bills nothing for an error, but a gateway that timed out may have left it working.
  bool may_be_billed() const {
    const int status = outcome_.status;
    return outcome_.sent && (status < 300 || status == 504 || status == 524);
  }

  Spend cost(const Usage& usage) const {
    const bool use_billed = usage.billed_usd && price_.source != Price::Source::user;
    return sum({}, {use_billed ? *usage.billed_usd : price_.usd(usage), usage.input(), usage.output});
  }

  void charge(const Reading& reading, base::Json& record) {
    const bool estimated = !reading.final && may_be_billed();
    const Usage usage = reading.final ? reading.usage : Usage{};
    const Spend spend = estimated ? *reservation_ : cost(usage);
    broker_.ledger.settle(id_, spend);
    correct_day(spend.usd - reservation_->usd);
    report(reading, spend);

    if (!reading.model.empty()) record["model"]["answered"] = reading.model;
    record["usage"] = {{"input_tokens", spend.input_tokens},
                       {"output_tokens", spend.output_tokens},
                       {"cache_read_tokens", usage.cache_read},
                       {"cache_write_tokens", usage.cache_write + usage.cache_write_1h}};
    record["usd"] = spend.usd;
    record["estimated"] = estimated;
    record["default_price"] = price_.source == Price::Source::dearest && !usage.billed_usd;
    record["sampling"] = sampling_;
    if (lowered_ != Lowered::no) record["limit_lowered"] = true;
  }

  // A request counts towards the day on which it was admitted.
  void correct_day(double usd) const {
    if (!broker_.daily) return;
    if (DailySpend::Tally today(*broker_.daily); today.day() == day_) today.add(usd);
  }

  void report(const Reading& reading, const Spend& spend) {
    TurnReport& turn = broker_.turn;
    turn.spend += spend;
    // An answer that ran into a lowered limit was cut short by the budget.
    if (lowered_ != Lowered::no && reading.final && spend.output_tokens >= reservation_->output_tokens) {
      note_shortfall(turn, lowered_);
    }
    outcome_.report(reading, turn);
    if (!reading.model.empty() && turn.models.size() < kMostModelsReported &&
        std::ranges::count(turn.models, reading.model) == 0) {
      turn.models.push_back(reading.model);
    }
  }

  State& broker_;
  std::string model_;
  base::Json sampling_;
  const Price& price_;
  ReplyReader reader_;
  std::optional<Spend> reservation_;
  std::uint64_t id_;
  Lowered lowered_;
  std::string day_;
  CallOutcome outcome_;
  bool body_ended_ = false;
  std::optional<ReplyFilter> filter_;
  std::optional<base::Json> record_;  // once settled
};

Broker::Broker(const BrokerConfig& config) : state_(std::make_unique<State>(config)) {}
Broker::~Broker() = default;

std::variant<Refusal, Wait, std::unique_ptr<Meter>> Broker::admit(ModelRequest& request) {
  State& state = *state_;
  if (!carries_only(request, state.config.token)) {
    return refusal(403, "the model host takes this run's token and no other key");
  }
  if (std::chrono::system_clock::now() >= state.expiry) {
    state.turn.key_rejected = true;
    return refusal(403, "this run's token has expired; resume the run for a new one");
  }
  VettedRequest vetted;
  try {
    vetted = vet_request(request, state.provider);
    vet_for_login(state.config.model, vetted);
  } catch (const Unacceptable& why) {
    return refusal(why.status(), why.what());
  }

  std::optional<Spend> reservation;
  Lowered lowered = Lowered::no;
  std::string day;
  if (vetted.route->billed) {
    const Price& price = state.prices.of(vetted.model);
    const Quote quote(price, vetted.most_input_tokens(price), vetted.may_cache_for_an_hour());
    const bool can_limit = takes_output_limit(state.config.model);
    const auto bound =
        can_limit && vetted.demand.output_limit ? vetted.demand.output_limit : price.max_output;
    const std::uint64_t wanted = bound.value_or(kImposedOutputLimit);
    const Balance& balance = state.ledger.balance();
    std::optional<DailySpend::Tally> today;
    if (state.daily) day = today.emplace(*state.daily).day();
    const std::uint64_t own_room = state.room(quote, balance.reserved());
    const std::uint64_t room = today ? std::min(own_room, state.room_today(quote, *today)) : own_room;
    if (room < wanted) lowered = room < own_room ? Lowered::by_day : Lowered::by_budget;
    if (room < wanted && !balance.reservations.empty()) return Wait{};
    if (room < (can_limit ? std::min(wanted, kLeastUsefulOutput) : wanted)) {
      note_shortfall(state.turn, lowered);
      return budget_refusal(vetted.demand);
    }
    const std::uint64_t granted = std::min(wanted, room);
    if (room < wanted || (!bound && room < kAmpleTokens)) vetted.limit_output(granted);
    reservation = quote.with_output(granted);
    if (today) today->add(reservation->usd);
  }

  std::unique_ptr<Meter> meter = std::make_unique<Call>(state, vetted, reservation, lowered, day);
  add_key(state.config, state.provider, vetted.headers);
  request = {"POST", state.endpoint.prefix + vetted.target, std::move(vetted.headers),
             std::move(vetted.text)};
  return meter;
}

Spend Broker::spent() const {
  return state_->ledger.balance().settled;
}

TurnReport Broker::end_turn() {
  return std::exchange(state_->turn, {});
}

}  // namespace bulkhead::credentials
