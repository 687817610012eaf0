#include <algorithm>

#include "runner/receipt/account.h"
#include "runner/receipt/ends.h"
#include "runner/record/journal.h"

namespace bulkhead::runner {
namespace {

using base::Json;
using records::CheckKind;

constexpr std::size_t kListedEvents = 100;
constexpr std::size_t kListedContexts = 20;
constexpr std::size_t kListedOracles = 200;

Json entry_for(const Event& event) {
  Json entry{{"time", event.time}};
  entry.update(members_of(event.record));
  return clipped(entry);
}

template <typename... Kinds>
bool is_one_of(const Event& event) {
  return (std::holds_alternative<Kinds>(event.record) || ...);
}

// The run's state, and the lists that only a receipt has.
class JournalAccount {
 public:
  explicit JournalAccount(std::string result) : result_(std::move(result)) {}

  void take(const Event& event) {
    using namespace records;
    state_.take(event);
    if (const auto* run = event.as<RunStarted>()) {
      facts_["source"] = members_of(*run)["source"];
      facts_["policy"] = run->policy;
    }
    if (is_one_of<FollowUp>(event)) facts_["follows"] = entry_for(event);
    if (const auto* session = event.as<SessionStarted>()) begin_session(*session, entry_for(event));
    if (const auto* step = event.as<Step>()) {
      if (step->role == "setup") add_setup(*step);
      if (step->role == "check" && step->reused)
        facts_["baseline_reused"] = clipped({{"run_id", step->reused->run_id}, {"made", step->reused->made}});
      exec_network_attempts_ += step->zone == policy::Zone::exec ? step->network_attempts : 0;
    }
    if (const auto* verdict = event.as<Verdict>()) add_verdict(*verdict, entry_for(event));
    if (const auto* halted = event.as<Halted>()) add_proxies(halted->proxies);
    if (const auto* tools = event.as<ToolsPinned>()) facts_["tool_versions"] = clipped(tools->versions);
    if (const auto* found = event.as<CredentialsFound>()) credentials_ = *found;
    if (const auto* gap = event.as<ActionsOmitted>()) omitted_actions_ += gap->commands + gap->tool_calls;
    commands_ += is_one_of<CommandStarted>(event) ? 1 : 0;
    tool_calls_ += is_one_of<ToolCalled>(event) ? 1 : 0;
    if (is_one_of<AgentProgram>(event)) facts_["agent_program"] = entry_for(event);
    if (is_one_of<PolicyAmended>(event)) amendments_.add(entry_for(event));
    if (is_one_of<Instructions>(event)) instructions_.add(entry_for(event));
    if (is_one_of<Context>(event)) contexts_.add(entry_for(event));
    if (is_one_of<GatePassed, GateAnswered, Acknowledged, Escalated, Judgement>(event)) {
      Json entry = entry_for(event);
      entry["kind"] = event.type();
      reviews_.add(std::move(entry));
    }
  }

  Json finish() {
    const Json summary = summary_of(state_);
    const Field state(summary);
    Json account;
    for (const char* key :
         {"run_id", "halt_reason", "exit_status", "message", "started", "updated", "duration_ms", "iteration",
          "base_commit", "commit", "baseline_green", "cost", "refused", "warnings", "review", "evidence"})
      account[key] = clipped(state[key].json());
    for (const char* key :
         {"loop", "artifacts", "determinism", "approved_by", "rejected_by", "flaky", "part", "stages"}) {
      if (state[key].present()) account[key] = clipped(state[key].json());
    }
    account["runsAs"] = clipped(state["loop"]["runsAs"].json());
    account["setup_runs"] = setup_runs_;
    account["exec_network_attempts"] = exec_network_attempts_;
    account["actions"] = {
        {"commands", commands_}, {"tool_calls", tool_calls_}, {"omitted", omitted_actions_}};
    if (credentials_.commit == state_.commit && !credentials_.places.empty())
      account["credentials_in_result"] = clipped(credentials_.places);
    account.update(facts_);
    account["oracles"] = std::move(oracles_);
    Json omitted{{"oracles", unlisted_verdicts_}};
    for (const auto& [name, list] : {std::pair{"sessions", &sessions_},
                                     {"amendments", &amendments_},
                                     {"verdict_history", &verdicts_},
                                     {"context", &contexts_},
                                     {"instructions", &instructions_},
                                     {"reviews", &reviews_},
                                     {"setups_reused", &setups_reused_}}) {
      account[name] = list->kept();
      omitted[name] = list->omitted();
    }
    account["omitted"] = std::move(omitted);
    return account;
  }

