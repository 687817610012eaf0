#include "policy/formats/loopflow/confinement.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "policy/formats/loopflow/phrase.h"
#include "policy/net/rule.h"

namespace bulkhead::policy::loopflow {
namespace {

using base::Json;

constexpr const char* kUsualRunner = "claude-code";

void keep_only(base::Strings& hosts, const base::Strings& permitted) {
  const std::set<std::string_view> lookup(permitted.begin(), permitted.end());
  std::erase_if(hosts, [&](const std::string& host) { return !lookup.contains(host); });
}

template <typename T>
void tighten(std::optional<T>& limit, const std::optional<T>& other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

void refuse_value(Document& document, const std::string& key, const std::string& value,
                  const std::string& remedy) {
  document.report(Severity::refusal, key.substr(key.starts_with('@') ? 1 : 0),
                  cite(value) + " can't be enforced: " + remedy, document.line_of(key, value));
}

std::optional<double> parse_dollars(const std::string& text) {
  const auto said = match("[us]_[$|usd]_{amount}[_($|usd|dollar[s])]", text);
  const auto usd = said ? base::parse_number<double>(said->value("amount", "")) : std::nullopt;
  return usd && std::isfinite(*usd) && *usd > 0 ? usd : std::nullopt;
}

// Reads "10 minutes" as "10m", and "4 GB" as "4gb".
std::string compact_quantity(const std::string& text) {
  std::string compact = base::to_lower(text);
  std::erase(compact, ' ');
  const auto time = match("{amount}({unit=s}ec[ond]|{unit=m}in[ute]|{unit=h}[ou]r)[s]", compact);
  return time ? time->value("amount", "") + time->value("unit", "") : compact;
}

// What no zone is shown unless the operator grants it; a name with a dot is held against the allowlist.
bool is_out_of_reach(const std::string& what) {
  const std::string words = base::to_lower(what);
  return std::ranges::any_of(std::initializer_list<const char*>{"host", "metadata", "network", "internet",
                                                                "secret", "credential", "."},
                             [&](const char* word) { return words.find(word) != std::string::npos; });
}

bool names_whole_network(const std::string& what) {
  return std::ranges::any_of(split_list(what, {"and", "or"}), [](const std::string& item) {
    return match("[the |any ][public |open ](network|internet)[.]", item).has_value();
  });
}

}  // namespace

void Confinement::take(Source& source) {
  const Json& config = source.config;
  Document& document = source.document;
  const Json sandbox = config.value("sandbox", Json::object());
  take_network(sandbox, document);
  take_caps(sandbox, document);
  if (const Json observe = config.value("observe", Json::object()); observe.contains("costCap")) {
    const auto usd = parse_dollars(observe["costCap"]);
    if (!usd) refuse_value(document, "costCap", observe["costCap"], "give the cost cap in dollars, as in $5");
    tighten(usd_, usd);
  }
  for (const auto& [key, chosen] : {std::pair{"runsAs", &runs_as_}, std::pair{"runner", &runner_}}) {
    const std::string said = config.value(key, "");
    if (chosen->empty()) *chosen = said;
    if (!said.empty() && said != *chosen)
      refuse_value(document, key, said, fmt::format("a run has one `{}`, and it is {}", key, cite(*chosen)));
  }
  if (const std::string name = config.value("runsAs", ""); name.find_first_of("<>\n") != std::string::npos)
    refuse_value(document, "runsAs", name, "it signs commits, so leave out < and >");
}

void Confinement::take_network(const Json& sandbox, Document& document) {
  bool restricted = sandbox.contains("network") || sandbox.contains("egress");
  for (const std::string& what : sandbox.value("@unreachable", base::Strings())) {
    restricted = restricted || names_whole_network(what);
    if (!is_out_of_reach(what))
      refuse_value(document, "@unreachable", what,
                   "`cannot reach` takes the host, the network or a host's name");
    unreachable_.push_back(what);
  }
  if (!restricted) return;
  base::Strings hosts;
  if (sandbox.value("network", "") != "none") hosts = sandbox.value("egress", base::Strings());
  std::erase_if(hosts, [&](const std::string& host) {
    try {
      policy::Rule::parse(host);
    } catch (const UsageError& error) {
      refuse_value(document, "egress", host, error.what());
      return true;
    }
    return false;
  });
  if (hosts_) keep_only(hosts, *hosts_);
  hosts_ = std::move(hosts);
}

void Confinement::take_caps(const Json& sandbox, Document& document) {
  const auto take_cap = [&]<typename T>(std::optional<T>& limit, const char* key, auto parse, T least, T most,
                                        const char* remedy) {
    if (!sandbox.contains(key)) return;
    const std::optional<T> value = parse(compact_quantity(sandbox[key]));
    if (value && *value >= least && *value <= most) {
      tighten(limit, value);
    } else {
      refuse_value(document, key, sandbox[key], remedy);
    }
  };
  take_cap(cpus_, "cpu", base::parse_number<double>, 0.01, 8192.0, "give cpu in cores, from 0.01 to 8192");
  take_cap(memory_, "memory", parse_size, std::uint64_t{8} << 20, std::uint64_t{1} << 50,
           "give memory as a size of at least 8m, such as 4g");
  take_cap(time_, "time", parse_duration, Duration(1), Duration::max(), "give time as in 90s or 10m");
}

std::vector<Request> Confinement::requests() const {
  std::vector<Request> requests;
  for (const std::string& host : hosts_.value_or(base::Strings()))
    requests.push_back({Request::Kind::host, host});
  if (usd_) requests.push_back({Request::Kind::budget_usd, fmt::format("{}", *usd_)});
  return requests;
}

void Confinement::lower(RunSettings& settings) const {
  Limits& limits = settings.zones.limits;
  tighten(limits.cpus, cpus_);
  tighten(limits.memory_bytes, memory_);
  limits.step_timeout = std::min(limits.step_timeout, time_.value_or(limits.step_timeout));
  settings.budget.usd = usd_.value_or(settings.budget.usd);
  if (hosts_) {
    // The operator's standing grants are wider than the file wants. Flags still add to these.
    keep_only(settings.egress.allow, *hosts_);
    settings.egress.tunnel.clear();
    settings.egress.secrets.clear();
    settings.egress.presets_for_setup_only = true;
  }
  LoopSettings& loop = settings.loop;
  if (!runner_.empty() || (loop.agent.empty() && loop.exec.empty())) {
    loop.agent = runner_.empty() || runner_ == "claude" ? kUsualRunner : runner_;
    loop.exec.clear();
  }
}

Json Confinement::to_json() const {
  Json declared = Json::object();
  if (hosts_)
    declared["sandbox"] = {{"network", hosts_->empty() ? "none" : "allowlist"}, {"egress", *hosts_}};
  if (!unreachable_.empty()) declared["sandbox"]["unreachable"] = unreachable_;
  if (cpus_) declared["sandbox"]["cpu"] = *cpus_;
  if (memory_) declared["sandbox"]["memory"] = format_size(*memory_);
  if (time_) declared["sandbox"]["time"] = format_duration(*time_);
  if (usd_) declared["costCap"] = *usd_;
  if (!runs_as_.empty()) declared["runsAs"] = runs_as_;
  return declared;
}

}  // namespace bulkhead::policy::loopflow
