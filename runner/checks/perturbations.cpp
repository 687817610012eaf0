#include "runner/checks/perturbations.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "runner/checks/node_runners.h"

namespace bulkhead::runner {
namespace {

// Neither of Python's runners can shuffle by itself. Every interpreter loads this file as it starts, and
// pytest takes it for a plug-in too. The first round reverses, which finds any pair that needs its order.
constexpr std::string_view kPythonShuffle = R"(import atexit, os, random, sys, unittest

def announce() -> None:
    print("bulkhead: tests reordered", file=sys.__stderr__)

def reorder(items: list) -> list:
    seed = int(os.environ["BULKHEAD_SHUFFLE"])
    atexit.unregister(announce)
    atexit.register(announce)
    return items[::-1] if seed == 1 else random.Random(seed).sample(items, len(items))

def pytest_collection_modifyitems(items: list) -> None:
    items[:] = reorder(items)

run_in_order = unittest.TestSuite.run

def run_reordered(suite: unittest.TestSuite, *arguments: object, **named: object) -> object:
    suite._tests = reorder(suite._tests)
    return run_in_order(suite, *arguments, **named)

unittest.TestSuite.run = run_reordered
)";

Prelude shuffled(int round) {
  Prelude prelude;
  return tell_node_runners(prelude, "BULKHEAD_SHUFFLE", std::to_string(round))
      .add(fmt::format("mkdir /tmp/shuffle && printf %s {1} >/tmp/shuffle/sitecustomize.py\n"
                       "export PYTHONPATH=\"/tmp/shuffle${{PYTHONPATH:+:$PYTHONPATH}}\" "
                       "PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS -p sitecustomize\" GOFLAGS=\"$GOFLAGS "
                       "-shuffle={0}\" GTEST_SHUFFLE=1 "
                       "GTEST_RANDOM_SEED={0} SPEC_OPTS=\"$SPEC_OPTS --order rand:{0}\"",
                       round, base::shell_quote(kPythonShuffle)));
}

// A runner says so when it shuffles. Minitest always does.
bool shows_shuffling(const Verdict& verdict) {
  constexpr std::array kSigns{"bulkhead: tests reordered",
                              "Seed:  ",
                              "Running tests with seed",
                              "-test.shuffle ",
                              "Randomizing tests' orders",
                              "Randomized with seed",
                              "Run options: "};
  const std::string printed = base::printable(verdict.outcome.transcript());
  return std::ranges::any_of(kSigns,
                             [&](const char* sign) { return printed.find(sign) != std::string::npos; });
}

Prelude reseeded(int round) {
  return Prelude().add(
      fmt::format("export SEED={0} RANDOM_SEED={0} PYTHONHASHSEED={0} PERL_HASH_SEED={0}", round * 7919));
}

// The spinners die with the zone.
Prelude loaded(int /*round*/) {
  return Prelude().add(
      "n=$((2 * $(nproc 2>/dev/null || echo 4)))\n"
      "while [ $((n -= 1)) -ge 0 ]; do sh -c 'while :; do :; done' </dev/null >/dev/null 2>&1 & done");
}

Prelude parallel(int round) {
  Prelude prelude;
  return tell_node_runners(prelude, "BULKHEAD_WORKERS", std::to_string(4 * round))
      .add(fmt::format("export MAKEFLAGS=-j{0} CTEST_PARALLEL_LEVEL={0} GOMAXPROCS={0} "
                       "RUST_TEST_THREADS={0} PYTEST_XDIST_AUTO_NUM_WORKERS={0} VITEST_MAX_FORKS={0} "
                       "VITEST_MAX_THREADS={0}",
                       4 * round));
}

// The first two are 26 hours apart, so one of them is always on another date than the host.
Prelude displaced(int round) {
  constexpr std::array<std::string_view, kPerturbationRounds> kZones{"EAST-14", "WEST+12", "ODD-5:45",
                                                                     "ODD+3:30"};
  return Prelude().add(fmt::format("export TZ={}", kZones.at(static_cast<std::size_t>(round - 1))));
}

constexpr auto kPerturbations = std::to_array<Perturbation>({
    {"order", &policy::Perturbations::order, shuffled, shows_shuffling},
    {"seed", &policy::Perturbations::seed, reseeded},
    {"load", &policy::Perturbations::load, loaded},
    {"parallelism", &policy::Perturbations::parallelism, parallel},
    {"clock", &policy::Perturbations::clock, displaced},
});

}  // namespace

std::span<const Perturbation> perturbations() {
  return kPerturbations;
}

}  // namespace bulkhead::runner
