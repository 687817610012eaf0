#include "credentials/broker.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "credentials/charge.h"
#include "credentials/daily_spend.h"
#include "credentials/dialects/reply_reader.h"
#include "credentials/dialects/strict_json.h"
#include "credentials/ledger.h"
#include "credentials/logins/login.h"
#include "credentials/reply_filter.h"
#include "credentials/shared_spend.h"
#include "credentials/vetted_request.h"

namespace bulkhead::credentials {

// Why a request did not get all the output that it asked for.
struct Shortage {
  std::string explanation;
  bool of_the_day = false;

  void report(TurnReport& turn) const {
    turn.budget_exceeded = true;
    turn.day_spent = of_the_day;
    turn.shortfall = explanation;
  }
};

// What the caps grant a billed request.
struct Grant {
  Outline outline;
  Estimate estimate;
  std::optional<Shortage> shortage;
  std::string day;  // on which it was admitted, and towards which it counts
};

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
// So the figures go to the log alone.
Refusal budget_refusal(const Shortage& shortage) {
  Refusal refused = refusal(400, "budget exceeded");
  refused.reason += ": " + shortage.explanation;
  return refused;
}

std::string advice_on(const Unacceptable& why) {
  const std::string remedy =
      why.flag().empty()
          ? "the agent would send the same again, so turn that feature of it off or use another version of it"
          : "`resume " + why.flag() + "` then goes on";
  return std::string("the proxy refused the agent's last model call: ") + why.what() + "; " + remedy;
}

// Known only of Anthropic's and OpenAI's own streams.
bool stops_when_left(const policy::ModelSettings& model, const VettedRequest& request) {
  const bool at_its_maker =
      (model.provider == "anthropic" && model.login.empty()) || model.provider == "openai";
  return at_its_maker && member(request.body, "stream") == true;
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

}  // namespace

struct Broker::State {
  State(const BrokerConfig& given, Clock clock)
      : config(given),
        provider(find_provider(given.model.provider)),
        endpoint(find_endpoint(given.model)),
        prices(provider, given.model.prices),
        ledger(given.ledger),
        expiry(std::chrono::system_clock::now() + given.model.token_lifetime),
        now(std::move(clock)),
        permissions{given.model.tool_types} {
    if (!given.daily_spend.empty()) daily.emplace(given.daily_spend);
    if (SharedSpend::is_beside(given.ledger)) shared.emplace(given.ledger, ledger.balance());
    prices.mark_up([&](std::string_view model) { return login_markup(given.model, model); });
  }

  // Sets the request's worst cost aside in the day's tally, and lowers its output limit if it must.
  std::variant<Refusal, Wait, Grant> grant(VettedRequest& request);
  std::vector<Cap> budget_caps(const std::optional<SharedSpend::Tally>& others) const;
  Shortage shortage(const Cap& cap, const Spend& needed, const VettedRequest& request,
                    const Forecast& input) const;

