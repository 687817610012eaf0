#include "runner/egress/gateway.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/held_folder.h"
#include "base/json.h"
#include "credentials/credential.h"
#include "credentials/logins/login.h"
#include "credentials/provider.h"
#include "policy/halt.h"
#include "policy/host/ceilings.h"
#include "policy/net/egress_policy.h"
#include "runner/egress/open_zone.h"
#include "runner/egress/proxy_process.h"
#include "runner/egress/registries.h"
#include "runner/egress/tool_call_listener.h"
#include "runner/egress/trust.h"
#include "runner/record/store.h"
#include "zones/view/entry.h"

namespace bulkhead::runner {
namespace {

// No well-known server uses it, and the kernel's ephemeral ports start higher.
constexpr std::uint16_t kExplicitProxyPort = 28417;
constexpr std::uint16_t kDnsPort = 53;
constexpr std::size_t kMaxGrantedPorts = 200;
constexpr std::size_t kSparePorts = 16;
constexpr std::size_t kMinSecretBytes = 8;
constexpr std::size_t kStandInBytes = 16;
// A service may read a cap of zero as none.
constexpr double kLeastKeyCapUsd = 0.01;

// By the grant, and whether the step borrows set-up's registries.
using GrantedPorts = std::map<std::pair<Grant, bool>, std::set<std::uint16_t>>;

policy::EgressPlan make_plan(const GatewayOptions& options, policy::PlannedRegistries registries = {}) {
  policy::EgressPlan plan{.settings = without_presets(options.egress), .registries = std::move(registries)};
  if (!options.model.provider.empty()) {
    plan.model_origin = credentials::find_provider(options.model.provider).origin;
    plan.model_upstream = credentials::find_endpoint(options.model).origin;
  }
  return plan;
}

GrantedPorts granted_ports(const policy::EgressPlan& plan) {
  GrantedPorts ports;
  for (const Grant grant : {Grant::setup, Grant::hosts, Grant::agent}) {
    for (const bool borrows : {false, true})
      ports[{grant, borrows}] = policy::EgressPolicy(plan, grant, borrows).ports();
    if (ports[{grant, true}].size() > kMaxGrantedPorts) {
      throw policy::UsageError("a step can be granted at most " + std::to_string(kMaxGrantedPorts) +
                               " different ports");
    }
  }
  return ports;
}

}  // namespace

// What the operator's lists come to.
struct GatewayGrants {
  Registries registries;  // set-up's
  Registries allowed_registries;
  policy::EgressPlan plan;
  GrantedPorts ports;
  std::string extra_roots;

  std::vector<proxy::RegistryLogin> logins() const {
    std::vector<proxy::RegistryLogin> all = registries.logins;
    all.insert(all.end(), allowed_registries.logins.begin(), allowed_registries.logins.end());
    return all;
  }
};

namespace {

GatewayGrants find_grants(const GatewayOptions& options, const HostTerms& terms) {
  GatewayGrants grants;
  grants.registries = find_registries(options.egress);
  grants.allowed_registries = find_allowed_registries(options.egress);
  grants.plan =
      make_plan(options, plan_registries(grants.registries, grants.allowed_registries, terms.hosts));
  if (terms.hosts) {
    policy::EgressSettings expanded = options.egress;
    expanded.setup_allow = grants.registries.rules;
    expanded.allow = grants.allowed_registries.rules;
    policy::check_hosts(*terms.hosts, expanded);
  }
  grants.ports = granted_ports(grants.plan);
  grants.extra_roots = read_extra_authorities(options.egress.upstream_cas);
  return grants;
}

bool same_lists(const policy::EgressSettings& one, const policy::EgressSettings& other) {
  const auto lists = [](const policy::EgressSettings& of) {
    return std::tie(of.allow, of.tunnel, of.resolve, of.setup_allow, of.upstream_cas);
  };
  return lists(one) == lists(other);
}

// A variable that is granted to several hosts has one stand-in.
std::vector<proxy::Secret> read_secrets(const base::Strings& grants, base::Environment& stand_ins) {
  std::vector<proxy::Secret> secrets;
  for (const std::string& grant : grants) {
    const std::string name = policy::SecretGrant::parse(grant).variable;
    const std::string value(base::trim(base::env(name).value_or("")));
    if (value.empty())
      throw policy::UsageError("--secret " + name + ": that variable is not set; export it first");
    if (value.size() < kMinSecretBytes ||
        !std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; })) {
      throw policy::UsageError("--secret " + name + ": its value must be one line of at least " +
                               std::to_string(kMinSecretBytes) + " ASCII characters");
    }
    stand_ins.try_emplace(name, "bulkhead_" + base::to_hex(base::random_bytes(kStandInBytes)));
    secrets.push_back({grant, value, stand_ins[name]});
  }
  return secrets;
}

