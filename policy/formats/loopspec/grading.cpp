#include "policy/formats/loopspec/grading.h"

#include <algorithm>
#include <set>

namespace bulkhead::policy::loopspec {
namespace {

// Where a variable's value can come from. Besides variables, these stand for sources, and no variable can
// have their names.
constexpr const char* kFromOutside = "<external>";
constexpr const char* kFromAgent = "<agent>";
constexpr const char* kEveryIteration = "<iteration>";

using Sources = std::set<std::string>;
using SourceGraph = std::map<std::string, Sources>;

Sources variables_in(const std::vector<Reference>& references) {
  Sources names;
  for (const Reference& reference : references) {
    if (reference.front() == "iteration") names.insert(kEveryIteration);
    if (reference.front() == "state" && reference.size() > 1) names.insert(reference[1]);
  }
  return names;
}

// What a step writes depends on its guards, its own and those around it. A saved value depends on nothing but
// the step.
void trace_evidence(const std::vector<Step>& body, const Sources& outer_guards, SourceGraph& graph) {
  for (const Step& step : body) {
    Sources guards = outer_guards;
    if (step.when) guards.merge(variables_in(step.when->references()));
    for (const auto& [name, path] : step.save)
      graph[name].insert(step.kind == Step::Kind::agent ? kFromAgent : kFromOutside);
    if (!step.increment.empty()) graph[step.increment].merge(Sources(guards));
    for (const auto* mutations : {&step.set, &step.append}) {
      for (const auto& [name, value] : *mutations) {
        graph[name].merge(Sources(guards));
        graph[name].merge(variables_in(value.references()));
      }
    }
    trace_evidence(step.body, guards, graph);
  }
}

// What must change for each variable to be written at all. A reduce may have no items, so its steps don't
// count.
SourceGraph trace_triggers(const std::vector<Step>& body) {
  SourceGraph graph;
  for (const Step& step : body) {
    const Sources triggers = step.when ? variables_in(step.when->references()) : Sources{kEveryIteration};
    const auto add = [&](const auto& writes) {
      for (const auto& write : writes) graph[write.first].merge(Sources(triggers));
    };
    add(step.save);
    add(step.set);
    add(step.append);
    if (!step.increment.empty()) graph[step.increment].merge(Sources(triggers));
  }
  return graph;
}

Sources all_behind(Sources found, const SourceGraph& graph) {
  base::Strings waiting(found.begin(), found.end());
  while (!waiting.empty()) {
    const auto node = graph.find(waiting.back());
    waiting.pop_back();
    if (node == graph.end()) continue;
    for (const auto& source : node->second) {
      if (found.insert(source).second) waiting.push_back(source);
    }
  }
  return found;
}

std::string ground(const Spec& spec, const Field& until) {
  if (!spec.until) return "none";
  const Sources read = variables_in(spec.until->references());
  SourceGraph evidence{{kEveryIteration, {}}};
  trace_evidence(spec.body, {}, evidence);
  if (std::ranges::none_of(read, [&](const auto& name) { return evidence.contains(name); })) {
    until.error("unreachable-exit",
                "can never change: it must read `iteration`, or a variable that a step writes");
    return "none";
  }
  if (!all_behind(read, trace_triggers(spec.body)).contains(kEveryIteration))
    until.warn("cap-only-termination",
               "reads only what steps write that may never run, so only a cap may end the loop");
  const Sources sources = all_behind(read, evidence);
  if (sources.contains(kFromAgent)) return sources.contains(kFromOutside) ? "mixed" : "agent";
  return sources.contains(kFromOutside) ? "external" : "structural";
}

bool claims_evidence(const Spec& spec) {
  return spec.signal == "oracle" || spec.signal == "state-predicate";
}

void review_signal(const Spec& spec, const std::string& grounding, const Field& signal) {
  if (spec.signal.empty()) return;
  if (!claims_evidence(spec)) {
    if (spec.caps.injected)
      signal.error("weak-signal", "lets a model end the loop, so the file must set `caps`");
    signal.warn("weak-signal", "lets a model end the loop; a test or a status is better evidence");
  } else if (grounding == "agent") {
    signal.warn("ungrounded-exit", "claims evidence, but only an agent's own report feeds `until`");
  } else if (grounding == "mixed") {
    signal.warn("partially-grounded-exit", "claims evidence, but an agent's own report feeds `until` too");
  }
}

void review_caps(const Spec& spec, const Field& document) {
  const Field caps = document["caps"];
  if (spec.caps.injected) caps.warn("caps-injected", "is missing, so the pattern's usual caps apply");
  if (!spec.caps.has_budget()) caps.warn("no-budget", "has no `budget`, so only the operator's applies");
  if (!spec.caps.fingerprint && (spec.pattern == "poll-until" || spec.pattern == "loop-until-dry"))
    caps.warn("no-fingerprint", "has no `no_progress`, so a stuck loop runs until its last iteration");
  if (!spec.traced) document["observe"]["trace"].warn("no-trace", "is not granted: every run has a journal");
}

// Each dimension is a weight times the percentage earned.
int score(const Spec& spec, const std::string& grounding) {
  static const std::map<std::string, int> kPercent{
      {"oracle", 100},   {"state-predicate", 85}, {"llm-judge", 55}, {"self-assess", 35},
      {"external", 100}, {"structural", 90},      {"mixed", 70},     {"agent", 40}};
  if (!kPercent.contains(spec.signal) || !kPercent.contains(grounding)) return 0;
  const int termination =
      std::min(kPercent.at(spec.signal), claims_evidence(spec) ? kPercent.at(grounding) : 100);
  const int caps =
      (spec.caps.injected ? 0 : 50) + (spec.caps.fingerprint ? 25 : 0) + (spec.caps.has_budget() ? 25 : 0);
  const int observed = (spec.traced ? 70 : 0) + (spec.on_completed || !spec.notify.channels.empty() ? 30 : 0);
  // Resumability and determinism: every loop is replayed from its journal, so no file can lose these.
  constexpr int kReplayed = (15 + 15) * 100;
  return (30 * termination + 25 * caps + 15 * observed + kReplayed + 50) / 100;
}

}  // namespace

char Grade::letter() const {
  return score >= 90 ? 'A' : score >= 80 ? 'B' : score >= 70 ? 'C' : score >= 60 ? 'D' : 'F';
}

Grade grade(const Spec& spec, const Field& document) {
  const std::string grounding = ground(spec, document["terminate"]["until"]);
  review_signal(spec, grounding, document["terminate"]["signal"]);
  review_caps(spec, document);
  return {grounding, score(spec, grounding)};
}

}  // namespace bulkhead::policy::loopspec
