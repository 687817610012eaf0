#include "runner/session/loopflow_preflight.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "policy/formats/loopflow/reader.h"
#include "policy/net/rule.h"
#include "runner/loops/loopflow/publish.h"
#include "runner/loops/loopflow/turns.h"
#include "runner/outlets/notices.h"

namespace bulkhead::runner::loopflow {
namespace {

// The hosts that a word of prose names, whether it is a name, a URL or a wildcard. Ports and paths narrow
// nothing.
std::optional<policy::Rule> hosts_named(std::string_view word) {
  if (const auto scheme = word.find("://"); scheme != std::string_view::npos) word.remove_prefix(scheme + 3);
  const bool subdomains = word.starts_with("*.");
  word = word.substr(0, word.find('/')).substr(subdomains ? 2 : 0);
  const auto endpoint = policy::Endpoint::parse(word, policy::kHttpsPort);
  return endpoint ? std::optional(policy::Rule{*endpoint, subdomains}) : std::nullopt;
}

bool overlap(const policy::Rule& a, const policy::Rule& b) {
  const bool same = a.subdomains == b.subdomains && a.endpoint.host == b.endpoint.host;
  return same || (a.subdomains && a.covers(b.endpoint.host)) || (b.subdomains && b.covers(a.endpoint.host));
}

void refuse_reachable(const Program& program, const policy::EgressSettings& egress) {
  if (program.unreachable.empty()) return;
  std::vector<policy::Rule> grants;
  for (const base::Strings* entries : {&egress.allow, &egress.setup_allow}) {
    for (const std::string& entry : *entries) grants.push_back(policy::Rule::parse(entry));
  }
  for (const std::string& entry : egress.tunnel) grants.push_back(policy::Rule::parse_tunnel(entry));
  const auto is_punctuation = [](char letter) {
    return std::string_view("\"'`,;()\t").find(letter) != std::string_view::npos;
  };
  for (std::string words : program.unreachable) {
    std::ranges::replace_if(words, is_punctuation, ' ');
    for (const std::string_view word : base::split(words, ' ')) {
      const auto named = hosts_named(word);
      if (named && std::ranges::any_of(grants, [&](const auto& grant) { return overlap(grant, *named); }))
        throw policy::UsageError("the file `cannot reach` " + policy::cite(word) +
                                 ", yet it is allowed; drop one or the other");
    }
  }
}

}  // namespace

void complete(policy::RunSettings& settings) {
  const Program program = policy::loopflow::load_program(settings.file);
  if (settings.loop.exec.empty() == settings.loop.agent.empty())
    throw policy::UsageError("name one agent: either --agent NAME or --exec CMD");
  program.each_loop([&](const Loop& loop) { vet_calls(loop, settings); });
  refuse_reachable(program, settings.egress);
  vet_publishing(program, settings);
  check_channels({.channels = program.supervision.channels});
}

}  // namespace bulkhead::runner::loopflow