// A resumed run mints another key, whose own cap must leave out what the earlier ones spent.
policy::BudgetPolicy unspent(policy::BudgetPolicy budget, const base::Path& ledger) {
  budget.usd =
      std::max(budget.usd - credentials::recorded_spend(ledger).usd, std::min(budget.usd, kLeastKeyCapUsd));
  return budget;
}

void add_host_terms(credentials::BrokerConfig& broker, const HostTerms& terms) {
  broker.model.prices.insert(broker.model.prices.end(), terms.prices.begin(), terms.prices.end());
  broker.daily_spend = terms.daily_spend;
  broker.daily_usd = terms.daily_usd;
}

base::Strings own_addresses() {
  ifaddrs* list = nullptr;
  base::checked("list this host's addresses", [&] { return ::getifaddrs(&list); });
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  base::Strings addresses;
  const auto add = [&](const auto& raw) {
    addresses.push_back(
        policy::Address::from_bytes({reinterpret_cast<const char*>(&raw), sizeof raw}).text());
  };
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family == AF_INET) add(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr);
    if (family == AF_INET6) add(reinterpret_cast<const sockaddr_in6*>(entry->ifa_addr)->sin6_addr);
  }
  return addresses;
}

void point_at_proxy(base::Environment& env, std::uint16_t port) {
  const std::string url = "http://127.0.0.1:" + std::to_string(port);
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}) env[name] = url;
  // Not every client reads a range, so the usual addresses in it are spelt out.
  for (const char* name : {"NO_PROXY", "no_proxy"})
    env[name] = "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.2,127.0.0.0/8," + std::string(zones::kZoneName);
}

}  // namespace

base::Strings secret_variables(const policy::EgressSettings& egress, const policy::ModelSettings& model) {
  base::Strings names = credentials::login_variables(model);
  if (auto key = credentials::key_variable(model); !key.empty()) names.push_back(std::move(key));
  for (const auto& secret : egress.secrets) names.push_back(secret.substr(0, secret.find('@')));
  return names;
}

void check_egress_grants(const GatewayOptions& options) {
  const policy::EgressPlan plan = make_plan(options);
  policy::check_egress_plan(plan);
  granted_ports(plan);
}

void check_gateway_options(const GatewayOptions& options) {
  credentials::check_model_settings(options.model);
  check_egress_grants(options);
  base::Environment stand_ins;
  read_secrets(options.egress.secrets, stand_ins);
  for (const std::string& key : secret_variables({}, options.model)) {
    if (!stand_ins.contains(key)) continue;
    throw policy::UsageError("--secret " + key + ": that is the model's key, which goes to the model alone");
  }
  read_extra_authorities(options.egress.upstream_cas);
}

struct Gateway::State {
  State(const GatewayOptions& given, HostTerms host_terms);
  zones::Egress way_out(proxy::Order order, const proxy::StepStart& start, std::uint16_t proxy_port);
  void require_key_covers(const policy::BudgetPolicy& budget) const;

  std::mutex
      mutex;  // for what `amend` changes: `options`, `grants`, `config`, `trust_is_stale` and `open_zones`
  GatewayOptions options;
  HostTerms terms;
  double first_budget_usd = options.budget.usd;
  std::optional<base::HeldFolder> scratch;
  base::Path run_dir;
  GatewayGrants grants;
  proxy::Config config;
  std::vector<OpenZone> open_zones;
  base::Environment stand_ins;  // of secrets
  base::Environment token_variables;
  std::string system_roots;
  std::optional<credentials::Credential> credential;
  std::optional<ProxyProcess> proxy;
  bool has_model = false;
  std::optional<ToolCallListener> tool_calls;
  std::optional<TrustFolder> trust;
  bool trust_is_stale = false;  // it is made again only between steps, since a zone has it mounted
  std::optional<base::Json> closing;
  std::atomic<bool> proxy_crashed = false;
};