 private:
  void begin_session(const records::SessionStarted& session, Json entry) {
    if (facts_["operator"].is_null())
      facts_["operator"] = {{"user", session.user}, {"uid", session.uid}, {"host", session.host}};
    // Kept apart, since the session that lacked a layer may be one of those left out.
    note_missing_layers(Field(entry)["layers"], "");
    sessions_.add(std::move(entry));
  }

  void add_setup(const records::Step& setup) {
    if (!setup.reused) {
      ++setup_runs_;
      return;
    }
    Json entry = members_of(setup)["reused"];
    entry["at_commit"] = setup.at_commit;
    setups_reused_.add(clipped(entry));
  }

  void add_proxies(const Json& proxies) {
    if (Json* session = sessions_.last(); session != nullptr && !proxies.is_null())
      (*session)["proxies"] = clipped(proxies);
    for (const Field proxy : Field(proxies).items()) note_missing_layers(proxy["layers"], "proxy: ");
  }

  void note_missing_layers(Field layers, const std::string& owner) {
    Json& missing = facts_["missing_layers"];
    for (const Field layer : layers.items()) {
      if (layer["enforced"].flag() || missing.size() >= kListedEvents) continue;
      const Json entry =
          clipped({{"name", owner + layer["name"].text()}, {"detail", layer["detail"].text()}});
      if (std::find(missing.begin(), missing.end(), entry) == missing.end()) missing.push_back(entry);
    }
  }

  void add_verdict(const records::Verdict& verdict, Json entry) {
    verdicts_.add(entry);
    facts_["verdicts"][entry.value("kind", "")] = entry;
    // Neither is the check that `replay` can run: one is a quick part of it, and the other has more files.
    if (verdict.kind == CheckKind::targeted || verdict.kind == CheckKind::holdout) return;

    auto oracle = std::find_if(oracles_.begin(), oracles_.end(),
                               [&](const Json& known) { return known["oracle"] == verdict.oracle; });
    if (oracle == oracles_.end()) {
      if (oracles_.size() >= kListedOracles) {
        ++unlisted_verdicts_;
        return;
      }
      // Whole, since `replay` runs it.
      oracle = oracles_.insert(
          oracle, Json{{"oracle", verdict.oracle}, {"replayable", false}, {"at_result", nullptr}});
    }
    if (result_.empty() || verdict.commit != result_) return;
    entry.erase("oracle");
    (*oracle)["at_result"] = std::move(entry);
    (*oracle)["replayable"] = verdict.kind != CheckKind::unknown;
  }

  std::string result_;
  RunState state_;
  Json facts_{{"operator", nullptr}, {"verdicts", Json::object()}, {"missing_layers", Json::array()}};
  records::CredentialsFound credentials_;
  std::uint64_t commands_ = 0;
  std::uint64_t tool_calls_ = 0;
  std::uint64_t omitted_actions_ = 0;
  std::uint64_t setup_runs_ = 0;
  std::uint64_t exec_network_attempts_ = 0;
  Json oracles_ = Json::array();
  std::uint64_t unlisted_verdicts_ = 0;
  Ends<Json> sessions_{kListedEvents};
  Ends<Json> amendments_{kListedEvents};
  Ends<Json> verdicts_{kListedEvents};
  Ends<Json> contexts_{kListedContexts};
  Ends<Json> instructions_{kListedContexts};
  Ends<Json> reviews_{kListedEvents};
  Ends<Json> setups_reused_{kListedContexts};
};

}  // namespace

Json account_of_journal(const base::Path& journal, const std::string& result) {
  JournalAccount account(result);
  read_foreign_journal(journal, [&](const Event& event) { account.take(event); });
  return account.finish();
}

}  // namespace bulkhead::runner
