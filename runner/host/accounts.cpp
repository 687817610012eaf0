#include "runner/host/accounts.h"

#include <cstdio>

#include <fmt/format.h>

#include "base/interrupts.h"
#include "credentials/daily_spend.h"
#include "credentials/provider.h"
#include "policy/halt.h"
#include "runner/host/folders.h"
#include "runner/host/policy_file.h"

namespace bulkhead::runner::host {
namespace {

constexpr int kQueuePollMillis = 100;
constexpr const char* kDailySpendName = "spend.json";

auto in_account(const policy::HostPolicy& host, std::invocable<base::Path> auto use) {
  try {
    return use(own_folder(host.accounts_folder));
  } catch (const std::runtime_error& error) {
    throw policy::Halt(policy::HaltReason::isolation_unsatisfiable,
                       fmt::format("nothing runs until `per_user.folder` in {} can be used: {}",
                                   policy::kHostPolicyFile, error.what()));
  }
}

}  // namespace

Slot take_slot(const std::function<void(const std::string& why)>& waiting) {
  const policy::HostPolicy* host = current_policy();
  if (host == nullptr || !host->concurrent_runs) return std::nullopt;
  const std::uint64_t most = *host->concurrent_runs;
  Ticket ticket = in_account(*host, [](const base::Path& account) { return Ticket(account / "queue"); });
  if (const std::uint64_t ahead = ticket.ahead(); ahead >= most) {
    waiting(fmt::format("behind {} of yours; this host runs {} at a time (`per_user.concurrent_runs` in {})",
                        ahead, most, policy::kHostPolicyFile));
  }
  while (ticket.ahead() >= most) {
    if (base::readable(base::interrupt_fd(), kQueuePollMillis)) base::throw_if_interrupted();
  }
  return ticket;
}

Slot take_slot() {
  return take_slot(
      [](const std::string& why) { std::fputs(("bulkhead: queued " + why + "\n").c_str(), stderr); });
}

base::Path daily_spend_file(const policy::ModelSettings& model) {
  const policy::HostPolicy* host = current_policy();
  if (host == nullptr || !host->daily_usd || model.provider.empty() || model.scripted) return {};
  return in_account(*host, [](const base::Path& account) { return account / kDailySpendName; });
}

std::optional<double> spent_today() {
  const policy::HostPolicy* host = current_policy();
  if (host == nullptr || !host->daily_usd) return std::nullopt;
  return in_account(*host, [](const base::Path& account) {
    const credentials::DailySpend spend(account / kDailySpendName);
    return credentials::DailySpend::Tally(spend).usd();
  });
}

void require_account(const policy::ModelSettings& model) {
  const policy::HostPolicy* host = current_policy();
  if (host == nullptr || host->accounts_folder.empty()) return;
  in_account(*host, [](const base::Path& account) { return account; });
  if (daily_spend_file(model).empty() || credentials::find_provider(model.provider).self_hosted) return;
  if (spent_today() >= host->daily_usd) throw day_spent();
}

policy::Halt day_spent(const std::string& shortfall) {
  return {policy::HaltReason::budget_exceeded,
          "what is left of your day's spend can't pay for another model call (`per_user.daily_usd` in "
          "/etc/bulkhead/policy.yml); the day ends at midnight UTC, and `resume` then goes on with a run" +
              (shortfall.empty() ? "" : ". In figures, " + shortfall),
          policy::Limit::daily_spend};
}

}  // namespace bulkhead::runner::host
