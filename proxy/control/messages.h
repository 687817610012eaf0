#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "credentials/broker.h"
#include "credentials/logins/login_secret.h"
#include "policy/net/egress_policy.h"
#include "policy/zone.h"
#include "proxy/audit/audit_log.h"

// What the controller and the proxy's process say to each other:
//
//   Config (with the trusted roots' descriptor,   ->  Ready, Report
//     and the channel to a login's keeper, if any)
//   Order::begin + StepStart (with its sockets)   ->  nothing
//   Order::join + StepStart (with its sockets)    ->  nothing; for the zone of that step's commands
//   Order::watch (with a channel for tool calls)  ->  nothing
//   Order::amend + Config (with any new roots)    ->  Report, once its grants and its budget hold
//   Order::listen + "b" or "j" (with a socket)    ->  nothing; one more port in the zone of that order
//   Order::report                                 ->  Report
//   Order::end                                    ->  Report, once the step's connections are logged
//
// The proxy ends when the channel closes.
namespace bulkhead::proxy {

inline constexpr int kControlFd = 3;
inline constexpr std::size_t kMaxMessageBytes = 4 << 20;

struct Secret {
  std::string grant;  // NAME@HOST
  std::string value;
  std::string stand_in;
};

// The field that the proxy adds to downloads from one registry.
struct RegistryLogin {
  std::string source;  // as in policy::Registry
  std::string field;
  std::string value;
};

struct Config {
  base::Path run_dir;
  policy::EgressPlan plan;
  std::optional<credentials::BrokerConfig> broker;
  std::vector<Secret> secrets;
  credentials::LoginSecret login;  // with --login, which leaves the broker no key
  base::Strings unlogged;
  std::vector<RegistryLogin> registry_logins;
  bool amendable = false;  // hosts may be granted later, to a zone that must trust the authority by then
};

struct Ready {
  std::string authority;  // PEM; empty when no step can ever reach any host
  std::string layers;     // JSON
};

enum class Order : char {
  begin = 'b',
  join = 'j',
  watch = 'w',
  amend = 'a',
  listen = 'l',
  report = 'r',
  end = 'e'
};

// Its sockets are the explicit proxy's, the DNS stub's, and then one for each granted port.
struct StepStart {
  policy::Grant grant = policy::Grant::hosts;
  policy::Zone zone = policy::Zone::agent;
  int iteration = 0;
  base::Strings own_addresses;
  bool borrows = false;  // the registries that set-up lends
};

struct Report {
  credentials::Spend spend;
  std::vector<RefusedHost> refused;
  // Only at the end of a step.
  credentials::TurnReport turn;
  StepCounts counts;
};

std::string encode(const Config& config);
std::string encode(const Ready& ready);
std::string encode(const StepStart& start);
std::string encode(const Report& report);

// These throw for a malformed message.
Config decode_config(std::string_view text);
Ready decode_ready(std::string_view text);
StepStart decode_step_start(std::string_view text);
Report decode_report(std::string_view text);

}  // namespace bulkhead::proxy
