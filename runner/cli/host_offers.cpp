#include "runner/cli/host_offers.h"

#include <algorithm>

#include <fmt/format.h>

#include "policy/halt.h"
#include "policy/net/rule.h"
#include "runner/egress/registries.h"

namespace bulkhead::runner {
namespace {

constexpr auto kTimeToRead = std::chrono::seconds(1);
// Beyond this, asking on would only wear the person down.
constexpr int kMostFruitless = 5;

bool is_local(const policy::Host& host) {
  if (host.address()) return !host.address()->is_public();
  return host.name() == "localhost" || host.name().ends_with(".localhost");
}

// Even a rule for some methods or paths: the operator has chosen those, and a yes must not undo that.
bool has_rule_for(const base::Strings& rules, const policy::Endpoint& endpoint) {
  return std::ranges::any_of(rules, [&](const std::string& rule) {
    try {
      return policy::Rule::parse(rule).covers(endpoint);
    } catch (const policy::UsageError&) {
      return false;  // the journal has masked a part of it
    }
  });
}

// A preset admits downloads alone, which a yes must not undo either.
bool has_preset_for(const policy::EgressSettings& granted, const policy::Endpoint& endpoint) {
  const auto is_there = [&](const policy::Registry& registry) {
    return policy::RegistryRule(registry).asked().endpoint == endpoint;
  };
  try {
    return std::ranges::any_of(find_registries(granted).registries, is_there) ||
           std::ranges::any_of(find_allowed_registries(granted).registries, is_there);
  } catch (const std::runtime_error&) {
    return true;  // the user's settings can no longer be read
  }
}

}  // namespace

base::Strings HostOffers::consider(const std::vector<RefusedHost>& refused,
                                   const policy::EgressSettings& granted, const std::string& run_id,
                                   Clock::time_point now) {
  base::Strings hints;
  for (const RefusedHost& one : refused) {
    if (open_ || fruitless_ >= kMostFruitless) break;
    // The name is a zone's text. Only its one spelling, in plain ASCII, is ever shown or granted.
    const auto host = policy::Host::parse(one.host);
    const std::string flag = one.remedy.substr(0, one.remedy.find(' '));
    if (!host || flag.empty()) continue;
    const policy::Endpoint endpoint{*host, one.port == 0 ? policy::kHttpsPort : one.port};
    if (!raised_.insert(flag + " " + endpoint.text()).second) continue;

    const bool is_private = flag == "--egress-resolve" || is_local(*host);
    if (is_private || (flag != "--egress-allow" && flag != "--setup-allow")) {
      ++fruitless_;
      hints.push_back(fmt::format(
          "{} {}. If it is meant to be reached: bulkhead steer {} {}", endpoint.text(),
          is_private ? "is at a private address" : "was sent what can't be inspected", run_id, one.remedy));
      continue;
    }
    if (has_rule_for(flag == "--setup-allow" ? granted.setup_allow : granted.allow, endpoint) ||
        has_preset_for(granted, endpoint))
      continue;
    open_ = {flag, endpoint.text()};
    opened_ = now;
  }
  return hints;
}

std::string HostOffers::question() const {
  if (!open_) return "";
  return fmt::format("Refused: {}. Let {} send it anything, for the rest of this run? [y/N] ",
                     open_->endpoint, open_->flag == "--setup-allow" ? "set-up" : "the agent");
}

std::optional<HostOffers::Offer> HostOffers::answer(std::string_view line, Clock::time_point now) {
  if (!open_ || now - opened_ < kTimeToRead) return std::nullopt;
  const std::string word = base::to_lower(base::trim(line));
  if (word == "y" || word == "yes") return std::exchange(open_, std::nullopt);
  open_.reset();
  ++fruitless_;
  return std::nullopt;
}

void HostOffers::withdraw() {
  if (open_) raised_.erase(open_->flag + " " + open_->endpoint);
  open_.reset();
}

}  // namespace bulkhead::runner