  BrokerConfig config;
  const Provider& provider;
  Endpoint endpoint;
  Prices prices;
  Ledger ledger;
  std::optional<DailySpend> daily;
  std::optional<SharedSpend> shared;
  std::chrono::system_clock::time_point expiry;
  Clock now;
  Permissions permissions;
  Conversations conversations;
  std::map<const Price*, Experience> experience;
  TurnReport turn;
  ToolCallTaker take_tool_call = [](const ToolCall&) {};
  Spend turn_held;
  std::uint64_t latest_with_pdf = UINT64_MAX;  // a reservation's id
};

Shortage Broker::State::shortage(const Cap& cap, const Spend& needed, const VettedRequest& request,
                                 const Forecast& input) const {
  std::string text = cap.shortfall(needed);
  if (input.unbounded)
    text += " (it has a file that can't be measured, which counts as all that the model can read)";
  if (const std::string warning = prices.warning_for(request.model); !warning.empty())
    text += " (" + warning + ")";
  return {text, cap.flag == nullptr};
}

std::vector<Cap> Broker::State::budget_caps(const std::optional<SharedSpend::Tally>& others) const {
  const Balance& balance = ledger.balance();
  return caps_of(config.budget, balance.settled + (others ? others->settled() : Spend()),
                 balance.held + balance.reserved() + (others ? others->set_aside() : Spend()), turn.spend,
                 turn_held + balance.reserved());
}

std::variant<Refusal, Wait, Grant> Broker::State::grant(VettedRequest& request) {
  const Price& price = prices.of(request.model);
  Outline outline(request, price);
  Estimate estimate = experience[&price].estimate(price, conversations.forecast(outline), request);
  const Quote quote = estimate.quote(estimate.input.most);
  const bool can_limit = takes_output_limit(config.model);
  const auto bound =
      can_limit && request.demand.output_limit ? request.demand.output_limit : price.max_output;
  const std::uint64_t wanted = bound.value_or(kImposedOutputLimit);

  const Balance& balance = ledger.balance();
  std::optional<SharedSpend::Tally> others;
  if (shared) others.emplace(*shared);
  std::vector<Cap> caps = budget_caps(others);
  std::optional<DailySpend::Tally> today;
  if (daily)
    caps.push_back({.whose = "the day's", .limit = config.daily_usd, .spent = {today.emplace(*daily).usd()}});
  const Cap& tightest =
      *std::ranges::min_element(caps, {}, [&](const Cap& cap) { return cap.affordable_output(quote); });
  const std::uint64_t room = tightest.affordable_output(quote);

  if (room < wanted && others && others->calls_in_flight() && !tightest.of_turn)
    return Wait{.for_other_runs = true};
  if (room < wanted && !balance.reservations.empty()) return Wait{};
  // A PDF can be crafted to yield more than it seems to hold. One at a time, that passes a cap by one call at
  // most.
  if (request.demand.has_pdf && balance.reservations.contains(latest_with_pdf)) return Wait{};
  if (const std::uint64_t least = can_limit ? std::min(wanted, kLeastUsefulOutput) : wanted; room < least) {
    const Shortage unpaid = shortage(tightest, quote.with_output(least), request, estimate.input);
    unpaid.report(turn);
    return budget_refusal(unpaid);
  }
  estimate.output_limit = std::min(wanted, room);
  estimate.stops_when_left = stops_when_left(config.model, request);
  Grant granted{std::move(outline), estimate};
  if (room < wanted) {
    granted.shortage = shortage(tightest, quote.with_output(wanted), request, estimate.input);
    granted.shortage->explanation.insert(0, "an answer was cut off at the " + std::to_string(room) +
                                                " tokens that were left to pay for. Before it, ");
  }
  const bool limit_is_sure = request.demand.output_limit || (price.max_output && !price.routed);
  if (room < wanted || (!limit_is_sure && room < kAmpleTokens)) request.limit_output(estimate.output_limit);
  if (others) others->post(balance, estimate.reservation());
  if (today) {
    granted.day = today->day();
    today->add(estimate.reservation().usd);
  }
  return granted;
}

class Broker::Call final : public Meter {
 public:
  // A request that the provider doesn't bill has no grant.
  Call(State& broker, const VettedRequest& request, std::optional<Grant> grant)
      : broker_(broker),
        model_(request.model),
        sampling_(request.sampling()),
        dropped_(request.demand.dropped),
        trimmed_(request.demand.trimmed),
        reader_(dialect_of(*request.route)),
        grant_(std::move(grant)),
        id_(grant_ ? broker.ledger.reserve(grant_->estimate.reservation()) : 0),
        started_(broker.now()) {
    if (grant_ && request.demand.has_pdf) broker.latest_with_pdf = id_;
  }