Gateway::State::State(const GatewayOptions& given, HostTerms host_terms)
    : options(given), terms(std::move(host_terms)) {
  check_gateway_options(options);
  run_dir = options.run_dir.empty() ? scratch.emplace().path() : std::filesystem::absolute(options.run_dir);
  grants = find_grants(options, terms);
  config = {.run_dir = run_dir,
            .plan = grants.plan,
            .secrets = read_secrets(options.egress.secrets, stand_ins),
            .unlogged = options.unlogged,
            .registry_logins = grants.logins(),
            .amendable = options.amendable};
  if (options.amendable || !grants.ports[{Grant::setup, false}].empty() ||
      !grants.ports[{Grant::agent, false}].empty())
    system_roots = read_system_authorities();
  base::open_file(run_dir / proxy::kAuditLogName, O_WRONLY | O_CREAT);

  const base::Path ledger = RunDir{run_dir}.spend_ledger();
  credential.emplace(options.model, unspent(options.budget, ledger), run_dir / credentials::kKeyHistoryName,
                     options.egress.upstream_proxy);
  if (!options.model.provider.empty()) {
    has_model = true;
    config.broker = credential->broker_config(ledger);
    config.login = credential->login();
    config.broker->budget = options.budget;
    add_host_terms(*config.broker, terms);
    token_variables = credential->zone_environment();
  }
  proxy.emplace(config, grants.extra_roots + system_roots, credential->login_channel());
}

zones::Egress Gateway::State::way_out(proxy::Order order, const proxy::StepStart& start,
                                      std::uint16_t proxy_port) {
  const std::set<std::uint16_t>& granted = grants.ports.at({start.grant, start.borrows});
  zones::Egress egress{.ports = {{proxy_port}, {kDnsPort, true}}};
  for (const std::uint16_t port : granted) egress.ports.push_back({port});
  const std::size_t bound = egress.ports.size();
  if (options.amendable) egress.ports.resize(bound + kSparePorts);
  egress.serve = [this, order, start, granted, bound](std::vector<base::Fd> sockets) {
    const std::scoped_lock lock(mutex);
    OpenZone& zone = open_zones.emplace_back(OpenZone{order, start, granted, {}});
    std::vector<int> loans;
    for (base::Fd& socket : sockets) {
      if (loans.size() < bound) {
        loans.push_back(socket.get());
      } else {
        zone.spares.push_back(std::move(socket));
      }
    }
    proxy->serve_zone(order, start, loans);
    // More may have been granted while the zone was starting.
    zone.open(grants.ports.at({start.grant, start.borrows}), *proxy);
  };
  return egress;
}

void Gateway::State::require_key_covers(const policy::BudgetPolicy& budget) const {
  if (options.model.mint_service.empty() || budget.usd <= first_budget_usd) return;
  throw policy::UsageError("--budget-usd: the key that --mint made is capped for a budget of " +
                           policy::format_usd(first_budget_usd) +
                           "; `stop` the run, and `resume` with the higher one, which mints another");
}

Gateway::Gateway(const GatewayOptions& options, const HostTerms& terms)
    : state_(std::make_unique<State>(options, terms)) {}

Gateway::~Gateway() {
  try {
    close();
  } catch (const std::exception&) {
    // The members still kill the proxy and revoke the key, and the next proxy mends the log.
    return;
  }
}

void Gateway::connect(zones::Step& step, Grant grant, int iteration) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  const std::string& authority = state.proxy->ready().authority;
  const bool is_agent = grant == Grant::agent;
  const std::set<std::uint16_t>& granted = state.grants.ports.at({grant, is_agent});
  proxy::StepStart start{.grant = grant, .zone = step.zone, .iteration = iteration};
  if (!granted.empty() || state.options.amendable) {
    if (std::exchange(state.trust_is_stale, false) || !state.trust)
      state.trust.emplace(state.run_dir / "trust", state.system_roots, authority + state.grants.extra_roots);
    state.trust->show_to(step);
    start.own_addresses = own_addresses();
  }
  if (grant != Grant::hosts) state.grants.registries.configure(step);
  if (grant != Grant::setup) state.grants.allowed_registries.configure(step);
  if (is_agent) {
    for (const auto& [name, value] : state.stand_ins) step.env[name] = value;
    for (const auto& [name, value] : state.token_variables)
      (step.apart ? step.apart->withheld : step.env)[name] = value;
  }

  std::uint16_t proxy_port = kExplicitProxyPort;
  while (granted.contains(proxy_port)) ++proxy_port;
  point_at_proxy(step.env, proxy_port);

  // Downloads are for the zone that runs the agent's commands.
  start.borrows = is_agent && !step.apart;
  step.egress = state.way_out(proxy::Order::begin, start, proxy_port);
  if (!step.apart) return;
  start.grant = Grant::hosts;
  start.borrows = is_agent;
  step.apart->egress = state.way_out(proxy::Order::join, start, proxy_port);
}

