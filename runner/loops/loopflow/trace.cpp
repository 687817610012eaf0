#include "runner/loops/loopflow/trace.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "policy/formats/loop_file/diagnostic.h"
#include "policy/units.h"

namespace bulkhead::runner::loopflow {
namespace {

constexpr std::size_t kTracedPaths = 400;

struct Usage {
  int calls = 0;
  std::uint64_t tokens = 0;
  double usd = 0;

  void add(const TakenTurn& turn) {
    ++calls;
    tokens += turn.tokens;
    usd += turn.usd;
  }
  std::string text() const { return fmt::format("{} tokens, {}", tokens, policy::format_usd(usd)); }
  base::Json to_json() const { return {{"calls", calls}, {"tokens", tokens}, {"usd", usd}}; }
};

}  // namespace

void Trace::after_attempt(int attempt, const base::Strings& changed, const Observation& seen) {
  if (attempt == 1) first_pass_ = seen.green;
  base::Strings phases;
  Usage used;
  for (const TakenTurn& turn : turns_.taken()) {
    if (turn.attempt != attempt) continue;
    phases.push_back(turn.phase + " " + policy::format_duration(turn.took));
    used.add(turn);
  }
  if (loop_.traced) {
    run_.announce(
        "trace",
        fmt::format("attempt {}: {}; changed {}; {}", attempt,
                    phases.empty() ? "no turn" : base::join(phases, ", "),
                    changed.empty() ? "nothing" : ends_of(base::join(changed, ", "), kTracedPaths),
                    seen.green ? "its checks hold" : seen.failure.substr(0, seen.failure.find('\n'))));
  }
  if (loop_.metered) run_.announce("meter", fmt::format("attempt {}: {}", attempt, used.text()));
}

void Trace::at_stop(int attempts, base::Json& entry) {
  Usage all;
  std::map<std::string, Usage> phases;
  for (const TakenTurn& turn : turns_.taken()) {
    all.add(turn);
    phases[turn.phase].add(turn);
  }
  if (loop_.traced) {
    const int reflections = phases.contains("reflect") ? phases["reflect"].calls : 0;
    entry["trace"] = {{"reflections", reflections}, {"first_pass", first_pass_}};
    run_.announce(
        "trace", fmt::format("{}: attempts {}, reflections {}, passed at first: {}", policy::cite(loop_.name),
                             attempts, reflections, first_pass_ ? "yes" : "no"));
  }
  if (!loop_.metered) return;
  entry["meter"] = all.to_json();
  std::string text = policy::cite(loop_.name) + ": " + all.text();
  for (const auto& [phase, used] : phases) {
    entry["meter"]["phases"][phase] = used.to_json();
    text += "; " + phase + " " + used.text();
  }
  run_.announce("meter", text);
}

}  // namespace bulkhead::runner::loopflow