  ~Call() override {
    try {
      if (!record_) settle();
    } catch (const std::exception&) {
      // The reservation stays open in the ledger, which charges it in full.
      if (grant_ && !record_) broker_.turn.spend += grant_->estimate.reservation();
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
    if (last) reader_.finish();
    // The agent may send a block back before this call is settled.
    broker_.permissions.echoes.add(reader_.take_echoes());
    std::ranges::for_each(reader_.take_tool_calls(), broker_.take_tool_call);
    return text;
  }

  base::Json settle() override {
    if (record_) return *record_;
    base::Json record{{"model", {{"asked", model_}}}};
    if (!dropped_.empty()) record["dropped_fields"] = dropped_;
    if (grant_) {
      const Reading& reading = reader_.finish();
      // A gateway whose own connection to the model broke may still end its reply in good order.
      if (body_ended_ && reader_.lacks_its_end()) cut_off();
      charge(reading, record);
    }
    record_ = record;
    std::ranges::for_each(reader_.take_tool_calls(), broker_.take_tool_call);
    return record;
  }

 private:
  void charge(const Reading& reading, base::Json& record) {
    const Estimate& estimate = grant_->estimate;
    const Seconds took = broker_.now() - started_;
    const auto [usage, spend, held, estimated] = charge_for(estimate, outcome_, reading, took);
    broker_.ledger.settle(id_, spend, held);
    if (broker_.shared) SharedSpend::Tally(*broker_.shared).post(broker_.ledger.balance());
    broker_.turn_held += held;
    correct_day(spend.usd + held.usd - estimate.reservation().usd);
    report(reading, spend);
    if (reading.final) {
      broker_.experience[estimate.price].learn(estimate, usage, spend, took);
      if (!trimmed_ && reading.fault == Fault::none) broker_.conversations.remember(grant_->outline, usage);
    }

    if (!reading.model.empty()) record["model"]["answered"] = reading.model;
    record["usage"] = {{"input_tokens", spend.input_tokens},
                       {"output_tokens", spend.output_tokens},
                       {"cache_read_tokens", usage.cache_read},
                       {"cache_write_tokens", usage.cache_write + usage.cache_write_1h}};
    record["usd"] = spend.usd;
    if (held.usd > 0) record["held_usd"] = held.usd;
    record["estimated"] = estimated;
    record["default_price"] = estimate.price->source == Price::Source::dearest && !usage.billed_usd;
    record["sampling"] = sampling_;
    if (grant_->shortage) record["limit_lowered"] = true;
  }

  void correct_day(double usd) const {
    if (!broker_.daily) return;
    if (DailySpend::Tally today(*broker_.daily); today.day() == grant_->day) today.add(usd);
  }

  void report(const Reading& reading, const Spend& spend) {
    TurnReport& turn = broker_.turn;
    turn.spend += spend;
    // An answer that ran into a lowered limit was cut short by the budget.
    if (grant_->shortage && reading.final && spend.output_tokens >= grant_->estimate.output_limit) {
      grant_->shortage->report(turn);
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
  base::Strings dropped_;
  bool trimmed_;
  ReplyReader reader_;
  std::optional<Grant> grant_;
  std::uint64_t id_;
  std::chrono::steady_clock::time_point started_;
  CallOutcome outcome_;
  bool body_ended_ = false;
  std::optional<ReplyFilter> filter_;
  std::optional<base::Json> record_;  // once settled
};

Broker::Broker(const BrokerConfig& config, Clock clock)
    : state_(std::make_unique<State>(config, std::move(clock))) {}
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
    vetted = vet_request(request, state.provider, state.permissions);
    vet_for_login(state.config.model, vetted);
  } catch (const RefusedBody& why) {
    state.turn.refusal = advice_on(why);
    return refusal(why.status(), why.what());
  } catch (const Unacceptable& why) {
    return refusal(why.status(), why.what());
  }
  state.turn.refusal.clear();

  std::optional<Grant> grant;
  if (vetted.route->billed) {
    auto verdict = state.grant(vetted);
    if (auto* refused = std::get_if<Refusal>(&verdict)) return std::move(*refused);
    if (const auto* wait = std::get_if<Wait>(&verdict)) return *wait;
    grant = std::get<Grant>(std::move(verdict));
  }

  std::unique_ptr<Meter> meter = std::make_unique<Call>(state, vetted, std::move(grant));
  add_key(state.config, state.provider, vetted.headers);
  request = {"POST", state.endpoint.prefix + vetted.target, std::move(vetted.headers),
             std::move(vetted.text)};
  return meter;
}

void Broker::pass_tool_calls_to(ToolCallTaker take) {
  state_->take_tool_call = std::move(take);
}

Spend Broker::spent() const {
  return state_->ledger.balance().settled;
}

TurnReport Broker::end_turn() {
  state_->turn_held = {};
  return std::exchange(state_->turn, {});
}

}  // namespace bulkhead::credentials