base::Strings Gateway::amend(const policy::EgressSettings& egress, const policy::BudgetPolicy& budget,
                             const std::function<void()>& record) {
  State& state = *state_;
  const std::scoped_lock lock(state.mutex);
  state.require_key_covers(budget);
  GatewayOptions options = state.options;
  options.egress = egress;
  options.budget = budget;
  GatewayGrants grants =
      same_lists(egress, state.options.egress) ? state.grants : find_grants(options, state.terms);
  record();

  const bool new_roots = grants.extra_roots != state.grants.extra_roots;
  const bool new_presets =
      grants.registries.registries.size() != state.grants.registries.registries.size() ||
      grants.allowed_registries.registries.size() != state.grants.allowed_registries.registries.size();
  state.options = std::move(options);
  state.grants = std::move(grants);
  state.config.plan = state.grants.plan;
  state.config.registry_logins = state.grants.logins();
  if (state.config.broker) state.config.broker->budget = budget;
  state.trust_is_stale = state.trust_is_stale || new_roots;

  // Ports first, so that no client gets a name's address and then finds nobody there.
  base::Strings remarks;
  for (OpenZone& zone : state.open_zones) {
    std::ranges::move(zone.open(state.grants.ports.at({zone.start.grant, zone.start.borrows}), *state.proxy),
                      std::back_inserter(remarks));
  }
  state.proxy->amend(state.config, new_roots ? state.grants.extra_roots + state.system_roots : "");
  if (new_presets && !state.open_zones.empty())
    remarks.emplace_back("package managers are pointed at a preset's mirror from the next step");
  if (new_roots && !egress.tunnel.empty() && !state.open_zones.empty())
    remarks.emplace_back("through a tunnel, clients trust the new --upstream-ca from the next step");
  remarks.erase(std::unique(remarks.begin(), remarks.end()), remarks.end());
  return remarks;
}

StepTraffic Gateway::disconnect() {
  const std::scoped_lock lock(state_->mutex);
  state_->open_zones.clear();
  proxy::Report report = state_->proxy->end_step();
  return {std::move(report.turn), report.counts.refusals, report.counts.upstream_failures};
}

void Gateway::pass_tool_calls_to(credentials::ToolCallTaker take) {
  State& state = *state_;
  if (!state.has_model) return;
  if (!state.tool_calls) state.tool_calls.emplace(state.proxy->watch_tool_calls());
  state.tool_calls->pass_to(std::move(take));
}

std::vector<Mask::Value> Gateway::values_to_mask() const {
  const credentials::BrokerConfig held = state_->credential->broker_config({});
  return {{"model-key", held.key}, {std::string(kRunTokenName), held.token}};
}

Traffic Gateway::traffic() const {
  proxy::Report report = state_->proxy->latest_report();
  if (state_->proxy_crashed)
    report.spend = credentials::recorded_spend(RunDir{state_->run_dir}.spend_ledger());
  return {report.spend, std::move(report.refused)};
}

std::string Gateway::registries() const {
  const std::scoped_lock lock(state_->mutex);
  const Registries& found = state_->grants.registries;
  // A rule names only a host, which may have many registries.
  base::Json sources = base::Json::array();
  for (const policy::Registry& one : found.registries) sources.push_back(one.url + " " + one.source);
  return base::to_text(base::Json::array({found.rules, sources, found.env, found.home_files}));
}

int Gateway::stopped_fd() const {
  return state_->proxy->stopped_fd();
}

base::Json Gateway::close() {
  State& state = *state_;
  if (state.closing) return *state.closing;
  state.proxy_crashed = !state.proxy->stop();
  state.trust.reset();
  base::Json& closing = state.closing.emplace();
  closing["credential"] = state.credential->close();
  closing["layers"] = base::Json::array();
  try {
    closing["layers"] = base::parse_json(state.proxy->ready().layers).value();
    proxy::AuditLog::tidy(state.run_dir, state.proxy_crashed);
  } catch (const std::exception& error) {
    // What was in flight stays in the side file, for the proxy of a resumed run.
    closing["error"] = error.what();
  }
  return closing;
}

}  // namespace bulkhead::runner
